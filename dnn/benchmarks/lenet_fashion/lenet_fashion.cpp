#define LEAF_TARGET hpvm::TENSOR_TARGET
#include "network.h"

int main(int argc, char **argv) {
  return run_benchmark(argc, argv, "@MODEL_PARAMS_DIR@lenet_fashion/", root, kParameters);
}
