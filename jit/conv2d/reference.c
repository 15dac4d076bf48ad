// The same convolution as a plain loop, summed in double precision.
enum { CHANNELS = 3, SIZE = 224, FILTERS = 64, KERNEL = 7, STRIDE = 2, PADDING = 1, OUT_SIZE = 110 };

static float dot(const float input[CHANNELS][SIZE][SIZE], const float filter[CHANNELS][KERNEL][KERNEL], int top,
                 int left) {
  double sum = 0;
  for (int channel = 0; channel < CHANNELS; ++channel)
    for (int y = top; y < top + KERNEL; ++y)
      for (int x = left; x < left + KERNEL; ++x)
        if (0 <= y && y < SIZE && 0 <= x && x < SIZE)
          sum += (double)input[channel][y][x] * filter[channel][y - top][x - left];
  return sum;
}

void conv2d_reference(const float input[CHANNELS][SIZE][SIZE], const float weights[FILTERS][CHANNELS][KERNEL][KERNEL],
                      float output[FILTERS][OUT_SIZE][OUT_SIZE]) {
  for (int filter = 0; filter < FILTERS; ++filter)
    for (int y = 0; y < OUT_SIZE; ++y)
      for (int x = 0; x < OUT_SIZE; ++x)
        output[filter][y][x] = dot(input, weights[filter], y * STRIDE - PADDING, x * STRIDE - PADDING);
}
