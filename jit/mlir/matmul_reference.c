void matmul_reference(const float a[32][48], const float b[48][16], float c[32][16]) {
  for (int row = 0; row < 32; ++row)
    for (int column = 0; column < 16; ++column) {
      double sum = 0;
      for (int k = 0; k < 48; ++k) sum += (double)a[row][k] * b[k][column];
      c[row][column] = sum;
    }
}
