// The `cudnn` target on the CPU: oneDNN stands where cuDNN would, and chooses the layouts.
#include <math.h>
#include <string.h>

#include "onednn.h"
#include "schedule.h"

namespace hpvm::backend {
namespace {

using namespace onednn;

// A call of oneDNN costs microseconds, which outweighs keeping to the second-level cache.
constexpr long kChunkBytes = 512 << 10;
constexpr dnnl_dims_t kNoDilation = {};
constexpr dnnl_alg_kind_t kNoActivation = dnnl_alg_kind_undef;
constexpr dnnl_format_tag_t kAny = dnnl_format_tag_any;

dnnl_alg_kind_t activation_of(const Step &step) {
  return step.kind == Kind::relu ? dnnl_eltwise_relu : step.kind == Kind::tanh ? dnnl_eltwise_tanh : kNoActivation;
}

const Primitive &reorder(Layout from, Layout to) {
  return Primitive::get("reorder", {long(from), long(to)}, kNoActivation, [&](auto description, auto attributes) {
    return dnnl_reorder_primitive_desc_create(description, from, engine(), to, engine(), attributes);
  });
}

double batchnorm_scale(const Step &step, long channel) {
  return step.with[0]->host()[channel] / sqrt(double(step.with[3]->host()[channel]) + step.epsilon);
}

// Whether a step only scales and shifts each channel, so that the weights before it can do that.
bool folds(const Step &step) {
  if (step.kind != Kind::batchnorm)
    return step.kind == Kind::add && step.addend == kNoStep && step.with[0]->same_shape({1, step.shape.c, 1, 1});
  // With infinite weights, a sum that should be infinite would be a NaN.
  for (long c = 0; c < step.shape.c; c++)
    if (!isfinite(float(batchnorm_scale(step, c)))) return false;
  return true;
}

// A convolution or a dense layer, with the steps after it that its primitive does too.
struct Layer {
  const Step &head;
  std::vector<const Step *> folded;
  dnnl_alg_kind_t activation;
};

// The layer's weights, in the layout that its primitive wants, and after them its bias.
Floats prepare(const Layer &layer, Layout given, Layout wanted) {
  Value &weights = *layer.head.with[0];
  std::vector<long> recipe = {long(given), long(wanted)};
  for (const Step *step : layer.folded) {
    recipe.push_back(__builtin_bit_cast(int, step->epsilon));
    for (const Ref &operand : step->with) recipe.push_back(operand ? operand->id : -1);
  }
  Floats &result = prepared(weights, recipe);
  if (result) return result;

  const long filters = layer.head.shape.c, taps = weights.size() / filters;
  result = allocate_floats(bytes(wanted) / sizeof(float) + filters);
  float *bias = result.get() + bytes(wanted) / sizeof(float);
  Floats scaled;
  for (long f = 0; f < filters; f++) {
    double scale = 1, shift = 0;
    for (const Step *step : layer.folded) {
      auto with = [&](int i) -> double { return step->with[i]->host()[f]; };
      const double factor = step->kind == Kind::add ? 1 : batchnorm_scale(*step, f);
      shift = step->kind == Kind::add ? shift + with(0) : (shift - with(2)) * factor + with(1);
      scale *= factor;
    }
    bias[f] = shift;
    if (scale == 1) continue;
    if (!scaled) memcpy((scaled = allocate_floats(weights.size())).get(), weights.host(), weights.bytes());
    const bool dense = layer.head.kind == Kind::mul;
    for (long k = 0; k < taps; k++) scaled.get()[dense ? k * filters + f : f * taps + k] *= scale;
  }
  const Primitive &primitive = reorder(given, wanted);
  const Floats scratch = allocate_floats(primitive.scratch_bytes() / sizeof(float) + 1);
  const Argument arguments[] = {{DNNL_ARG_SRC, scaled ? scaled.get() : weights.host()},
                                {DNNL_ARG_DST, result.get()},
                                {DNNL_ARG_SCRATCHPAD, scratch.get()}};
  primitive.run(arguments, 3);
  return result;
}

// Turns the steps of a plan into primitives.
class Translator {
 public:
  explicit Translator(const Plan &plan) : plan_(plan), schedule_(plan), results_(plan.steps.size()) {}

  void run() {
    for (const Step &step : plan_.steps) {
      // An earlier step's primitive may have done this one too.
      if (results_[index(step)].layout) continue;
      last_ = &step;
      const Result result = translate(step);
      for (const Step *done = &step; done != last_; done = plan_.sole_reader(index(*done)))
        results_[index(*done)] = result;
      results_[index(*last_)] = result;
      if (last_->kept) schedule_.keep(convert(result, layout(last_->shape, dnnl_nchw)).buffer, *last_->kept);
    }
    schedule_.run();
  }

