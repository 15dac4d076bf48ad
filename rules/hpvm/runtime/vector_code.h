// The kernels, for vectors of any width. Each kernels_*.cc includes this once, under its own instruction set.
// It must include nothing: an inline function from another header could be compiled here and run anywhere.
//
// The includer defines `kLanes`, and the tile of sums that fits its registers: `kTileRows` by `kTileVectors`.

namespace hpvm {
namespace {

typedef float Vector __attribute__((ext_vector_type(kLanes)));
typedef unsigned Bits __attribute__((ext_vector_type(kLanes)));

#define INLINE [[gnu::always_inline]] inline

INLINE Bits bits(Vector x) { return __builtin_bit_cast(Bits, x); }
INLINE Vector number(Bits x) { return __builtin_bit_cast(Vector, x); }
INLINE Vector with_sign(Vector magnitude, Vector of) { return number(bits(magnitude) | (bits(of) & 0x80000000)); }

// All of a vector, or at the end of a row its first lanes. Both go through the same arithmetic.
struct Whole {
  INLINE Vector load(const float *from) const {
    Vector x;
    __builtin_memcpy(&x, from, sizeof x);
    return x;
  }
  INLINE void store(float *to, Vector x) const { __builtin_memcpy(to, &x, sizeof x); }
};

struct Part {
  [[gnu::noinline]] Vector load(const float *from) const {
    Vector x = 0;
    __builtin_memcpy(&x, from, lanes * sizeof(float));
    return x;
  }
  [[gnu::noinline]] void store(float *to, Vector x) const { __builtin_memcpy(to, &x, lanes * sizeof(float)); }

