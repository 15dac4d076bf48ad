// Constants that are left open until a kernel is linked, when the branches on them fold away.
#pragma once

extern __constant bool __oclc_finite_only_opt;
extern __constant bool __oclc_unsafe_math_opt;
extern __constant bool __oclc_daz_opt;
extern __constant bool __oclc_wavefrontsize64;
extern __constant int __oclc_ISA_version;
