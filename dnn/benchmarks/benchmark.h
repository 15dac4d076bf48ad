// The host side of a benchmark: loads a network's parameters, and classifies the test images in batches.
#pragma once

#include <config.h>
#include <hpvm.h>
#include <tensorUtils.h>

#include "layers.h"

constexpr int kImages = 1000, kBatch = 100;

// A file of parameters, without its `.bin`, and their shape.
struct Parameter {
  const char *file;
  long n, c, h, w;
};

// The root takes a batch of images, and then each of `parameters`.
template <class Root, size_t Count>
WIRING int run_benchmark(int argc, char **argv, const std::string &folder, Root root,
                         const Parameter (&parameters)[Count]) {
  const bool has_conf_file = argc == 3 && std::string(argv[1]) == "-c";
  if (argc != 1 && !has_conf_file) {
    std::cerr << "usage: " << argv[0] << " [-c CONF_FILE]\n";
    return 2;
  }

  struct Argument {
    void *tensor;
    size_t bytes;
  };
  struct {
    Argument images, parameters[Count], scores;
  } arguments = {};
  for (size_t i = 0; i < Count; i++) {
    const Parameter &p = parameters[i];
    arguments.parameters[i].tensor =
        readTrainedWeights((folder + p.file + ".bin").c_str(), float_type, p.n, p.c, p.h, p.w);
  }

  __hpvm__init();
  if (has_conf_file) llvm_hpvm_initializeRuntimeController(argv[2]);
  startMemTracking();
  for (int start = 0; start < kImages; start += kBatch) {
    const int end = start + kBatch;
    arguments.images.tensor =
        readInputBatch((folder + "test_input.bin").c_str(), float_type, start, end, 1, 28, 28);
    __hpvm__wait(__hpvm__launch(0, root, &arguments));
    hpvm_request_tensor(arguments.scores.tensor, 0);
    llvm_hpvm_invokeRtControl(arguments.scores.tensor, (folder + "test_labels.bin").c_str(), start, end);
    freeBatchMemory();
  }
  __hpvm__cleanup();
  return 0;
}
