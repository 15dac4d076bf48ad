// Each work-group sums its values in local memory, halving them at each step.
kernel void reduce(global const int* values, global int* sums, global int* total, local int* partial) {
  size_t item = get_local_id(0);
  partial[item] = values[get_global_id(0)];
  for (size_t step = get_local_size(0) / 2; step > 0; step /= 2) {
#ifndef NO_BARRIER
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (item < step) partial[item] += partial[item + step];
  }
  if (item == 0) {
    sums[get_group_id(0)] = partial[0];
    atomic_add(total, partial[0]);
  }
}
