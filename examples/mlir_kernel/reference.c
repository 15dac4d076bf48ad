void matvec_reference(const float matrix[8][16], const float vector[16], float product[8]) {
  for (int row = 0; row < 8; row++) {
    double sum = 0;
    for (int column = 0; column < 16; column++)
      sum += (double)matrix[row][column] * vector[column];
    product[row] = sum;
  }
}
