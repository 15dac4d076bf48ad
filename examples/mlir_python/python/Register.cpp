#include "calc/Dialect.h"

#include "mlir/Bindings/Python/PybindAdaptors.h"
#include "mlir/CAPI/IR.h"

// The bindings look for a module of this name as they start, so every Context has the dialect.
PYBIND11_MODULE(_site_initialize_0, m) {
  m.def("register_dialects", [](MlirDialectRegistry registry) { unwrap(registry)->insert<calc::CalcDialect>(); });
}
