// A device library. It is built once for all of NVIDIA's chips.
float softsign(float x) { return x / (1 + __builtin_fabsf(x)); }
