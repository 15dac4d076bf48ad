#include "tuner.h"

#include <vector>

#include "backend.h"
#include "text_file.h"

namespace hpvm::tuner {
namespace {

struct Step {
  const char *operation;
  Knob knob;
  long line;
};

char *loaded_path = nullptr;
std::vector<Step> steps;
size_t taken = 0;

bool same(const char *a, const char *b) { return !strcmp(a, b); }

// Knobs count through the periods 2, 3 and 4. Within a period they count through each of `axes` in
// turn, and within an axis through the offsets.
bool decode(double index, Skip *const *axes, int axis_count) {
  long candidate = 0;
  for (long period = 2; period <= 4; period++)
    for (int axis = 0; axis < axis_count; axis++)
      for (long offset = 0; offset < period; offset++)
        if (index == candidate++) {
          *axes[axis] = {period, offset};
          return true;
        }
  return false;
}

Step read_step(TextFile &file) {
  Step step = {nullptr, {}, file.line()};
  const char *operation = file.word("an operation");
  for (const char *known : kKindNames)
    if (same(operation, known)) step.operation = known;
  if (!step.operation) file.fail("unknown operation '%.40s'", operation);

  const char *approximation = file.word("an approximation");
  const double number = file.number("a knob");
  Knob &knob = step.knob;
  knob.fp16 = strstr(approximation, "fp16");
  Skip *const perforated[] = {&knob.columns, &knob.rows}, *const sampled[] = {&knob.taps};
  bool known;
  if (same(approximation, "fp32") || same(approximation, "fp16"))
    // HPVM's tuner writes any of these after either word, and the word decides.
    known = number == 1 || number == 11 || number == 12;
  else if (same(approximation, "perf") || same(approximation, "perf_fp16"))
    known = decode(number - (knob.fp16 ? 151 : 121), perforated, 2);
  else if (same(approximation, "samp") || same(approximation, "samp_fp16"))
    known = decode(number - (knob.fp16 ? 261 : 231), sampled, 1);
  else
    file.fail("unknown approximation '%.40s'; there are fp32, fp16, perf, perf_fp16, samp and samp_fp16",
              approximation);
  if (!known) file.fail("unknown knob %g for %s", number, approximation);
  if ((knob.rows.period || knob.columns.period || knob.taps.period) && !same(operation, "conv"))
    file.fail("%s applies to conv, not to %s", approximation, operation);
  return step;
}

// Reads from after `+++++` through `-----`.
std::vector<Step> read_configuration(TextFile &file) {
  const long opened = file.line();
  auto next_line = [&] {
    if (!file.next_line()) file.fail("the configuration that starts on line %ld has no '-----'", opened);
  };
  next_line();
  file.word("a name");
  for (const char *what : {"a speedup", "an energy", "an accuracy", "an accuracy loss"}) file.number(what);
  file.end_line();

  std::vector<Step> configuration;
  for (double previous = -1, id;; previous = id) {
    next_line();
    const char *first = file.word("a node");
    if (same(first, "-----")) break;
    if (!parse_number(first, id)) file.fail("expected a node's number or '-----', found '%.40s'", first);
    if (id <= previous) file.fail("node %g is out of order", id);
    const char *device = file.word("gpu or cpu");
    if (!same(device, "gpu") && !same(device, "cpu")) file.fail("expected gpu or cpu, found '%.40s'", device);
    do configuration.push_back(read_step(file));
    while (file.has_word());
  }
  file.end_line();
  return configuration;
}

}  // namespace

void load(const char *path) {
  TextFile file(path);
  if (!file.next_line()) file.fail("expected the baseline time");
  file.number("the baseline time");
  file.end_line();
  bool found = false;
  while (file.next_line()) {
    const char *first = file.word("'+++++'");
    if (!same(first, "+++++")) file.fail("expected '+++++', found '%.40s'", first);
    file.end_line();
    std::vector<Step> configuration = read_configuration(file);
    if (!found) steps.swap(configuration);
    found = true;
  }
  if (!found) file.fail("there is no configuration");
  free(loaded_path);
  loaded_path = strdup(path);
}

void rewind() {
  if (!loaded_path) fail("__hpvm__init must be called before __hpvm__launch");
  taken = 0;
}

Knob next(const char *operation) {
  if (!loaded_path) fail("__hpvm__init must be called before a tensor operation");
  if (taken == steps.size())
    fail("%s: the configuration ends after %zu operations, but the program goes on to %s", loaded_path,
         taken, operation);
  const Step &step = steps[taken++];
  // HPVM's own configurations for ResNet-50 call its mean pool pool_max.
  const bool both_pools = !strncmp(step.operation, "pool", 4) && !strncmp(operation, "pool", 4);
  if (!same(step.operation, operation) && !both_pools)
    fail("%s:%ld: the configuration has %s where the program runs %s", loaded_path, step.line,
         step.operation, operation);
  return step.knob;
}

void expect_end() {
  if (taken < steps.size())
    fail("%s:%ld: the configuration has %s after the program's last operation", loaded_path,
         steps[taken].line, steps[taken].operation);
}

}  // namespace hpvm::tuner