  long lanes;
};

template <class Visit> INLINE void along(long count, Visit visit) {
  long i = 0;
#pragma nounroll
  for (; i + kLanes <= count; i += kLanes) visit(i, Whole());
  if (i < count) visit(i, Part{count - i});
}

// Sums `kTileRows` positions by `Vectors` vectors of filters, all in registers. Each sum goes through its taps in
// order, so it is the same in any tile.
template <int Vectors>
INLINE void multiply_tile(const Product &product, long first, const float *in, const float *weights, float *out,
                          long filters) {
  // The last tile may repeat a position.
  const long last = product.position_count - 1;
  auto position = [&](long row) { return product.positions[first + row < last ? first + row : last]; };
  const float *patches[kTileRows];
#pragma unroll
  for (int row = 0; row < kTileRows; row++) patches[row] = in + position(row).patch;

  Vector sums[kTileRows][Vectors] = {};
#pragma nounroll
  for (const int *tap = product.taps, *end = tap + product.depth; tap < end; tap++, weights += Vectors * kLanes) {
#pragma unroll
    for (int row = 0; row < kTileRows; row++)
#pragma unroll
      for (int v = 0; v < Vectors; v++) sums[row][v] += Whole().load(weights + v * kLanes) * patches[row][*tap];
  }

  auto store = [&](auto last_vector) __attribute__((always_inline)) {
#pragma unroll
    for (int row = 0; row < kTileRows; row++) {
      float *result = out + position(row).result;
#pragma unroll
      for (int v = 0; v < Vectors - 1; v++) Whole().store(result + v * kLanes, sums[row][v]);
      last_vector.store(result + (Vectors - 1) * kLanes, sums[row][Vectors - 1]);
    }
  };
  if (filters >= Vectors * kLanes) store(Whole());
  else store(Part{filters % kLanes});
}

// `filters` counts those from this panel on.
template <int Vectors>
void multiply_panel(const Product &product, const float *in, const float *weights, float *out, long filters) {
  if constexpr (Vectors > 1)
    if (filters <= (Vectors - 1) * kLanes) return multiply_panel<Vectors - 1>(product, in, weights, out, filters);
  const Product copy = product;  // Which no store can change.
  for (long first = 0; first < copy.position_count; first += kTileRows)
    multiply_tile<Vectors>(copy, first, in, weights, out, filters);
}

constexpr long kPanel = kTileVectors * kLanes;

void multiply(const Product &product, const float *in, float *out) {
  // Every panel reads all the patches, so take as many at a time as stay in the cache.
  constexpr long kBlock = 48 * kTileRows;
  Product block = product;
  for (long left = product.position_count; left > 0; left -= kBlock, block.positions += kBlock) {
    block.position_count = left < kBlock ? left : kBlock;
    for (long f = 0; f < product.filters; f += kPanel)
      multiply_panel<kTileVectors>(block, in, product.weights + f * product.depth, out + f, product.filters - f);
  }
}

void multiply_depthwise(const Product &given, const float *in, float *out) {
  constexpr int kRows = 4;
  const Product product = given;
  const long last = product.position_count - 1, width = (product.filters + kLanes - 1) / kLanes * kLanes;
  for (long first = 0; first <= last; first += kRows) {
    Product::Position positions[kRows];
    for (int row = 0; row < kRows; row++) positions[row] = product.positions[first + row < last ? first + row : last];
    along(product.filters, [&](long c, auto lanes) {
      Vector sums[kRows] = {};
#pragma nounroll
      for (long k = 0; k < product.depth; k++) {
        const Vector weight = Whole().load(product.weights + k * width + c);
#pragma unroll
        for (int row = 0; row < kRows; row++)
          sums[row] += weight * lanes.load(in + positions[row].patch + product.taps[k] + c);
      }
#pragma unroll
      for (int row = 0; row < kRows; row++) lanes.store(out + positions[row].result + c, sums[row]);
    });
  }
}

// Padding counts towards neither a maximum nor a mean.
template <bool Mean> void pool(const Pooling &given, const float *in, float *out) {
  const Pooling p = given;
  for (long image = 0; image < p.images; image++, in += p.in_h * p.in_w * p.channels)
    for (long y = 0, top = -p.pad_h; y < p.out_h; y++, top += p.stride_h) {
      const long first_row = top < 0 ? 0 : top, rows = (top + p.h < p.in_h ? top + p.h : p.in_h) - first_row;
      for (long x = 0, left = -p.pad_w; x < p.out_w; x++, left += p.stride_w, out += p.channels) {
        const long first = left < 0 ? 0 : left, columns = (left + p.w < p.in_w ? left + p.w : p.in_w) - first;
        const float *corner = in + (first_row * p.in_w + first) * p.channels;
        along(p.channels, [&](long c, auto lanes) {
          Vector result = Mean ? 0 : -__builtin_inff();
          auto take = [&](long row, long column) {
            const Vector value = lanes.load(corner + (row * p.in_w + column) * p.channels + c);
            // A NaN wins, so that it reaches the scores.
            result = Mean ? result + value : number(bits(value > result ? value : result) | Bits(value != value));
          };
          if (rows == 2 && columns == 2) {
            take(0, 0), take(0, 1), take(1, 0), take(1, 1);
          } else {
#pragma nounroll
            for (long row = 0; row < rows; row++)
#pragma nounroll
              for (long column = 0; column < columns; column++) take(row, column);
          }
          lanes.store(out + c, Mean ? result / float(rows * columns) : result);
        });
      }
    }
}

void add(const float *in, const float *addend, float *out, long rows, long length) {
  for (; rows--; in += length, out += length)
    along(length, [&](long i, auto lanes) { lanes.store(out + i, lanes.load(in + i) + lanes.load(addend + i)); });
}

void normalize(const float *in, const float *mean, const float *scale, const float *shift, float *out, long rows,
               long length) {
  for (; rows--; in += length, out += length)
    along(length, [&](long i, auto lanes) {
      lanes.store(out + i, (lanes.load(in + i) - lanes.load(mean + i)) * lanes.load(scale + i) + lanes.load(shift + i));
    });
}

void mean_of_two(const float *in, const float *other, float *out, long count) {
  along(count, [&](long i, auto lanes) { lanes.store(out + i, (lanes.load(in + i) + lanes.load(other + i)) / 2); });
}

template <Vector Function(Vector)> void map(const float *in, float *out, long count) {
  along(count, [&](long i, auto lanes) { lanes.store(out + i, Function(lanes.load(in + i))); });
}

INLINE Vector relu(Vector x) { return x < 0 ? Vector(0) : x; }

// tanh |x| is m / (m + 2) for m = e^2|x| - 1. With 2|x| = k ln 2 + r, that is 2^k (e^r - 1) + (2^k - 1), which
// loses nothing near 0. Taylor's series gives e^r - 1.
INLINE Vector tanh(Vector x) {
  const Vector magnitude = __builtin_elementwise_abs(x);
  // From 10 on, the nearest float is 1. A NaN stays.
  const Vector twice = 2 * (magnitude > 10 ? Vector(10) : magnitude);
  // Adding this rounds to an integer, and leaves it in the lowest bits.
  constexpr float kRounder = 0x1.8p23f;
  const Vector shifted = twice * 1.44269504f + kRounder, k = shifted - kRounder;
  // ln 2 in two parts, of which the first has few enough bits for its product to be exact.
  const Vector r = twice - k * 0x1.62e4p-1f - k * 0x1.7f7d1cp-20f;
  const Vector series = ((((r * (1.f / 5040) + 1.f / 720) * r + 1.f / 120) * r + 1.f / 24) * r + 1.f / 6) * r + .5f;
  const Vector power = number((bits(shifted) + 127) << 23);
  const Vector m = power * (series * (r * r) + r) + (power - 1);
  return with_sign(m / (m + 2), x);
}

// The nearest half-precision value. Adding 2^13 times the leading bit pushes the 13 bits that a half
// lacks out of the float, rounding to even; below 2^-14, halves have a fixed step.
INLINE Vector to_half(Vector x) {
  const Vector magnitude = __builtin_elementwise_abs(x), leading = number(bits(x) & 0x7f800000);
  const Vector shifter = (leading < 0x1p-14f ? Vector(0x1p-14f) : leading) * 0x1p13f;
  return with_sign(magnitude >= 65520 ? Vector(__builtin_inff()) : magnitude + shifter - shifter, x);
}

constexpr Kernels make_kernels() {
  return {kLanes, kPanel,    multiply,    multiply_depthwise, pool<false>, pool<true>,
          add,    normalize, mean_of_two, map<relu>,          map<tanh>,   map<to_half>};
}

}  // namespace
}  // namespace hpvm
