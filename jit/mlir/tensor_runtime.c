// The runtime behind @predict: a tensor is a handle to a descriptor, and a shallow copy is a new descriptor.
#include <stdint.h>
#include <stdlib.h>

// MLIR's descriptor of a memref of rank 2.
typedef struct {
  float *allocated, *aligned;
  int64_t offset, sizes[2], strides[2];
} tensor;

enum { CAPACITY = 8192 };

static tensor live[CAPACITY];
static int64_t live_count;

tensor* shallow_copy(const tensor* original) {
  if (live_count == CAPACITY) abort();
  live[live_count] = *original;
  return &live[live_count++];
}

tensor* _mlir_ciface_from_memref(const tensor* memref) { return shallow_copy(memref); }

void _mlir_ciface_to_memref(tensor* memref, const tensor* handle) { *memref = *handle; }

// Returns how many there were.
int64_t release_tensors(void) {
  int64_t released = live_count;
  live_count = 0;
  return released;
}
