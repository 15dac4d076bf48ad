#include "workitem.h"

// The control libraries fold each of these to the chip's own constant.

// CHECK-LABEL: isa_version
// GFX803: 0x1f43
// GFX900: 0x2328
// GFX90A: 0x2332
// GFX1100: 0x2af8
kernel void isa_version(global int *out) { *out = __workitem_isa_version(); }

// CHECK-LABEL: wavefront_size
// WAVE64: v_{{.*}}mov_b32{{.*}}, 64
// WAVE32: v_{{.*}}mov_b32{{.*}}, 32
kernel void wavefront_size(global uint *out) { *out = __workitem_wavefront_size(); }
