// The kernels that any processor can run, and the choice among all.
#include "kernels.h"

#include <stdlib.h>
#include <string.h>

#include "fail.h"

// Of 16 registers, SSE needs more than AVX for the terms of a sum.
constexpr int kLanes = 4, kTileRows = 5, kTileVectors = 2;
#include "vector_code.h"

namespace hpvm {

const Kernels kBaselineKernels = make_kernels();

static const Kernels &choose() {
  const char *limit = getenv("HPVM_MAX_CPU_ISA");
  if (!limit || !*limit) limit = "avx512";
  if (!strcmp(limit, "baseline")) return kBaselineKernels;
  const bool allows_avx512 = !strcmp(limit, "avx512");
  if (!allows_avx512 && strcmp(limit, "avx2"))
    fail("HPVM_MAX_CPU_ISA must be baseline, avx2 or avx512, not '%s'", limit);
#ifdef __x86_64__
  __builtin_cpu_init();
  if (allows_avx512 && __builtin_cpu_supports("avx512f")) return kAvx512Kernels;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return kAvx2Kernels;
#endif
  return kBaselineKernels;
}

const Kernels &kernels() {
  static const Kernels &chosen = choose();
  return chosen;
}

}  // namespace hpvm
