#include "convolution.h"

#include <limits.h>
#include <string.h>

#include "kernels.h"

namespace hpvm {
namespace {

// A dense layer is a convolution whose window is the whole image.
struct Convolution {
  Convolution(const Step &step, Shape from)
      : dense(step.kind == Kind::mul),
        window(dense ? Window{from.h, from.w, 0, 0, 1, 1} : step.window),
        filters{step.shape.c, from.c / step.groups, window.h, window.w},
        padded{from.n, from.c, from.h + 2 * window.pad_h, from.w + 2 * window.pad_w},
        out(step.shape),
        depthwise(step.groups > 1 && filters.c == 1 && filters.n == step.groups),
        groups(depthwise ? 1 : step.groups),
        knob(step.knob) {
    if (padded.image() > INT_MAX) fail("an image of a tensor of shape %s is too large", ShapeText(padded).text);
    // A lone row, column or tap has nothing to stand in for it.
    if (out.h == 1) knob.rows = {};
    if (out.w == 1) knob.columns = {};
    if (filters.image() == 1) knob.taps = {};
  }

  // Calls `visit` with each tap that sampling keeps: its number in a filter, and its offset in a patch.
  template <class Visit> void each_tap(Visit visit) const {
    // Where the period divides a channel's taps, every channel would lose the same ones: so the offset turns.
    const Skip skip = knob.taps;
    const bool turns = skip.period && filters.plane() % skip.period == 0;
    for (long y = 0; y < filters.h; y++)
      for (long x = 0; x < filters.w; x++)
        for (long c = 0; c < filters.c; c++) {
          const long tap = (c * filters.h + y) * filters.w + x;
          if (!(turns ? Skip{skip.period, (skip.offset + c) % skip.period} : skip).skips(tap))
            visit(tap, (y * padded.w + x) * padded.c + c);
        }
  }

  long group_filters() const { return filters.n / groups; }
  // A group's filters, filled up to whole vectors.
  long group_width() const { return (group_filters() + kernels().lanes - 1) / kernels().lanes * kernels().lanes; }

  const bool dense;
  const Window window;
  const Shape filters, padded, out;
  const bool depthwise;
  const long groups;  // That are multiplied one by one.
  Knob knob;
};

// The weights of each group in turn, as `Product` has them.
Floats pack(const Convolution &layer, Value &weights, long depth) {
  const Shape filters = layer.filters;
  const Knob &knob = layer.knob;
  Floats &packed = prepared(weights, {layer.dense, filters.n, filters.h, filters.w, layer.groups, layer.depthwise,
                                      knob.fp16, knob.taps.period, knob.taps.offset});
  if (packed) return packed;

  const long count = layer.group_filters(), width = layer.group_width(), size = layer.groups * width * depth;
  const long panel = layer.depthwise ? width : kernels().panel;
  const long by_filter = layer.dense ? 1 : filters.image(), by_tap = layer.dense ? filters.n : 1;
  float *const start = (packed = allocate_floats(size)).get(), *to = start;
  for (long group = 0; group < layer.groups; group++)
    for (long first = 0; first < width; first += panel)
      layer.each_tap([&](long tap, long) {
        const float *from = weights.host() + group * count * by_filter + tap * by_tap;
        for (long f = first; f < first + panel && f < width; f++) *to++ = f < count ? from[f * by_filter] : 0;
      });
  if (knob.fp16) kernels().round_to_half(start, start, size);
  if (const long period = knob.taps.period)
    for (long i = 0; i < size; i++) start[i] *= period / (period - 1.0f);
  return packed;
}

// Those that perforation keeps.
std::vector<Product::Position> kept_positions(const Convolution &layer) {
  const Shape in = layer.padded, out = layer.out;
  std::vector<Product::Position> positions(out.n * out.plane());
  size_t count = 0;
  for (long n = 0; n < out.n; n++)
    for (long y = 0; y < out.h; y++)
      for (long x = 0; x < out.w; x++)
        if (!layer.knob.rows.skips(y) && !layer.knob.columns.skips(x))
          positions[count++] = {((n * in.h + y * layer.window.stride_h) * in.w + x * layer.window.stride_w) * in.c,
                                ((n * out.h + y) * out.w + x) * out.c};
  positions.erase(positions.begin() + count, positions.end());
  return positions;
}

// Surrounds each image with zeros, so that no patch needs a check.
void pad(const float *in, Shape from, float *out, Shape to) {
  const long row = from.w * from.c, corner = (to.h - from.h) / 2 * to.w + (to.w - from.w) / 2;
  memset(out, 0, to.bytes());
  for (long n = 0; n < from.n; n++)
    for (long y = 0; y < from.h; y++, in += row)
      memcpy(out + ((n * to.h + y) * to.w + corner) * to.c, in, row * sizeof(float));
}

// Gives each skipped position the mean of its two neighbours, or at an edge the value of its only one.
void interpolate(float *data, Shape out, const Knob &knob) {
  const bool by_rows = knob.rows.period;
  const Skip skip = by_rows ? knob.rows : knob.columns;
  const long length = by_rows ? out.h : out.w, step = by_rows ? out.w * out.c : out.c;
  for (float *line = data; line < data + out.size(); line += length * step)
    for (long i = skip.offset; i < length; i += skip.period) {
      const long before = i > 0 ? i - 1 : i + 1, after = i + 1 < length ? i + 1 : i - 1;
      kernels().mean_of_two(line + before * step, line + after * step, line + i * step, step);
    }
}

}  // namespace

Buffer schedule_product(Schedule &schedule, const Step &step, Shape from, Buffer in) {
  const Convolution layer(step, from);
  if (!layer.padded.same_shape(from)) {
    const Buffer padded = schedule.buffer(layer.padded.bytes());
    schedule.add({in, padded}, [=](Chunk chunk) { pad(chunk[in], from, chunk[padded], layer.padded); });
    in = padded;
  }

  std::vector<int> taps(layer.filters.image());
  long depth = 0;
  layer.each_tap([&](long, long offset) { taps[depth++] = offset; });
  const Buffer out = schedule.buffer(layer.out.bytes());
  schedule.add({in, out}, [=, taps = std::move(taps), positions = kept_positions(layer),
                           weights = pack(layer, *step.with[0], depth)](Chunk chunk) {
    const auto multiply = layer.depthwise ? kernels().multiply_depthwise : kernels().multiply;
    const long filters = layer.group_filters();
    for (long group = 0; group < layer.groups; group++) {
      const float *panels = weights.get() + group * layer.group_width() * depth;
      multiply({positions.data(), long(positions.size()), taps.data(), depth, panels, filters},
               chunk[in] + group * layer.filters.c, chunk[out] + group * filters);
    }
    if (layer.knob.rows.period || layer.knob.columns.period) interpolate(chunk[out], layer.out, layer.knob);
  });
  return out;
}

}  // namespace hpvm
