#include "call.h"

#include <stdlib.h>
#include <string.h>

#include "crash.h"
#include "verdict.h"

namespace {

bool outputs_match(const Call& entry, const std::vector<Buffer>& expected, bool report_errors) {
  size_t mismatches = 0, next = 0;
  for (const Buffer& buffer : entry.buffers())
    if (buffer.argument().role == Role::kOutput)
      mismatches += count_mismatches(buffer, expected[next++], report_errors);
  return mismatches == 0;
}

void report_timing(std::vector<double>& seconds) {
  size_t calls = seconds.size();
  qsort(seconds.data(), calls, sizeof(double), [](const void* left, const void* right) {
    double a = *static_cast<const double*>(left), b = *static_cast<const double*>(right);
    return (a > b) - (a < b);
  });
  report_metric(nullptr, "calls", calls);
  report_metric(nullptr, "min_us", seconds.front() * 1e6);
  report_metric(nullptr, "median_us", (seconds[(calls - 1) / 2] + seconds[calls / 2]) / 2 * 1e6);
  report_metric(nullptr, "max_us", seconds.back() * 1e6);
}

}  // namespace

Call::Call(const Plan& plan, const char* name) : name_(name) {
  for (const Argument& argument : plan.arguments) {
    const Buffer& buffer = buffers_.emplace_back(argument, argument.fill);
    bool writable = argument.is_writable();
    initial_.push_back(writable ? static_cast<char*>(memcpy(malloc(buffer.bytes()), buffer.data(), buffer.bytes()))
                                : nullptr);
    if (!writable) buffer.make_read_only();
  }
}

double Call::run() {
  for (size_t i = 0; i < buffers_.size(); ++i)
    if (initial_[i]) memcpy(buffers_[i].data(), initial_[i], buffers_[i].bytes());
  blame_crashes_on(name_, &buffers_);
  double seconds = invoke();
  blame_crashes_on(nullptr, nullptr);
  for (const Buffer& buffer : buffers_)
    if (const char* byte = buffer.damaged_padding()) fail("`%s` wrote to %s", name_, buffer.describe(byte));
  return seconds;
}

std::vector<Buffer> expected_outputs(const Plan& plan, const Call* reference) {
  std::vector<Buffer> outputs;
  for (size_t i = 0; i < plan.arguments.size(); ++i) {
    const Argument& argument = plan.arguments[i];
    if (argument.role == Role::kOutput)
      outputs.push_back(*argument.expected ? Buffer(argument, argument.expected) : reference->buffers()[i]);
  }
  return outputs;
}

void check_entry(const Plan& plan, Call& entry, const std::vector<Buffer>& expected) {
  std::vector<double> seconds{entry.run()};
  if (!outputs_match(entry, expected, true)) fail("`%s` gave wrong results", entry.name());
  if (plan.repeat > 1) {
    while (seconds.size() < plan.repeat) seconds.push_back(entry.run());
    if (!outputs_match(entry, expected, false))
      fail("`%s` gave right results on call 1, and wrong results on call %zu", entry.name(), plan.repeat);
    report_timing(seconds);
  }
}
