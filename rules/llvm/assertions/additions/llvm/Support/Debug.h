// Adds --debug and --debug-only, which an LLVM without assertions lacks, to a program that has LLVM_DEBUG.
#include_next "llvm/Support/Debug.h"

#if !defined(NDEBUG) && !defined(PYBUILD_DEBUG_OPTIONS)
#define PYBUILD_DEBUG_OPTIONS

#include "llvm/Support/CommandLine.h"

namespace pybuild {

inline void addDebugTypes(const std::string &list) {
  static std::vector<std::string> types;
  llvm::SmallVector<llvm::StringRef> added;
  llvm::StringRef(list).split(added, ',', -1, /*KeepEmpty=*/false);
  for (llvm::StringRef type : added)
    types.push_back(type.str());

  std::vector<const char *> names;
  for (const std::string &type : types)
    names.push_back(type.c_str());
  llvm::setCurrentDebugTypes(names.data(), names.size());
  llvm::DebugFlag |= !names.empty();
}

inline bool addDebugOptions() {
  namespace cl = llvm::cl;
  // Another plugin or library may have added them.
  if (cl::getRegisteredOptions().count("debug-only"))
    return false;
  static cl::opt<bool> all("debug", cl::Hidden, cl::desc("Show what LLVM_DEBUG prints"));
  static cl::opt<std::string> only("debug-only", cl::Hidden, cl::value_desc("types"),
                                   cl::desc("Show what LLVM_DEBUG prints for these values of DEBUG_TYPE"));
  all.setCallback([](const bool &isOn) { llvm::DebugFlag = isOn; });
  only.setCallback(addDebugTypes);
  return true;
}

inline const bool hasDebugOptions = addDebugOptions();

} // namespace pybuild
#endif
