// HPVM-C leaf nodes, and a short way to wire them. The includer defines LEAF_TARGET.
#pragma once

#include <hpvm.h>

// HPVM-C passes a tensor as a pointer and a size.
#define TENSOR(name) void *name, size_t name##_bytes

// HPVM wants a function of its own for each node: `Id` makes one.
template <int Id, int Pad, int Stride> void convolution(TENSOR(x), TENSOR(filters)) {
  __hpvm__hint(LEAF_TARGET);
  __hpvm__attributes(2, x, filters, 0);
  __hpvm__return(2, __hpvm__tensor_convolution(x, filters, Pad, Pad, Stride, Stride), size_t(0));
}

template <int Id, int Channels> void depthwise(TENSOR(x), TENSOR(filters)) {
  __hpvm__hint(LEAF_TARGET);
  __hpvm__attributes(2, x, filters, 0);
  __hpvm__return(2, __hpvm__tensor_group_convolution(x, filters, 1, 1, 1, 1, 1, Channels), size_t(0));
}

template <int Id> void batchnorm(TENSOR(x), TENSOR(gamma), TENSOR(beta), TENSOR(mean), TENSOR(variance)) {
  __hpvm__hint(LEAF_TARGET);
  __hpvm__attributes(5, x, gamma, beta, mean, variance, 0);
  __hpvm__return(2, __hpvm__tensor_batchnorm(x, gamma, beta, mean, variance, 0.001), size_t(0));
}

template <int Id> void add(TENSOR(x), TENSOR(addend)) {
  __hpvm__hint(LEAF_TARGET);
  __hpvm__attributes(2, x, addend, 0);
  __hpvm__return(2, __hpvm__tensor_add(x, addend), size_t(0));
}

template <int Id> void mul(TENSOR(x), TENSOR(weights)) {
  __hpvm__hint(LEAF_TARGET);
  __hpvm__attributes(2, x, weights, 0);
  __hpvm__return(2, __hpvm__tensor_mul(x, weights), size_t(0));
}

template <int Id> void relu(TENSOR(x)) {
  __hpvm__hint(LEAF_TARGET);
  __hpvm__attributes(1, x, 0);
  __hpvm__return(2, __hpvm__tensor_relu(x), size_t(0));
}

template <int Id> void hyperbolic_tangent(TENSOR(x)) {
  __hpvm__hint(LEAF_TARGET);
  __hpvm__attributes(1, x, 0);
  __hpvm__return(2, __hpvm__tensor_tanh(x), size_t(0));
}

template <int Id> void softmax(TENSOR(x)) {
  __hpvm__hint(LEAF_TARGET);
  __hpvm__attributes(1, x, 0);
  __hpvm__return(2, __hpvm__tensor_softmax(x), size_t(0));
}

template <int Id, int Size, int Stride> void pool_max(TENSOR(x)) {
  __hpvm__hint(LEAF_TARGET);
  __hpvm__attributes(1, x, 0);
  __hpvm__return(2, __hpvm__tensor_pool_max(x, Size, Size, 0, 0, Stride, Stride), size_t(0));
}

template <int Id, int Size, int Stride> void pool_mean(TENSOR(x)) {
  __hpvm__hint(LEAF_TARGET);
  __hpvm__attributes(1, x, 0);
  __hpvm__return(2, __hpvm__tensor_pool_mean(x, Size, Size, 0, 0, Stride, Stride), size_t(0));
}

// HPVM's compiler reads a graph from the calls in its root function, so these must leave no call behind.
#define WIRING inline __attribute__((always_inline))

// Gives a node its tensor number `slot`: an argument of the root, or what another node returns.
WIRING void connect(void *node, unsigned slot, unsigned argument) {
  __hpvm__bindIn(node, 2 * argument, 2 * slot, 0);
  __hpvm__bindIn(node, 2 * argument + 1, 2 * slot + 1, 0);
}

WIRING void connect(void *node, unsigned slot, void *source) {
  __hpvm__edge(source, node, 1, 0, 2 * slot, 0);
  __hpvm__edge(source, node, 1, 1, 2 * slot + 1, 0);
}

template <class Leaf, class... Inputs> WIRING void *node(Leaf leaf, Inputs... inputs) {
  void *created = __hpvm__createNodeND(0, leaf);
  unsigned slot = 0;
  (connect(created, slot++, inputs), ...);
  return created;
}

WIRING void output(void *source) {
  __hpvm__bindOut(source, 0, 0, 0);
  __hpvm__bindOut(source, 1, 1, 0);
}
