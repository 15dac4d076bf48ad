// The `tensor` target: the runtime's own kernels, which follow the tuner configuration.
//
// Between steps, a chunk is in NHWC order. Under fp16, a step's operands and its result are rounded to half
// precision, and the arithmetic between them stays in float.
#include <math.h>

#include "convolution.h"
#include "kernels.h"

namespace hpvm::backend {
namespace {

// Two results of this size fit any second-level cache.
constexpr long kChunkBytes = 128 << 10;

// Transposes each image, a matrix of `rows` by `columns`.
void transpose(const float *in, float *out, long images, long rows, long columns) {
  for (; images--; in += rows * columns, out += rows * columns)
    for (long row = 0; row < rows; row++)
      for (long column = 0; column < columns; column++) out[column * rows + row] = in[row * columns + column];
}

void softmax(const float *in, float *out, long pixels, long channels) {
  for (; pixels--; in += channels, out += channels) {
    float highest = -INFINITY, sum = 0;
    for (long c = 0; c < channels; c++) highest = fmaxf(highest, in[c]);
    for (long c = 0; c < channels; c++) sum += out[c] = expf(in[c] - highest);
    for (long c = 0; c < channels; c++) out[c] /= sum;
  }
}

// Where the addend has a size of 1, it stands for all.
void add_stretched(const float *in, Shape shape, const float *addend, Shape by, float *out) {
  for (long n = 0; n < shape.n; n++)
    for (long y = 0; y < shape.h; y++)
      for (long x = 0; x < shape.w; x++) {
        const float *pixel = addend + ((n % by.n * by.h + y % by.h) * by.w + x % by.w) * by.c;
        for (long c = 0; c < shape.c; c++) *out++ = *in++ + pixel[by.c == 1 ? 0 : c];
      }
}

// Turns the steps of a plan into tasks.
class Translator {
 public:
  explicit Translator(const Plan &plan) : plan_(plan), schedule_(plan) {}

  void run() {
    for (const Step &step : plan_.steps) {
      Result result = step.given ? load(step) : translate(step);
      if (step.knob.fp16) result = round(result);
      if (step.kept) schedule_.keep(transposed(result, step.shape.plane(), step.shape.c).buffer, *step.kept);
      result.is_spare &= step.readers == 1;
      results_.push_back(result);
    }
    schedule_.run();
  }

 private:
  struct Result {
    Buffer buffer;
    Shape shape;
    bool is_spare;  // Whether its reader may overwrite it.
    bool is_half = false;
  };

  Result fresh(Shape shape) { return {schedule_.buffer(shape.bytes()), shape, true}; }
  Result in_place_of(Result in) { return in.is_spare ? Result{in.buffer, in.shape, true} : fresh(in.shape); }

  // `kernel` takes the addresses of `in` and `out`.
  template <class Kernel> Result call(Result in, Result out, Kernel kernel) {
    schedule_.add({in.buffer, out.buffer}, [=](Chunk chunk) { kernel(chunk[in.buffer], chunk[out.buffer]); });
    return out;
  }

  Result map(Result in, void (*kernel)(const float *, float *, long)) {
    return call(in, in_place_of(in), [=](const float *from, float *to) { kernel(from, to, in.shape.size()); });
  }

  Result round(Result in) {
    if (!in.is_half) in = map(in, kernels().round_to_half);
    in.is_half = true;
    return in;
  }

  Result transposed(Result in, long rows, long columns) {
    if (rows == 1 || columns == 1) return in;
    return call(in, fresh(in.shape),
                [=](const float *from, float *to) { transpose(from, to, in.shape.n, rows, columns); });
  }

  Result load(const Step &step) {
    return transposed({schedule_.given(*step.given), step.shape, false}, step.shape.c, step.shape.plane());
  }

  Result operand(const Step &step, long index) { return step.knob.fp16 ? round(results_[index]) : results_[index]; }

