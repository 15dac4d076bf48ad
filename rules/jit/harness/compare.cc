// Compares an output with what it should hold.
#include <stdio.h>
#include <string.h>

#include "buffer.h"
#include "verdict.h"

namespace {

constexpr size_t kMismatchesShown = 5;
constexpr Number kInfinity = __builtin_infl();

struct Error {
  Number absolute = 0, ulps = 0;
};

// Where a floating-point element stands among the values of its type, counted from zero.
Number ordinal(const Buffer& buffer, size_t index) {
  size_t size = buffer.argument().type->bytes;
  uint64_t bits = 0, sign = uint64_t(1) << (8 * size - 1);
  memcpy(&bits, buffer.data() + index * size, size);
  return bits & sign ? -Number(bits ^ sign) : Number(bits);
}

Error error_at(const Buffer& actual, const Buffer& expected, size_t index) {
  Number got = actual.at(index), wanted = expected.at(index);
  if (got == wanted || (__builtin_isnan(got) && __builtin_isnan(wanted))) return {};
  if (!__builtin_isfinite(got) || !__builtin_isfinite(wanted)) return {kInfinity, kInfinity};
  Number absolute = __builtin_fabsl(got - wanted);
  if (actual.argument().type->is_integer()) return {absolute, absolute};
  return {absolute, __builtin_fabsl(ordinal(actual, index) - ordinal(expected, index))};
}

bool is_tolerated(const Argument& argument, Error error, Number expected) {
  if (error.absolute == kInfinity) return false;
  return error.ulps <= argument.ulps || error.absolute <= argument.atol + argument.rtol * __builtin_fabsl(expected);
}

void print_element(const char* heading, const Buffer& actual, const Buffer& expected, size_t index) {
  const Argument& argument = actual.argument();
  fprintf(stderr, "%s %s[", heading, argument.name);
  size_t stride = argument.count;
  for (size_t axis = 0; axis < argument.shape.size(); ++axis) {
    stride /= argument.shape[axis];
    fprintf(stderr, axis ? ", %zu" : "%zu", index / stride % argument.shape[axis]);
  }
  int digits = argument.type->digits;
  Error error = error_at(actual, expected, index);
  fprintf(stderr, "]: got %.*Lg, expected %.*Lg, error %.6Lg", digits, actual.at(index), digits,
          expected.at(index), error.absolute);
  if (!argument.type->is_integer()) fprintf(stderr, " (%.6Lg ULPs)", error.ulps);
  fputc('\n', stderr);
}

}  // namespace

size_t count_mismatches(const Buffer& actual, const Buffer& expected, bool report_errors) {
  const Argument& argument = actual.argument();
  size_t mismatches = 0, worst_index = 0;
  Number worst_mismatch = 0;
  Error largest;
  for (size_t index = 0; index < argument.count; ++index) {
    Error error = error_at(actual, expected, index);
    if (error.absolute > largest.absolute) largest.absolute = error.absolute;
    if (error.ulps > largest.ulps) largest.ulps = error.ulps;
    if (is_tolerated(argument, error, expected.at(index))) continue;
    if (++mismatches <= kMismatchesShown) print_element("mismatch at", actual, expected, index);
    if (error.absolute > worst_mismatch) {
      worst_mismatch = error.absolute;
      worst_index = index;
    }
  }
  if (mismatches) {
    print_element("worst error at", actual, expected, worst_index);
    fprintf(stderr, "%zu of %zu elements of `%s` are outside atol = %Lg, rtol = %Lg, ulps = %Lg\n", mismatches,
            argument.count, argument.name, argument.atol, argument.rtol, argument.ulps);
  }
  if (report_errors) {
    report_metric(argument.name, "max_error", largest.absolute);
    if (argument.ulps) report_metric(argument.name, "max_ulps", largest.ulps);
  }
  return mismatches;
}
