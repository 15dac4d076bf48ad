// Tensors, and the calls that load them and score results. A call that fails says why and ends the program.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Every tensor is float32 in NCHW order, so the `type` and `layout` arguments below must be 0.
enum { float_type = 0, nchw = 0 };

// With a `destination` of 0, brings a tensor's values to `host_data`. Using that field does the same.
extern "C" void hpvm_request_tensor(void *tensor, int destination);

struct Tensor {
  // The values, in NCHW order, to read and to write. Until a program asks for them they may be in another order,
  // or not computed yet: so this is a property, which tells the runtime.
  __declspec(property(get = requested, put = replace)) void *host_data;

  mutable void *requested_data;
  size_t num_elems;
  size_t size_in_bytes;
  struct {
    int num_dims;
    size_t dim_sizes[4];
  } dims;
  Tensor *original = nullptr;  // The runtime's own struct, of which this may be a copy.

  void *&requested() const {
    if (__atomic_load_n(&requested_data, __ATOMIC_ACQUIRE) || !original) return requested_data;
    hpvm_request_tensor(original, 0);
    return original->requested_data;
  }
  void *replace(void *data) {
    requested();
    return requested_data = data;
  }
};

extern "C" {

// A tensor of zeros.
void *create4DTensor(int type, int layout, size_t n, size_t c, size_t h, size_t w);
Tensor *readTrainedWeights(const char *path, int type, long n, long c, long h, long w);
// The images from `start` up to, but not including, `end`.
Tensor *readInputBatch(const char *path, long type, long start, long end, long c, long h, long w);

// The caller may `free` labels.
uint8_t *readLabels(const char *path, int count);
uint32_t *readLabels3(const char *path, int count);
uint32_t *readLabelsBatch3(const char *path, int start, int end);

// The percentage of rows whose highest score is at their label. Also writes it to `final_accuracy`.
float computeAccuracy3(uint32_t *labels, void *scores);
// Scores one batch, and writes the accuracy over all batches so far to `final_accuracy`.
void llvm_hpvm_invokeRtControl(void *scores, const char *labels_path, int start, int end);
// Follows the first configuration of another tuner file.
void llvm_hpvm_initializeRuntimeController(const char *conf_file);

// freeBatchMemory frees every tensor made since startMemTracking.
void startMemTracking();
void freeBatchMemory();
}
