void reference(const int* values, int* sums, int* total, int* unused) {
  for (int index = 0; index < 1024; ++index) {
    sums[index / 64] += values[index];
    *total += values[index];
  }
}
