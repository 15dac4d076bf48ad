// Measures the error of each math function in ULPs, against libm in extended precision.
// Its argument is the precision: f32 or f64.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <limits>

extern "C" {
#include "ocml/inc/ocml.h"
}

namespace {

constexpr int kRandomSamples = 40000;

using Exact = long double;

struct Function {
  const char* name;
  double allowed_ulps;
  int arity;
  float (*f32)(float, float);
  double (*f64)(double, double);
  Exact (*exact)(Exact, Exact);
};

#define FUNCTION(name, ulps, arity, ...)                                \
  {#name, ulps, arity,                                                  \
   [](float x, float y) { return __ocml_##name##_f32(__VA_ARGS__); },   \
   [](double x, double y) { return __ocml_##name##_f64(__VA_ARGS__); }, \
   [](Exact x, Exact y) { return name##l(__VA_ARGS__); }}
#define UNARY(name, ulps) FUNCTION(name, ulps, 1, x)
#define BINARY(name, ulps) FUNCTION(name, ulps, 2, x, y)

Exact rsqrtl(Exact x) { return 1 / sqrtl(x); }

// The bounds are those of ocml.h.
const Function kFunctions[] = {
    UNARY(fabs, 0),  UNARY(floor, 0),  UNARY(ceil, 0),  UNARY(trunc, 0),  UNARY(rint, 0), BINARY(copysign, 0),
    BINARY(fdim, .5), UNARY(sqrt, 3),  UNARY(rsqrt, 2), UNARY(cbrt, 2),   BINARY(hypot, 4),
    UNARY(exp, 3),   UNARY(exp2, 3),   UNARY(exp10, 3), UNARY(expm1, 3),
    UNARY(log, 3),   UNARY(log2, 3),   UNARY(log10, 3), UNARY(log1p, 2),
    UNARY(sin, 4),   UNARY(cos, 4),    UNARY(tan, 5),   UNARY(atan, 5),
    UNARY(sinh, 4),  UNARY(cosh, 4),   UNARY(tanh, 5),
};

float call(const Function& function, float x, float y) { return function.f32(x, y); }
double call(const Function& function, double x, double y) { return function.f64(x, y); }

// A wrong NaN, infinity or sign of zero is infinitely wrong.
template <typename Real>
double ulp_error(Real got, Exact exact) {
  using Limits = std::numeric_limits<Real>;
  if (isnan(got) || isnan(exact)) return isnan(got) && isnan(exact) ? 0 : INFINITY;
  if (isinf(got) || isinf(Real(exact))) return got == Real(exact) ? 0 : INFINITY;
  if (got == 0 && exact == 0) return signbit(got) == signbit(exact) ? 0 : INFINITY;
  int exponent = fabsl(exact) < Limits::min() ? Limits::min_exponent - 1 : ilogbl(exact);
  return fabsl(got - exact) / ldexpl(1, exponent - Limits::digits + 1);
}

// Arguments from everywhere, and more of them where algorithms tend to lose digits.
template <typename Real>
class Sampler {
 public:
  Real next() {
    switch (bits() % 7) {
      case 0: return any_bit_pattern();
      case 1: return signed_unit();
      case 2: return 10 * signed_unit();
      case 3: return 1.1 * std::numeric_limits<Real>::max_exponent * signed_unit();  // Overflow and underflow.
      case 4: return ldexp(signed_unit(), int(bits() % 80) - 40);
      case 5: return 1 + ldexp(signed_unit(), -int(bits() % 30));
      default: return M_PI_2l * (bits() % 100000);
    }
  }

 private:
  uint64_t bits() {
    state_ ^= state_ << 13;
    state_ ^= state_ >> 7;
    return state_ ^= state_ << 17;
  }
  double signed_unit() { return int64_t(bits()) * 0x1p-63; }
  Real any_bit_pattern() {
    uint64_t pattern = bits();
    Real value;
    memcpy(&value, &pattern, sizeof value);
    return value;
  }

  uint64_t state_ = 0x2545f4914f6cdd1d;
};

template <typename Real>
struct Worst {
  double ulps = 0;
  Real x = 0, y = 0;
};

template <typename Real>
Worst<Real> measure(const Function& function) {
  Worst<Real> worst;
  auto visit = [&](Real x, Real y) {
    double ulps = ulp_error(call(function, x, y), function.exact(x, y));
    if (ulps > worst.ulps) worst = {ulps, x, y};
  };
  using Limits = std::numeric_limits<Real>;
  const Real edges[] = {0, Limits::denorm_min(), Limits::min(), 0.5, 1, 1.5, 2, Limits::max(), INFINITY, NAN};
  for (Real x : edges)
    for (Real y : edges)
      for (int signs = 0; signs < 4; ++signs) visit(signs & 1 ? -x : x, signs & 2 ? -y : y);
  Sampler<Real> sampler;
  for (int i = 0; i < kRandomSamples; ++i) {
    Real x = sampler.next();
    visit(x, sampler.next());
  }
  return worst;
}

template <typename Real>
int count_failures() {
  const char* metrics_path = getenv("TEST_METRICS_FILE");
  FILE* metrics = fopen(metrics_path ? metrics_path : "/dev/null", "a");
  int failures = 0;
  for (const Function& function : kFunctions) {
    Worst<Real> worst = measure<Real>(function);
    printf("%-8s %6.3f ULPs, of %g allowed\n", function.name, worst.ulps, function.allowed_ulps);
    fprintf(metrics, "%s.max_ulps\t%.3f\n", function.name, worst.ulps);
    if (worst.ulps <= function.allowed_ulps) continue;
    ++failures;
    printf("FAILED: %s(%a", function.name, worst.x);
    if (function.arity == 2) printf(", %a", worst.y);
    printf(") gave %.17g, but is %.17Lg\n", call(function, worst.x, worst.y), function.exact(worst.x, worst.y));
  }
  fclose(metrics);
  return failures;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "f32") == 0) return count_failures<float>() != 0;
  if (argc == 2 && strcmp(argv[1], "f64") == 0) return count_failures<double>() != 0;
  fputs("give the precision: f32 or f64\n", stderr);
  return 2;
}
