// Work-item functions, barriers and fences. A work-group is a block of CUDA's, and the range is its grid.
#include "overloads.h"

#define BY_DIMENSION(NAME, REGISTER, BEYOND)                                                       \
  BUILTIN size_t NAME(uint dimension) {                                                            \
    switch (dimension) {                                                                           \
    case 0: return (uint)__nvvm_read_ptx_sreg_##REGISTER##_x();                                    \
    case 1: return (uint)__nvvm_read_ptx_sreg_##REGISTER##_y();                                    \
    case 2: return (uint)__nvvm_read_ptx_sreg_##REGISTER##_z();                                    \
    default: return BEYOND;                                                                        \
    }                                                                                              \
  }

BY_DIMENSION(get_local_id, tid, 0)
BY_DIMENSION(get_local_size, ntid, 1)
BY_DIMENSION(get_group_id, ctaid, 0)
BY_DIMENSION(get_num_groups, nctaid, 1)

// A grid has no offset, and all its blocks have one size.
BUILTIN size_t get_global_offset(uint dimension) { return 0; }
BUILTIN size_t get_enqueued_local_size(uint dimension) { return get_local_size(dimension); }

BUILTIN size_t get_global_size(uint dimension) { return get_num_groups(dimension) * get_local_size(dimension); }

BUILTIN size_t get_global_id(uint dimension) {
  return get_group_id(dimension) * get_local_size(dimension) + get_local_id(dimension);
}

BUILTIN size_t get_local_linear_id(void) {
  return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

BUILTIN size_t get_global_linear_id(void) {
  return (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
}

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
  if (order == memory_order_relaxed || scope == memory_scope_work_item) return;
  if (!(flags & ~CLK_LOCAL_MEM_FENCE) || scope == memory_scope_work_group) __nvvm_membar_cta();
  else if (scope == memory_scope_all_svm_devices) __nvvm_membar_sys();
  else __nvvm_membar_gl();
}

// OpenCL promises only the work-group, but kernels count on these to publish to other groups.
BUILTIN void mem_fence(cl_mem_fence_flags flags) {
  atomic_work_item_fence(flags, memory_order_acq_rel, memory_scope_device);
}
BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }

// The instruction orders all memory within the block.
BUILTIN void barrier(cl_mem_fence_flags flags) { __syncthreads(); }
BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { barrier(flags); }

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
  memory_order order = scope == memory_scope_work_group ? memory_order_relaxed : memory_order_acq_rel;
  atomic_work_item_fence(flags, order, scope);
  barrier(flags);
  atomic_work_item_fence(flags, order, scope);
}
