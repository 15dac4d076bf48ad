#include "plan.h"

#include <stdlib.h>

namespace hpvm {
namespace {

// Planning recurses.
constexpr long kMostWaiting = 1000;
// A waiting operation keeps its operands alive, even those that the program has freed or rewritten.
constexpr long kMostAbandonedBytes = 64 << 20;
constexpr long kMostImages = 32, kFewestChunks = 8;
// A program may go through any number of configurations, each of which prepares its filters differently.
constexpr size_t kMostRecipes = 4;

// The form of a value that is not on the host.
struct Deferred : Form {
  Operation operation;
  Knob knob;
  long depth;
};

// The form of one that is.
struct Preparations : Form {
  struct Entry {
    std::vector<long> recipe;
    Floats numbers;
  };
  std::vector<Entry> entries;
};

const Deferred &deferred(const Value &value) { return static_cast<const Deferred &>(*value.form); }
long depth(const Ref &value) { return value && !value->host() ? deferred(*value).depth : 0; }
long larger(long a, long b) { return a > b ? a : b; }
long smaller(long a, long b) { return a < b ? a : b; }

// Whether the operation adds something to each image that is that image's own.
bool adds_images(const Operation &operation) {
  if (operation.kind != Kind::add) return false;
  const Value &addend = *operation.with[0];
  return addend.n > 1 || (operation.in->n == 1 && !addend.host());
}

// Gives `value`, and all that it waits for, a step. `holders` counts the references to it.
long visit(Value &value, long holders, std::vector<Step> &steps, std::vector<Value *> &values,
           std::vector<long> &outsiders) {
  for (size_t i = 0; i < values.size(); i++)
    if (values[i] == &value) return i;
  Step step = {};
  step.shape = value;
  if (value.host()) {
    step.given = &value;
  } else {
    const Operation &operation = deferred(value).operation;
    auto read = [&](const Ref &operand) {
      const long index = visit(*operand, operand.use_count(), steps, values, outsiders);
      steps[index].readers++;
      outsiders[index]--;
      return index;
    };
    step.source = read(operation.in);
    if (adds_images(operation)) step.addend = read(operation.with[0]);
    static_cast<Operation &>(step) = operation;
    step.knob = deferred(value).knob;
  }
  steps.push_back(std::move(step));
  values.push_back(&value);
  outsiders.push_back(holders);
  return steps.size() - 1;
}

long choose_chunk(const std::vector<Step> &steps, long batch, long chunk_bytes) {
  long largest = 0, results = 0, weights = 0;
  for (const Step &step : steps) {
    largest = larger(largest, step.shape.image());
    results += step.shape.image();
    if (step.with[0] && step.addend == kNoStep) weights += step.with[0]->size();
  }
  // Every chunk reads all the weights, so large weights call for more images than would fit the cache.
  long images = larger(chunk_bytes / sizeof(float) / largest, weights / results);
  images = larger(1, smaller(images, smaller(kMostImages, (batch + kFewestChunks - 1) / kFewestChunks)));
  // Chunks are all of one size, so the last one repeats some images unless that size divides the batch.
  for (long fewer = images; 2 * fewer > images; fewer--)
    if (batch % fewer == 0) return fewer;
  const long chunks = (batch + images - 1) / images;
  return (batch + chunks - 1) / chunks;
}

}  // namespace

void defer(const Operation &operation, Knob knob, Value &out) {
  for (const Ref &operand : operation.with)
    if (operand && !adds_images(operation)) on_host(*operand);
  auto form = std::make_unique<Deferred>();
  form->operation = operation;
  form->knob = knob;
  form->depth = 1 + larger(depth(operation.in), depth(operation.with[0]));
  out.form = std::move(form);
  // Running now takes room for the result, so it must free more than that.
  const bool frees_memory = abandoned_bytes() > larger(kMostAbandonedBytes, 2 * out.bytes());
  if (frees_memory || deferred(out).depth >= kMostWaiting) on_host(out);
}

Plan::Plan(Value &wanted, long chunk_bytes) : batch(wanted.n) {
  std::vector<Value *> values;
  std::vector<long> outsiders;
  visit(wanted, 1, steps, values, outsiders);
  chunk = choose_chunk(steps, batch, chunk_bytes);
  for (size_t i = 0; i < steps.size(); i++) {
    steps[i].shape.n = chunk;
    if (outsiders[i] && !steps[i].given) steps[i].kept = values[i];
  }

  // But for rounding, these functions never fall: so they can come after a maximum, where there are fewer numbers.
  for (Step &pool : steps) {
    if (pool.given || pool.kind != Kind::pool_max || !sole_reader(pool.source)) continue;
    Step &before = steps[pool.source];
    if ((before.kind != Kind::relu && before.kind != Kind::tanh) || before.knob.fp16 != pool.knob.fp16) continue;
    std::swap(before.kind, pool.kind);
    std::swap(before.window, pool.window);
    before.shape = pool.shape;
  }
}

Plan::~Plan() {
  for (const Step &step : steps)
    if (step.kept) step.kept->form.reset();
}

const Step *Plan::sole_reader(long index) const {
  if (steps[index].readers != 1 || steps[index].kept || steps[index].given) return nullptr;
  for (size_t i = index + 1; i < steps.size(); i++)
    if (steps[i].source == index) return &steps[i];
  return nullptr;
}

Floats allocate_floats(size_t count) {
  void *memory;
  if (posix_memalign(&memory, 64, count * sizeof(float))) fail("no memory for %zu numbers", count);
  return Floats(static_cast<float *>(memory), free);
}

Floats &prepared(Value &value, const std::vector<long> &recipe) {
  if (!value.form) value.form = std::make_unique<Preparations>();
  auto &entries = static_cast<Preparations &>(*value.form).entries;
  for (auto &entry : entries)
    if (entry.recipe == recipe) return entry.numbers;
  if (entries.size() == kMostRecipes) entries.erase(entries.begin());
  entries.push_back({recipe, nullptr});
  return entries.back().numbers;
}

}  // namespace hpvm
