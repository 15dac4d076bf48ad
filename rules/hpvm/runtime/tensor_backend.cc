// The `tensor` target: plain loops that follow the tuner configuration.
#include <math.h>

#include "backend.h"
#include "tuner.h"

namespace hpvm::backend {
namespace {

struct View : Shape {
  float *data;
};

struct Normalization {
  View gamma, beta, mean, variance;
  float epsilon;
};

View view(Value &value) { return {value, const_cast<float *>(on_host(value))}; }

template <class T> class Scratch {
 public:
  explicit Scratch(long size) : data(new T[size]()) {}
  Scratch(const Scratch &) = delete;
  ~Scratch() { delete[] data; }

  T *const data;
};

// The nearest half-precision value. Adding 2^13 times the leading bit pushes the 13 bits that a half
// lacks out of the float, rounding to even; below 2^-14, halves have a fixed step.
float to_half(float value) {
  const float magnitude = fabsf(value);
  if (magnitude >= 65520) return copysignf(INFINITY, value);
  const float leading = __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, magnitude) & 0x7f800000);
  const float shifter = (leading < 0x1p-14f ? 0x1p-14f : leading) * 0x1p13f;
  return copysignf(magnitude + shifter - shifter, value);
}

[[gnu::noinline]] void round_to_half(View from, float *to) {
  for (long i = 0; i < from.size(); i++) to[i] = to_half(from.data[i]);
}

// One operation's turn in the configuration. Under fp16, its operands and its result are rounded to half
// precision, and the arithmetic between them stays in float.
class Step {
 public:
  Step(const char *operation, View out) : knob(tuner::next(operation)), out_(out) {}
  Step(const Step &) = delete;
  ~Step() {
    if (knob.fp16) round_to_half(out_, out_.data);
  }

  View operand(View original) const {
    if (!knob.fp16) return original;
    const Ref &value = copies_[copied_++] = make_value(original);
    const View copy = {original, value->make_host()};
    round_to_half(original, copy.data);
    return copy;
  }

  const Knob knob;

 private:
  const View out_;
  mutable Ref copies_[2];
  mutable int copied_ = 0;
};

// out (rows x columns) = left (rows x depth) times right (depth x columns).
[[gnu::noinline]] void multiply(const float *left, const float *right, float *__restrict out, long rows,
                                long depth, long columns) {
  for (long row = 0; row < rows; row++, left += depth, out += columns) {
    for (long j = 0; j < columns; j++) out[j] = 0;
    long k = 0;
    // Four rows of `right` at a time make a quarter of the loads and stores of `out`.
    for (; k + 4 <= depth; k += 4) {
      const float *r = right + k * columns;
      for (long j = 0; j < columns; j++)
        out[j] += left[k] * r[j] + left[k + 1] * r[columns + j] + left[k + 2] * r[2 * columns + j] +
                  left[k + 3] * r[3 * columns + j];
    }
    for (; k < depth; k++)
      for (long j = 0; j < columns; j++) out[j] += left[k] * right[k * columns + j];
  }
}

// The taps of a filter that sampling keeps, and their number.
long sample_taps(Shape filters, Skip skip, long *taps) {
  // Where the period divides a channel's taps, every channel would lose the same ones: so the offset turns.
  const bool turns = skip.period && filters.plane() % skip.period == 0;
  long count = 0;
  for (long tap = 0; tap < filters.c * filters.plane(); tap++) {
    const long offset = turns ? (skip.offset + tap / filters.plane()) % skip.period : skip.offset;
    if (!Skip{skip.period, offset}.skips(tap)) taps[count++] = tap;
  }
  return count;
}

// The positions in an output plane that perforation keeps, and their number.
long perforate(Shape out, const Knob &knob, long *positions) {
  long count = 0;
  for (long y = 0; y < out.h; y++)
    for (long x = 0; x < out.w; x++)
      if (!knob.rows.skips(y) && !knob.columns.skips(x)) positions[count++] = y * out.w + x;
  return count;
}

