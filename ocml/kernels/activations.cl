#include "ocml.h"
#include "workitem.h"

// CHECK-LABEL: softplus
// AMDGCN: v_fma{{c?}}_f32
// AMDGCN: s_endpgm
// NVPTX: fma.rn.f32
kernel void softplus(global float *x) {
    size_t i = __workitem_global_id();
    x[i] = __ocml_log1p_f32(__ocml_exp_f32(x[i]));
}

// CHECK-LABEL: gelu
// AMDGCN: {{flat|global}}_store_{{dword|b32}}
// NVPTX: st.global
kernel void gelu(global float *x) {
    size_t i = __workitem_global_id();
    float v = x[i];
    x[i] = 0.5f * v * (1 + __ocml_tanh_f32(0.7978846f * (v + 0.044715f * v * v * v)));
}
