#include "workitem.h"
#include "oclc.h"

#if defined(__AMDGCN__)

size_t __workitem_global_id(void) {
    // The work-group size is the third 16-bit field of the HSA dispatch packet.
    size_t group_size = ((__constant ushort *)__builtin_amdgcn_dispatch_ptr())[2];
    return __builtin_amdgcn_workgroup_id_x() * group_size + __builtin_amdgcn_workitem_id_x();
}

uint __workitem_wavefront_size(void) { return __oclc_wavefrontsize64 ? 64 : 32; }
int __workitem_isa_version(void) { return __oclc_ISA_version; }

#elif defined(__NVPTX__)

size_t __workitem_global_id(void) {
    size_t group_size = __nvvm_read_ptx_sreg_ntid_x();
    return __nvvm_read_ptx_sreg_ctaid_x() * group_size + __nvvm_read_ptx_sreg_tid_x();
}

uint __workitem_wavefront_size(void) { return 32; }
int __workitem_isa_version(void) { return 0; }

#elif defined(__SPIR__)

size_t __workitem_global_id(void) { return get_global_id(0); }
uint __workitem_wavefront_size(void) { return get_max_sub_group_size(); }
int __workitem_isa_version(void) { return 0; }

#else

// On a CPU a kernel is called as a function: one work-item.
size_t __workitem_global_id(void) { return 0; }
uint __workitem_wavefront_size(void) { return 1; }
int __workitem_isa_version(void) { return 0; }

#endif
