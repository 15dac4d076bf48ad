#define LEAF_TARGET hpvm::CUDNN_TARGET
#include "network.h"

int main(int argc, char **argv) {
  return run_benchmark(argc, argv, "@MODEL_PARAMS_DIR@resnet_fashion/", root, kParameters);
}
