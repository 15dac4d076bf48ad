// One work-item for each pair of points.
kernel void distances(global const float2* points, global float* out, int count) {
  size_t row = get_global_id(1), column = get_global_id(0);
  float2 step = points[row] - points[column];
  out[row * count + column] = sqrt(step.x * step.x + step.y * step.y);
}
