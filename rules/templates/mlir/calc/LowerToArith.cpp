#include "calc/Dialect.h"
#include "calc/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/Support/Debug.h"

#define DEBUG_TYPE "calc-to-arith"

namespace calc {

#define GEN_PASS_DEF_LOWERTOARITH
#include "calc/Passes.h.inc"

namespace {

struct LowerToArith : impl::LowerToArithBase<LowerToArith> {
  void runOnOperation() override {
    mlir::IRRewriter rewriter(&getContext());
    getOperation()->walk([&](SquareOp square) {
      LLVM_DEBUG(llvm::dbgs() << "lowering " << square << "\n");
      rewriter.setInsertionPoint(square);
      rewriter.replaceOpWithNewOp<mlir::arith::MulIOp>(square, square.getValue(), square.getValue());
    });
  }
};

} // namespace
} // namespace calc