// Gives each skipped position the mean of its two neighbours, or at an edge the value of its only one.
void interpolate(View out, const Knob &knob) {
  const bool by_rows = knob.rows.period;
  const Skip skip = by_rows ? knob.rows : knob.columns;
  const long length = by_rows ? out.h : out.w, step = by_rows ? out.w : 1;
  for (float *line = out.data; line < out.data + out.size(); line += length * step)
    for (long i = skip.offset; i < length; i += skip.period) {
      const float *before = line + (i > 0 ? i - 1 : i + 1) * step;
      const float *after = line + (i + 1 < length ? i + 1 : i - 1) * step;
      for (long j = 0; j < step; j++) line[i * step + j] = (before[j] + after[j]) / 2;
    }
}

// Convolution as the product of the filters with a matrix of patches, which has a row for each kept tap and
// a column for each kept position. So both approximations really do less arithmetic.
void convolve(const Step &step, View in, View filters, Window window, long groups, View out) {
  in = step.operand(in);
  filters = step.operand(filters);
  const long all_taps = filters.c * filters.plane();
  Knob knob = step.knob;
  // A lone row, column or tap has nothing to stand in for it.
  if (out.h == 1) knob.rows = {};
  if (out.w == 1) knob.columns = {};
  if (all_taps == 1) knob.taps = {};

  Scratch<long> taps(all_taps), positions(out.plane());
  const long depth = sample_taps(filters, knob.taps, taps.data);
  const long columns = perforate(out, knob, positions.data);

  const float scale = knob.taps.period ? knob.taps.period / (knob.taps.period - 1.0f) : 1;
  Scratch<float> weights(filters.n * depth);
  for (long f = 0; f < filters.n; f++)
    for (long k = 0; k < depth; k++) weights.data[f * depth + k] = scale * filters.data[f * all_taps + taps.data[k]];

  // Where each entry of the matrix lies in a group's channels, or -1 if in the padding.
  Scratch<long> sources(depth * columns);
  for (long k = 0; k < depth; k++)
    for (long j = 0; j < columns; j++) {
      const long tap = taps.data[k], position = positions.data[j];
      const long y = position / out.w * window.stride_h - window.pad_h + tap / window.w % window.h;
      const long x = position % out.w * window.stride_w - window.pad_w + tap % window.w;
      const bool inside = y >= 0 && y < in.h && x >= 0 && x < in.w;
      sources.data[k * columns + j] = inside ? (tap / filters.plane() * in.h + y) * in.w + x : -1;
    }

  const long rows = filters.n / groups;
  Scratch<float> patches(depth * columns), product(rows * columns);
  for (long part = 0; part < in.n * groups; part++) {
    const float *channels = in.data + part * filters.c * in.plane();
    for (long i = 0; i < depth * columns; i++) patches.data[i] = sources.data[i] < 0 ? 0 : channels[sources.data[i]];
    multiply(weights.data + part % groups * rows * depth, patches.data, product.data, rows, depth, columns);
    for (long row = 0; row < rows; row++)
      for (long j = 0; j < columns; j++)
        out.data[(part * rows + row) * out.plane() + positions.data[j]] = product.data[row * columns + j];
  }
  if (knob.rows.period || knob.columns.period) interpolate(out, knob);
}

// Padding counts towards neither a maximum nor a mean.
void pool(const char *operation, bool mean, View in, Window window, View out) {
  const Step step(operation, out);
  in = step.operand(in);
  float *result = out.data;
  for (const float *plane = in.data; plane < in.data + in.size(); plane += in.plane())
    for (long row = 0, top = -window.pad_h; row < out.h; row++, top += window.stride_h)
      for (long column = 0, left = -window.pad_w; column < out.w; column++, left += window.stride_w) {
        float sum = 0, highest = -INFINITY;
        long count = 0;
        for (long y = top < 0 ? 0 : top; y < top + window.h && y < in.h; y++)
          for (long x = left < 0 ? 0 : left; x < left + window.w && x < in.w; x++, count++) {
            const float value = plane[y * in.w + x];
            sum += value;
            highest = value > highest || isnan(value) ? value : highest;
          }
        *result++ = mean ? sum / count : highest;
      }
}

}  // namespace