 private:
  struct Result {
    Buffer buffer;
    Layout layout;
  };

  long index(const Step &step) const { return &step - plan_.steps.data(); }

  // Takes the next step into the primitive in hand, if `fits` it.
  template <class Fits> const Step *absorb(Fits fits) {
    const Step *next = plan_.sole_reader(index(*last_));
    return next && fits(*next) ? last_ = next : nullptr;
  }

  dnnl_alg_kind_t absorb_activation() {
    const Step *next = absorb([](const Step &step) { return activation_of(step) != kNoActivation; });
    return next ? activation_of(*next) : kNoActivation;
  }

  Layer absorb_layer(const Step &head) {
    std::vector<const Step *> folded;
    while (const Step *next = absorb(folds)) folded.push_back(next);
    return {head, folded, absorb_activation()};
  }

  // `second` is the other operand of a sum, and `owner` keeps `constants` alive.
  Result call(const Primitive &primitive, Result in, std::vector<Argument> constants = {}, Floats owner = nullptr,
              Result second = {}) {
    const Layout produced = primitive.layout(DNNL_ARG_DST);
    const Buffer out = schedule_.buffer(bytes(produced)), scratch = schedule_.buffer(primitive.scratch_bytes());
    const Buffer other = second.layout ? second.buffer : in.buffer;
    schedule_.add({in.buffer, other, out, scratch}, [=, &primitive, owner = std::move(owner)](Chunk chunk) {
      Argument arguments[Primitive::kMostArguments] = {
          {DNNL_ARG_SRC, chunk[in.buffer]}, {DNNL_ARG_DST, chunk[out]}, {DNNL_ARG_SCRATCHPAD, chunk[scratch]}};
      int count = 3;
      if (second.layout) arguments[count++] = {DNNL_ARG_SRC_1, chunk[other]};
      for (Argument constant : constants) arguments[count++] = constant;
      primitive.run(arguments, count);
    });
    return {out, produced};
  }

  Result convert(Result from, Layout to) { return from.layout == to ? from : call(reorder(from.layout, to), from); }

  Result call_layer(const Primitive &primitive, const Layer &layer, Result in, Layout given) {
    const Layout wanted = primitive.layout(DNNL_ARG_WEIGHTS);
    const Floats weights = prepare(layer, given, wanted);
    const float *bias = weights.get() + bytes(wanted) / sizeof(float);
    return call(primitive, convert(in, primitive.layout(DNNL_ARG_SRC)),
                {{DNNL_ARG_WEIGHTS, weights.get()}, {DNNL_ARG_BIAS, bias}}, weights);
  }

  Result convolve(const Step &step, Result in) {
    const Layer layer = absorb_layer(step);
    const Shape filters = *step.with[0];
    const long groups = step.groups;
    auto weights = [&](bool given) {
      if (groups == 1) return layout(filters, given ? dnnl_oihw : kAny);
      return layout_of({groups, filters.n / groups, filters.c, filters.h, filters.w}, given ? dnnl_goihw : kAny);
    };
    const Layout source = layout(plan_.steps[step.source].shape, kAny), any_weights = weights(false);
    const Window w = step.window;
    const dnnl_dims_t strides = {w.stride_h, w.stride_w}, padding = {w.pad_h, w.pad_w};
    auto describe = [&](auto description, auto attributes) {
      return dnnl_convolution_forward_primitive_desc_create(
          description, engine(), dnnl_forward_inference, dnnl_convolution_direct, source, any_weights,
          layout_of({filters.n}, dnnl_x), layout(step.shape, kAny), strides, kNoDilation, padding, padding, attributes);
    };
    const std::vector<long> key = {long(source), long(any_weights), w.stride_h, w.stride_w, w.pad_h, w.pad_w};
    return call_layer(Primitive::get("convolution", key, layer.activation, describe), layer, in, weights(true));
  }

  // The operands are matrices: for an image and a single filter, oneDNN misreports the layout that it wants.
  Result multiply(const Step &step, Result in) {
    const Layer layer = absorb_layer(step);
    const Shape from = plan_.steps[step.source].shape;
    const long depth = from.image(), filters = step.shape.c;
    const Layout rows = layout_of({from.n, depth}, dnnl_nc);
    auto describe = [&](auto description, auto attributes) {
      return dnnl_inner_product_forward_primitive_desc_create(
          description, engine(), dnnl_forward_inference, rows, layout_of({filters, depth}, kAny),
          layout_of({filters}, dnnl_x), layout_of({from.n, filters}, dnnl_nc), attributes);
    };
    const Primitive &primitive = Primitive::get("mul", {long(rows), filters}, layer.activation, describe);
    const Result flat = {convert(in, layout(from, dnnl_nchw)).buffer, rows};
    const Result product = call_layer(primitive, layer, flat, layout_of({filters, depth}, dnnl_io));
    return {product.buffer, layout(step.shape, dnnl_nchw)};
  }

