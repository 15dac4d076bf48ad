// For back ends on the CPU: operations wait until a result is wanted, and are then planned together.
//
// Every operation treats each image by itself. So a plan takes a chunk of a few images through all its steps, in
// the processor's caches, and only what the program can still ask for is written out.
#pragma once

#include <vector>

#include "backend.h"
#include "tuner.h"

namespace hpvm {

// Gives `out` a form that remembers the operation.
void defer(const Operation &operation, Knob knob, Value &out);

constexpr long kNoStep = -1;

// The operands in `with` are on the host, but for an addend that has a step.
struct Step : Operation {
  Knob knob;
  Shape shape;  // Of the result, for a chunk.
  long source = kNoStep, addend = kNoStep;
  long readers = 0;
  Value *given = nullptr;  // If set, there is no operation: the result is on the host already.
  Value *kept = nullptr;   // If set, the result must be written there.
};

class Plan {
 public:
  // No result for a chunk should be larger than `chunk_bytes`.
  Plan(Value &wanted, long chunk_bytes);
  Plan(const Plan &) = delete;
  // By now the kept values are on the host, so they forget their operations.
  ~Plan();

  // The step that takes the result of step `index` as its `in`, if nothing else needs that result.
  const Step *sole_reader(long index) const;

  std::vector<Step> steps;  // Each comes after those that it reads.
  long batch, chunk;        // Numbers of images. They do not depend on the number of threads.
};

// Numbers, aligned for any vector.
using Floats = std::shared_ptr<float>;
Floats allocate_floats(size_t count);

// What a back end has made of a value on the host, such as filters in another order. It is freed with the value.
// `recipe` says how it was made. The result is null the first time, for the caller to set.
Floats &prepared(Value &value, const std::vector<long> &recipe);

}  // namespace hpvm
