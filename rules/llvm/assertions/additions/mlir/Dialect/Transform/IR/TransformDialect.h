// The header calls these checks, which an MLIR without assertions lacks.
#include_next "mlir/Dialect/Transform/IR/TransformDialect.h"

#if !defined(NDEBUG) && !defined(PYBUILD_TRANSFORM_CHECKS)
#define PYBUILD_TRANSFORM_CHECKS

namespace mlir::transform::detail {
inline void checkImplementsTransformOpInterface(StringRef, MLIRContext *) {}
inline void checkImplementsTransformHandleTypeInterface(TypeID, MLIRContext *) {}
} // namespace mlir::transform::detail
#endif
