// Gives MLIR the name of a trait as GCC, which compiled the bindings, spells it.
//
// A trait is known by a variable that all libraries share or, where one hides that variable, by its C++ name.
// The bindings hide those of IsTerminator, IsIsolatedFromAbove and SymbolTable. With clang's spelling, an
// operation of the project's would silently lack these traits.

#define _GNU_SOURCE 1
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// FallbackTypeIDResolver::registerImplicitTypeID(StringRef). The linker's --wrap leads the project's calls here.
#define REGISTER(prefix) prefix##_ZN4mlir6detail22FallbackTypeIDResolver22registerImplicitTypeIDEN4llvm9StringRefE

void *REGISTER(__real_)(const char *name, size_t size);

__attribute__((visibility("hidden"))) void *REGISTER(__wrap_)(const char *name, size_t size) {
  static const char ending[] = "<Empty>";
  int stem = (int)size - (int)strlen(ending);
  if (stem <= 0 || memcmp(name + stem, ending, strlen(ending)) != 0)
    return REGISTER(__real_)(name, size);

  // MLIR keeps the text, so it is never freed.
  char *respelled;
  int length = asprintf(&respelled, "%.*s<mlir::TypeID::get<%.*s>()::Empty>", stem, name, stem, name);
  if (length < 0)
    abort();
  return REGISTER(__real_)(respelled, length);
}
