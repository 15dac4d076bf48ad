// Runs one operation, or one small graph, on tensors in files. Writes the result's shape and values to `out`.
//
//   probe OPERATION (FILE N C H W)... -- NUMBER...
#include <hpvm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tensor_runtime.h>

const char *operation;
void *t[5];
int tensors, n[6];
double epsilon;

bool is(const char *name) { return !strcmp(operation, name); }

void *apply() {
  if (is("conv")) return __hpvm__tensor_convolution(t[0], t[1], n[0], n[1], n[2], n[3]);
  if (is("group_conv")) return __hpvm__tensor_group_convolution(t[0], t[1], n[0], n[1], n[2], n[3], 1, n[4]);
  if (is("add")) return __hpvm__tensor_add(t[0], t[1]);
  if (is("mul")) return __hpvm__tensor_mul(t[0], t[1]);
  if (is("relu")) return __hpvm__tensor_relu(t[0]);
  if (is("tanh")) return __hpvm__tensor_tanh(t[0]);
  if (is("softmax")) return __hpvm__tensor_softmax(t[0]);
  if (is("batchnorm")) return __hpvm__tensor_batchnorm(t[0], t[1], t[2], t[3], t[4], epsilon);
  if (is("pool_max")) return __hpvm__tensor_pool_max(t[0], n[0], n[1], n[2], n[3], n[4], n[5]);
  if (is("pool_mean")) return __hpvm__tensor_pool_mean(t[0], n[0], n[1], n[2], n[3], n[4], n[5]);
  return nullptr;
}

void leaf() { __hpvm__return(1, apply()); }
void relu(void *x) { __hpvm__return(1, __hpvm__tensor_relu(x)); }
void add(void *x, void *y) { __hpvm__return(1, __hpvm__tensor_add(x, y)); }

// x + relu(x), with the consumer created before the producer.
void residual(void *) {
  void *sum = __hpvm__createNodeND(0, add), *branch = __hpvm__createNodeND(0, relu);
  __hpvm__bindIn(branch, 0, 0, 0);
  __hpvm__bindIn(sum, 0, 0, 0);
  __hpvm__edge(branch, sum, 1, 0, 1, 0);
  __hpvm__bindOut(sum, 0, 0, 0);
}

// The last argument is bound to nothing, yet the result must land after it.
void root(void *, size_t) {
  if (is("nested")) {
    void *first = __hpvm__createNodeND(0, residual), *second = __hpvm__createNodeND(0, residual);
    __hpvm__bindIn(first, 0, 0, 0);
    __hpvm__edge(first, second, 1, 0, 0, 0);
    __hpvm__bindOut(second, 0, 0, 0);
  } else if (!strncmp(operation, "bad_", 4)) {
    void *node = __hpvm__createNodeND(is("bad_replication"), relu);
    if (is("bad_cycle")) __hpvm__edge(node, node, 1, 0, 0, 0);
    else if (!is("bad_unbound"))
      __hpvm__bindIn(node, is("bad_argument") ? 2 : is("bad_tensor"), is("bad_input"), is("bad_streaming"));
    if (is("bad_twice")) __hpvm__bindIn(node, 0, 0, 0);
    __hpvm__bindOut(node, is("bad_output"), 0, 0);
  } else {
    __hpvm__bindOut(__hpvm__createNodeND(0, leaf), 0, 0, 0);
  }
}

int main(int, char **argv) {
  __hpvm__init();
  operation = argv[1];
  for (argv += 2; strcmp(*argv, "--"); argv += 5)
    t[tensors++] = readTrainedWeights(argv[0], 0, atol(argv[1]), atol(argv[2]), atol(argv[3]), atol(argv[4]));
  for (int i = 0; *++argv; i++) n[i] = epsilon = atof(*argv);

  struct {
    void *input;
    size_t unused;
    Tensor *result;
  } arguments = {t[0], 1, nullptr};
  __hpvm__wait(__hpvm__launch(0, root, &arguments));

  FILE *out = fopen("out", "wb");
  fwrite(arguments.result->dims.dim_sizes, sizeof(size_t), 4, out);
  fwrite(arguments.result->host_data, arguments.result->size_in_bytes, 1, out);
  return fclose(out);
}
