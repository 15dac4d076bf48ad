// The header calls this check, which an LLVM without assertions lacks.
#include_next "llvm/IR/BasicBlock.h"

#if !defined(NDEBUG) && !defined(PYBUILD_BASIC_BLOCK_CHECKS)
#define PYBUILD_BASIC_BLOCK_CHECKS

inline void llvm::BasicBlock::validateInstrOrdering() const {}
#endif