  Result add_images(Result in, Result addend) {
    const Result out = in_place_of(in);
    schedule_.add({in.buffer, addend.buffer, out.buffer}, [=](Chunk chunk) {
      const float *left = chunk[in.buffer], *right = chunk[addend.buffer];
      if (addend.shape.same_shape(in.shape)) kernels().add(left, right, chunk[out.buffer], 1, in.shape.size());
      else add_stretched(left, in.shape, right, addend.shape, chunk[out.buffer]);
    });
    return out;
  }

  // The addend is spread over a row of an image, or over all of it if its rows differ.
  Result add_constant(const Step &step, Result in) {
    const Value &addend = *step.with[0];
    const Shape row = {1, in.shape.c, addend.h, in.shape.w};
    const Floats spread = allocate_floats(row.size());
    float *to = spread.get();
    for (long y = 0; y < row.h; y++)
      for (long x = 0; x < row.w; x++) {
        const float *pixel = addend.host() + y * addend.w + x % addend.w;
        for (long c = 0; c < row.c; c++) *to++ = pixel[addend.c == 1 ? 0 : c * addend.plane()];
      }
    if (step.knob.fp16) kernels().round_to_half(spread.get(), spread.get(), row.size());
    return call(in, in_place_of(in), [=](const float *from, float *to) {
      kernels().add(from, spread.get(), to, in.shape.size() / row.size(), row.size());
    });
  }

  // As in cuDNN, the statistics stay in float. They too are spread over a row.
  Result normalize(const Step &step, Result in) {
    const long channels = in.shape.c, row = in.shape.w * channels;
    const Floats spread = allocate_floats(3 * row);
    float *mean = spread.get(), *scale = mean + row, *shift = scale + row;
    for (long c = 0; c < channels; c++) {
      auto with = [&](int i) { return step.with[i]->host()[c]; };
      const float factor = with(0) / sqrtf(with(3) + step.epsilon);
      for (long i = c; i < row; i += channels) mean[i] = with(2), scale[i] = factor, shift[i] = with(1);
    }
    return call(in, in_place_of(in), [=](const float *from, float *to) {
      kernels().normalize(from, spread.get(), scale, shift, to, in.shape.size() / row, row);
    });
  }

  Result pool(const Step &step, Result in, void (*kernel)(const Pooling &, const float *, float *)) {
    const Shape from = in.shape, to = step.shape;
    const Window w = step.window;
    const Pooling pooling = {to.n, to.c, from.h, from.w, to.h, to.w,
                             w.h, w.w, w.pad_h, w.pad_w, w.stride_h, w.stride_w};
    return call(in, fresh(to), [=](const float *from, float *to) { kernel(pooling, from, to); });
  }

  Result translate(const Step &step) {
    const Result in = operand(step, step.source);
    const Shape shape = step.shape;
    switch (step.kind) {
      case Kind::conv:
      case Kind::group_conv:
      case Kind::mul: return {schedule_product(schedule_, step, in.shape, in.buffer), shape, true};
      case Kind::add:
        return step.addend == kNoStep ? add_constant(step, in) : add_images(in, operand(step, step.addend));
      case Kind::relu: return map(in, kernels().relu);
      case Kind::tanh: return map(in, kernels().tanh);
      case Kind::softmax:
        return call(in, in_place_of(in),
                    [=](const float *from, float *to) { softmax(from, to, shape.n * shape.plane(), shape.c); });
      case Kind::batchnorm: return normalize(step, in);
      case Kind::pool_max: return pool(step, in, kernels().pool_max);
      case Kind::pool_mean: return pool(step, in, kernels().pool_mean);
    }
  }

  const Plan &plan_;
  Schedule schedule_;
  std::vector<Result> results_;
};

}  // namespace

void configure(const char *conf_file) { tuner::load(conf_file); }
void begin_launch() { tuner::rewind(); }
void end_launch() { tuner::expect_end(); }

void apply(const Operation &operation, Value &out) {
  defer(operation, tuner::next(kKindNames[int(operation.kind)]), out);
}

void fetch(Value &value) { Translator(Plan(value, kChunkBytes)).run(); }

}  // namespace hpvm::backend
