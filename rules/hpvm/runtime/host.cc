// The calls of a program's `main`: reading data, scoring results, freeing batches.
#include <errno.h>
#include <hpvm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "backend.h"

using namespace hpvm;

namespace {

size_t first_batch_tensor = SIZE_MAX;

void read_range(const char *path, long offset, long bytes, void *destination) {
  FILE *file = fopen(path, "rb");
  struct stat status;
  if (!file || fstat(fileno(file), &status)) fail("cannot read %s: %s", path, strerror(errno));
  if (status.st_size < offset + bytes)
    fail("%s has %ld bytes, but %ld are needed", path, long(status.st_size), offset + bytes);
  if (fseek(file, offset, SEEK_SET) || fread(destination, bytes, 1, file) != 1)
    fail("cannot read %s: %s", path, strerror(errno));
  fclose(file);
}

void check_range(const char *path, long start, long end) {
  if (start < 0 || end <= start) fail("%s: there is nothing to read from item %ld up to %ld", path, start, end);
}

template <class Label> Label *read_labels(const char *path, long start, long end) {
  check_range(path, start, end);
  void *labels = malloc((end - start) * sizeof(Label));
  if (!labels) fail("no memory for the labels in %s", path);
  read_range(path, start * sizeof(Label), (end - start) * sizeof(Label), labels);
  return static_cast<Label *>(labels);
}

long count_correct(const uint32_t *labels, Value &scores) {
  const long classes = scores.c * scores.plane();
  long correct = 0;
  for (long image = 0; image < scores.n; image++) {
    const float *row = on_host(scores) + image * classes;
    long best = 0;
    for (long i = 0; i < classes; i++) {
      if (__builtin_isnan(row[i])) fail("the scores of image %ld of the batch hold a NaN", image);
      if (row[i] > row[best]) best = i;
    }
    correct += best == labels[image];
  }
  printf("%ld of %ld images are classified correctly\n", correct, scores.n);
  return correct;
}

void check_format(long type, int layout) {
  if (type != float_type || layout != nchw) fail("tensors are float32 (type 0) in NCHW order (layout 0)");
}

// A ReLU or a pool could swallow a NaN before it reached the scores.
void refuse_nan(const char *path, long first, const float *values, long count) {
  // A loop with no early exit becomes vector code.
  int found = 0;
  for (long i = 0; i < count; i++) found |= __builtin_isnan(values[i]);
  for (long i = 0; found && i < count; i++)
    if (__builtin_isnan(values[i])) fail("%s: value %ld is a NaN", path, first + i);
}

}  // namespace

void hpvm::write_final_accuracy(double percentage) {
  FILE *file = fopen("final_accuracy", "w");
  if (!file || fprintf(file, "%f", percentage) < 0 || fclose(file))
    fail("cannot write final_accuracy: %s", strerror(errno));
}

void *create4DTensor(int type, int layout, size_t n, size_t c, size_t h, size_t w) {
  check_format(type, layout);
  const Ref zeros = make_value({long(n), long(c), long(h), long(w)});
  memset(zeros->make_host(), 0, zeros->bytes());
  return make_tensor(zeros);
}

Tensor *readInputBatch(const char *path, long type, long start, long end, long c, long h, long w) {
  check_range(path, start, end);
  check_format(type, nchw);
  const Ref batch = make_value({end - start, c, h, w});
  const long first = start * c * h * w;
  read_range(path, first * sizeof(float), batch->bytes(), batch->make_host());
  refuse_nan(path, first, batch->host(), batch->size());
  return make_tensor(batch);
}

Tensor *readTrainedWeights(const char *path, int type, long n, long c, long h, long w) {
  return readInputBatch(path, type, 0, n, c, h, w);
}

uint8_t *readLabels(const char *path, int count) { return read_labels<uint8_t>(path, 0, count); }
uint32_t *readLabels3(const char *path, int count) { return read_labels<uint32_t>(path, 0, count); }
uint32_t *readLabelsBatch3(const char *path, int start, int end) { return read_labels<uint32_t>(path, start, end); }

float computeAccuracy3(uint32_t *labels, void *result) {
  Value &scores = *value_of(result);
  const double percentage = 100.0 * count_correct(labels, scores) / scores.n;
  write_final_accuracy(percentage);
  return percentage;
}

void llvm_hpvm_invokeRtControl(void *result, const char *labels_path, int start, int end) {
  static long correct = 0, seen = 0;
  Value &scores = *value_of(result);
  if (scores.n != end - start) fail("there are scores for %ld images and labels for %d", scores.n, end - start);
  uint32_t *labels = readLabelsBatch3(labels_path, start, end);
  correct += count_correct(labels, scores);
  seen += scores.n;
  free(labels);
  write_final_accuracy(100.0 * correct / seen);
}

void llvm_hpvm_initializeRuntimeController(const char *conf_file) { backend::configure(conf_file); }

void startMemTracking() { first_batch_tensor = next_serial(); }
void freeBatchMemory() { free_since(first_batch_tensor, nullptr, 0); }