  Result add(const Step &step, Result in) {
    Result second = {};
    if (step.addend != kNoStep) {
      const Shape shape = plan_.steps[step.addend].shape;
      second = convert(results_[step.addend], shape.same_shape(step.shape) ? in.layout : layout(shape, dnnl_nchw));
    }
    const Layout addend = second.layout ? second.layout : layout(*step.with[0], dnnl_nchw);
    auto describe = [&](auto description, auto attributes) {
      return dnnl_binary_primitive_desc_create(description, engine(), dnnl_binary_add, in.layout, addend, in.layout,
                                               attributes);
    };
    const Primitive &sum = Primitive::get("add", {long(in.layout), long(addend)}, absorb_activation(), describe);
    return second.layout ? call(sum, in, {}, nullptr, second) : call(sum, in, {{DNNL_ARG_SRC_1, step.with[0]->host()}});
  }

  Result activate(const Step &step, Result in) {
    auto describe = [&](auto description, auto attributes) {
      return dnnl_eltwise_forward_primitive_desc_create(description, engine(), dnnl_forward_inference,
                                                        activation_of(step), in.layout, in.layout, 0, 0, attributes);
    };
    return call(Primitive::get(kKindNames[int(step.kind)], {long(in.layout)}, kNoActivation, describe), in);
  }

  Result softmax(Result in) {
    auto describe = [&](auto description, auto attributes) {
      const int channel_axis = 1;
      return dnnl_softmax_forward_primitive_desc_create(description, engine(), dnnl_forward_inference,
                                                        dnnl_softmax_accurate, in.layout, in.layout, channel_axis,
                                                        attributes);
    };
    return call(Primitive::get("softmax", {long(in.layout)}, kNoActivation, describe), in);
  }

  Result normalize(const Step &step, Result in) {
    auto describe = [&](auto description, auto attributes) {
      return dnnl_batch_normalization_forward_primitive_desc_create(
          description, engine(), dnnl_forward_inference, in.layout, in.layout, step.epsilon,
          dnnl_use_global_stats | dnnl_use_scale | dnnl_use_shift, attributes);
    };
    const std::vector<long> key = {long(in.layout), __builtin_bit_cast(int, step.epsilon)};
    return call(Primitive::get("batchnorm", key, kNoActivation, describe), in,
                {{DNNL_ARG_SCALE, step.with[0]->host()},
                 {DNNL_ARG_SHIFT, step.with[1]->host()},
                 {DNNL_ARG_MEAN, step.with[2]->host()},
                 {DNNL_ARG_VARIANCE, step.with[3]->host()}});
  }

  Result pool(const Step &step, Result in) {
    const Window w = step.window;
    const dnnl_dims_t kernel = {w.h, w.w}, strides = {w.stride_h, w.stride_w}, padding = {w.pad_h, w.pad_w};
    const dnnl_alg_kind_t algorithm = step.kind == Kind::pool_max ? dnnl_pooling_max : dnnl_pooling_avg_exclude_padding;
    auto describe = [&](auto description, auto attributes) {
      return dnnl_pooling_forward_primitive_desc_create(description, engine(), dnnl_forward_inference, algorithm,
                                                        in.layout, layout(step.shape, kAny), strides, kernel,
                                                        kNoDilation, padding, padding, attributes);
    };
    const std::vector<long> key = {long(in.layout), w.h, w.w, w.stride_h, w.stride_w, w.pad_h, w.pad_w};
    return call(Primitive::get(kKindNames[int(step.kind)], key, kNoActivation, describe), in);
  }

  Result translate(const Step &step) {
    if (step.given) return {schedule_.given(*step.given), layout(step.shape, dnnl_nchw)};
    const Result in = results_[step.source];
    switch (step.kind) {
      case Kind::conv:
      case Kind::group_conv: return convolve(step, in);
      case Kind::add: return add(step, in);
      case Kind::mul: return multiply(step, in);
      case Kind::relu:
      case Kind::tanh: return activate(step, in);
      case Kind::softmax: return softmax(in);
      case Kind::batchnorm: return normalize(step, in);
      case Kind::pool_max:
      case Kind::pool_mean: return pool(step, in);
    }
  }

  const Plan &plan_;
  Schedule schedule_;
  std::vector<Result> results_;
  const Step *last_;  // The last step that the primitive in hand does.
};

}  // namespace

// As in HPVM, this target approximates nothing, so a configuration has no effect on it.
void configure(const char *) {}
void begin_launch() {}
void end_launch() {}

void apply(const Operation &operation, Value &out) { defer(operation, {}, out); }
void fetch(Value &value) { Translator(Plan(value, kChunkBytes)).run(); }

}  // namespace hpvm::backend
