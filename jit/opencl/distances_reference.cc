#include <math.h>

struct Point {
  float x, y;
};

extern "C" void distances_reference(const Point* points, float* out, int count) {
  for (const Point* from = points; from < points + count; ++from)
    for (const Point* to = points; to < points + count; ++to) *out++ = hypotf(from->x - to->x, from->y - to->y);
}