void configure(const char *conf_file) { tuner::load(conf_file); }
void begin_launch() { tuner::rewind(); }
void end_launch() { tuner::expect_end(); }

void convolution(View in, View filters, Window window, View out) {
  convolve(Step("conv", out), in, filters, window, 1, out);
}

void group_convolution(View in, View filters, Window window, long groups, View out) {
  convolve(Step("group_conv", out), in, filters, window, groups, out);
}

void add(View in, View addend, View out) {
  const Step step("add", out);
  in = step.operand(in);
  addend = step.operand(addend);
  auto stride = [](long size, long whole) { return size == 1 ? 0 : whole; };
  const long by_n = stride(addend.n, addend.c * addend.plane()), by_c = stride(addend.c, addend.plane());
  const long by_h = stride(addend.h, addend.w), by_w = stride(addend.w, 1);
  for (long n = 0, i = 0; n < in.n; n++)
    for (long c = 0; c < in.c; c++)
      for (long y = 0; y < in.h; y++)
        for (long x = 0; x < in.w; x++, i++)
          out.data[i] = in.data[i] + addend.data[n * by_n + c * by_c + y * by_h + x * by_w];
}

void mul(View in, View weights, View out) {
  const Step step("mul", out);
  multiply(step.operand(in).data, step.operand(weights).data, out.data, in.n, weights.h, weights.w);
}

void relu(View in, View out) {
  const Step step("relu", out);
  in = step.operand(in);
  for (long i = 0; i < in.size(); i++) out.data[i] = in.data[i] < 0 ? 0 : in.data[i];
}

void tanh(View in, View out) {
  const Step step("tanh", out);
  in = step.operand(in);
  for (long i = 0; i < in.size(); i++) out.data[i] = tanhf(in.data[i]);
}

void softmax(View in, View out) {
  const Step step("softmax", out);
  in = step.operand(in);
  const long plane = in.plane(), image = in.c * plane;
  for (long pixel = 0; pixel < in.n * plane; pixel++) {
    const long first = pixel / plane * image + pixel % plane, end = first + image;
    float highest = -INFINITY, sum = 0;
    for (long i = first; i < end; i += plane) highest = fmaxf(highest, in.data[i]);
    for (long i = first; i < end; i += plane) sum += out.data[i] = expf(in.data[i] - highest);
    for (long i = first; i < end; i += plane) out.data[i] /= sum;
  }
}

void batchnorm(View in, const Normalization &by, View out) {
  const Step step("batchnorm", out);
  in = step.operand(in);
  // As in cuDNN, the statistics stay in float.
  for (long plane = 0; plane < in.n * in.c; plane++) {
    const long c = plane % in.c;
    const float scale = by.gamma.data[c] / sqrtf(by.variance.data[c] + by.epsilon);
    const float mean = by.mean.data[c], shift = by.beta.data[c];
    for (long i = plane * in.plane(); i < (plane + 1) * in.plane(); i++)
      out.data[i] = (in.data[i] - mean) * scale + shift;
  }
}

void pool_max(View in, Window window, View out) { pool("pool_max", false, in, window, out); }
void pool_mean(View in, Window window, View out) { pool("pool_mean", true, in, window, out); }

void apply(const Operation &operation, Value &result) {
  const View in = view(*operation.in), out = {result, result.make_host()};
  auto with = [&](int i) { return view(*operation.with[i]); };
  switch (operation.kind) {
    case Kind::conv: return convolution(in, with(0), operation.window, out);
    case Kind::group_conv: return group_convolution(in, with(0), operation.window, operation.groups, out);
    case Kind::add: return add(in, with(0), out);
    case Kind::mul: return mul(in, with(0), out);
    case Kind::relu: return relu(in, out);
    case Kind::tanh: return tanh(in, out);
    case Kind::softmax: return softmax(in, out);
    case Kind::batchnorm: return batchnorm(in, {with(0), with(1), with(2), with(3), operation.epsilon}, out);
    case Kind::pool_max: return pool_max(in, operation.window, out);
    case Kind::pool_mean: return pool_mean(in, operation.window, out);
  }
}

// Every result is on the host from the start.
void fetch(Value &) {}

}  // namespace hpvm::backend
