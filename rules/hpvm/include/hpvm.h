// HPVM-C for the CPU toolchain. The intrinsics are ordinary functions, which record a graph and run it.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <utility>

// hpvm_binary defines this for the `tensor` target.
#ifndef HPVM_CONF_FILE
#define HPVM_CONF_FILE nullptr
#endif

namespace hpvm {

enum Target { CPU_TARGET, GPU_TARGET, CUDNN_TARGET, TENSOR_TARGET };

// What travels along an edge: a pointer or a size.
using Word = uintptr_t;

// A node's function, with the means to call it on an array of arguments.
struct Function {
  void (*address)();
  void (*call)(void (*address)(), const Word *arguments);
  size_t arity;
};

template <class... Parameters, size_t... Index>
void call_with(void (*function)(Parameters...), const Word *arguments, std::index_sequence<Index...>) {
  function(__builtin_bit_cast(Parameters, arguments[Index])...);
}

template <class... Parameters> Function function_of(void (*function)(Parameters...)) {
  auto call = [](void (*address)(), const Word *arguments) {
    call_with(reinterpret_cast<void (*)(Parameters...)>(address), arguments,
              std::index_sequence_for<Parameters...>());
  };
  return {reinterpret_cast<void (*)()>(function), call, sizeof...(Parameters)};
}

void initialize(const char *conf_file);
void *create_node(unsigned dimensions, Function function);
void *launch(unsigned streaming, Function root, void *arguments);
void set_results(unsigned declared, const Word *results, size_t count);
void write_final_accuracy(double percentage);

}  // namespace hpvm

static inline void __hpvm__init() { hpvm::initialize(HPVM_CONF_FILE); }
inline void __hpvm__cleanup() {}

// These guide HPVM's compiler passes, and mean nothing to a library.
inline void __hpvm__hint(hpvm::Target) {}
inline void __hpvm__attributes(unsigned, ...) {}
inline void *__hpvm__node_id(int) { return nullptr; }

template <class... Parameters> void *__hpvm__createNodeND(unsigned dimensions, void (*node)(Parameters...)) {
  return hpvm::create_node(dimensions, hpvm::function_of(node));
}

template <class... Results> void __hpvm__return(unsigned count, Results... results) {
  const hpvm::Word words[sizeof...(Results) + 1] = {(hpvm::Word)results...};
  hpvm::set_results(count, words, sizeof...(Results));
}

// `arguments` is a packed struct of the root's arguments, followed by room for its results.
template <class... Parameters>
void *__hpvm__launch(unsigned streaming, void (*root)(Parameters...), void *arguments) {
  return hpvm::launch(streaming, hpvm::function_of(root), arguments);
}

// A launch has finished by the time that it returns.
inline void __hpvm__wait(void *) {}

extern "C" {

void __hpvm__bindIn(void *node, unsigned parent_input, unsigned input, unsigned streaming);
void __hpvm__bindOut(void *node, unsigned output, unsigned parent_output, unsigned streaming);
void *__hpvm__edge(void *source, void *node, unsigned replication, unsigned output, unsigned input,
                   unsigned streaming);

void *__hpvm__tensor_convolution(void *input, void *filters, int pad_h, int pad_w, int stride_h,
                                 int stride_w);
void *__hpvm__tensor_group_convolution(void *input, void *filters, int pad_h, int pad_w, int stride_h,
                                       int stride_w, int mode, int groups);
void *__hpvm__tensor_add(void *input, void *addend);
void *__hpvm__tensor_mul(void *input, void *weights);
void *__hpvm__tensor_relu(void *input);
void *__hpvm__tensor_tanh(void *input);
void *__hpvm__tensor_softmax(void *input);
void *__hpvm__tensor_batchnorm(void *input, void *gamma, void *beta, void *mean, void *variance,
                               double epsilon);
void *__hpvm__tensor_pool_max(void *input, int height, int width, int pad_h, int pad_w, int stride_h,
                              int stride_w);
void *__hpvm__tensor_pool_mean(void *input, int height, int width, int pad_h, int pad_w, int stride_h,
                               int stride_w);
}
