#include "ocml.h"
#include "workitem.h"

// CHECK-LABEL: to_cartesian
// AMDGCN: v_fma{{c?}}_f64
// NVPTX: fma.rn.f64
kernel void to_cartesian(global double2 *points) {
    size_t i = __workitem_global_id();
    double radius = points[i].x, angle = points[i].y;
    points[i] = radius * (double2)(__ocml_cos_f64(angle), __ocml_sin_f64(angle));
}

// CHECK-LABEL: lengths
// AMDGCN: v_{{rsq|sqrt}}_f64
// NVPTX: sqrt.rn.f64
kernel void lengths(global const double2 *points, global double *length) {
    size_t i = __workitem_global_id();
    length[i] = __ocml_hypot_f64(points[i].x, points[i].y);
}
