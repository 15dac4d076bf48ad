#include "softmax.h"

#include <sleef.h>

#include <algorithm>
#include <cmath>

void softmax(float* values, std::size_t count) {
  // Without this shift, a large value would overflow.
  float largest = -INFINITY;
  for (std::size_t i = 0; i < count; ++i) largest = std::max(largest, values[i]);

  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = Sleef_expf_u10(values[i] - largest);
    sum += values[i];
  }
  for (std::size_t i = 0; i < count; ++i) values[i] /= sum;
}
