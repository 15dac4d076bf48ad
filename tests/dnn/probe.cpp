// Runs one operation, or one small graph, on tensors in files. Writes the result's shape and values to `out`.
//
//   probe OPERATION (FILE N C H W)... -- NUMBER...
//
// The operation `script` follows standard input instead: see `follow`.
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

void save(const Tensor *tensor, const char *path) {
  FILE *out = fopen(path, "wb");
  fwrite(tensor->dims.dim_sizes, sizeof(size_t), 4, out);
  fwrite(tensor->host_data, tensor->size_in_bytes, 1, out);
  fclose(out);
}

// A script names its tensors by letters.
Tensor *named[128];
void *pointers[128];

Tensor *follow();
void scripted_leaf() { __hpvm__return(1, follow()); }
void scripted_root() { __hpvm__bindOut(__hpvm__createNodeND(0, scripted_leaf), 0, 0, 0); }

// Each line is a verb, the tensor that it makes or uses, other tensors, and numbers. Files are named by letters too.
Tensor *follow() {
  for (char line[200]; fgets(line, sizeof line, stdin);) {
    operation = strtok(line, " \n");
    const char *subject = strtok(nullptr, " \n"), *file = nullptr;
    Tensor *&tensor = named[+*subject];
    int operands = 0, numbers = 0;
    while (const char *word = strtok(nullptr, " \n"))
      if (*word >= 'A') t[operands++] = named[+*(file = word)];
      else n[numbers++] = epsilon = atof(word);

    if (is("read")) tensor = readTrainedWeights(file, 0, n[0], n[1], n[2], n[3]);
    else if (is("save")) save(tensor, file);
    else if (is("point")) pointers[+*subject] = tensor->host_data;
    else if (is("overwrite")) memcpy(pointers[+*subject], ((Tensor *)t[0])->host_data, tensor->size_in_bytes);
    else if (is("replace")) tensor->host_data = calloc(tensor->size_in_bytes, 1);
    else if (is("reshape")) for (int i = 0; i < 4; i++) tensor->dims.dim_sizes[i] = n[i];
    else if (is("track")) startMemTracking();
    else if (is("free")) freeBatchMemory();
    else if (is("launch")) __hpvm__launch(0, scripted_root, &tensor);
    else if (is("return")) return tensor;
    else tensor = (Tensor *)apply();
  }
  return nullptr;
}

int main(int, char **argv) {
  __hpvm__init();
  operation = argv[1];
  if (is("script")) return follow() != nullptr;
  for (argv += 2; strcmp(*argv, "--"); argv += 5)
    t[tensors++] = readTrainedWeights(argv[0], 0, atol(argv[1]), atol(argv[2]), atol(argv[3]), atol(argv[4]));
  for (int i = 0; *++argv; i++) n[i] = epsilon = atof(*argv);

  struct {
    void *input;
    size_t unused;
    Tensor *result;
  } arguments = {t[0], 1, nullptr};
  __hpvm__wait(__hpvm__launch(0, root, &arguments));
  save(arguments.result, "out");
}
