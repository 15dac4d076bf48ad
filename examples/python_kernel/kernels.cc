#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "softmax.h"

namespace nb = nanobind;

using Matrix = nb::ndarray<float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

NB_MODULE(kernels, m) {
  m.def(
      "softmax_rows",
      [](Matrix matrix) {
        for (std::size_t row = 0; row < matrix.shape(0); ++row) softmax(&matrix(row, 0), matrix.shape(1));
      },
      // A converted copy would be changed in place of the caller's array.
      nb::arg("matrix").noconvert());
}
