// Tells a machine that has no GPU from one whose GPU does not start. A runtime reports the two alike.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Whether one of the runtimes' lists, such as CUDA_VISIBLE_DEVICES, leaves no GPU. People and schedulers say so with
// "", "-1" or a word such as "NoDevFiles". A number or an id that names no GPU is a mistake instead.
static inline int pybuild_hides_all_gpus(const char* variable) {
  const char* list = getenv(variable);
  if (!list) return 0;
  list += strspn(list, " ");
  return !(*list >= '0' && *list <= '9') && strncmp(list, "GPU-", 4) != 0 && strncmp(list, "MIG-", 4) != 0;
}

static inline int pybuild_has_render_node(unsigned wanted_vendor) {
  for (int minor = 128; minor < 256; ++minor) {
    char path[64];
    snprintf(path, sizeof path, "/dev/dri/renderD%d", minor);
    if (access(path, F_OK) != 0) continue;
    snprintf(path, sizeof path, "/sys/class/drm/renderD%d/device/vendor", minor);
    FILE* file = fopen(path, "r");
    if (!file) continue;
    unsigned vendor = 0;
    int is_wanted = fscanf(file, "%x", &vendor) == 1 && vendor == wanted_vendor;
    fclose(file);
    if (is_wanted) return 1;
  }
  return 0;
}

// WSL 2 has one device file for all vendors, and adds NVIDIA's library if Windows has that driver.
static inline int pybuild_is_wsl(void) { return access("/dev/dxg", F_OK) == 0; }
static inline int pybuild_is_wsl_with_nvidia(void) {
  return pybuild_is_wsl() && access("/usr/lib/wsl/lib/libcuda.so.1", F_OK) == 0;
}

static inline int pybuild_has_nvidia_gpu(void) {
  if (pybuild_hides_all_gpus("CUDA_VISIBLE_DEVICES")) return 0;
  for (int minor = 0; minor < 255; ++minor) {
    char path[32];
    snprintf(path, sizeof path, "/dev/nvidia%d", minor);
    if (access(path, F_OK) == 0) return 1;
  }
  return pybuild_is_wsl_with_nvidia();
}

static inline int pybuild_has_amd_gpu(void) {
  const char* of_hip = getenv("HIP_VISIBLE_DEVICES") ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
  if (pybuild_hides_all_gpus("ROCR_VISIBLE_DEVICES") || pybuild_hides_all_gpus(of_hip) ||
      pybuild_hides_all_gpus("GPU_DEVICE_ORDINAL"))
    return 0;
  return access("/dev/kfd", F_OK) == 0 || pybuild_has_render_node(0x1002) ||
         (pybuild_is_wsl() && !pybuild_is_wsl_with_nvidia());
}

static inline int pybuild_has_gpu(void) {
  return pybuild_has_nvidia_gpu() || pybuild_has_amd_gpu() ||
         (!pybuild_hides_all_gpus("ZE_AFFINITY_MASK") && pybuild_has_render_node(0x8086));
}

// For a test whose runtime gave it no device. Prints the runtime's `reason`, and returns the test's exit code:
// a failure if the GPU `is_there`, and else a skip.
static inline int pybuild_fail_or_skip(int is_there, const char* reason) {
  printf(is_there ? "FAILED: there is a GPU, but it does not start: %s\n" : "SKIPPED: no GPU: %s\n", reason);
  return is_there ? 1 : 77;
}
