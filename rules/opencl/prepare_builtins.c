// usage: prepare-builtins INPUT OUTPUT
// Gives linkonce_odr linkage to every function, variable and alias that a module defines and exports.

#include <stdio.h>

// The part of LLVM's stable C API that is needed. An installed LLVM often comes without its headers.
typedef struct Opaque *Ref;
enum Linkage { EXTERNAL = 0, LINK_ONCE_ODR = 3 };
int LLVMCreateMemoryBufferWithContentsOfFile(const char *path, Ref *buffer, char **message);
Ref LLVMContextCreate(void);
int LLVMParseBitcodeInContext2(Ref context, Ref buffer, Ref *module);
int LLVMWriteBitcodeToFile(Ref module, const char *path);
Ref LLVMGetFirstFunction(Ref module), LLVMGetNextFunction(Ref function);
Ref LLVMGetFirstGlobal(Ref module), LLVMGetNextGlobal(Ref variable);
Ref LLVMGetFirstGlobalAlias(Ref module), LLVMGetNextGlobalAlias(Ref alias);
int LLVMIsDeclaration(Ref value);
enum Linkage LLVMGetLinkage(Ref value);
void LLVMSetLinkage(Ref value, enum Linkage linkage);

static void make_discardable(Ref first, Ref (*next)(Ref)) {
    for (Ref value = first; value; value = next(value))
        if (!LLVMIsDeclaration(value) && LLVMGetLinkage(value) == EXTERNAL)
            LLVMSetLinkage(value, LINK_ONCE_ODR);
}

static int fail(const char *subject, const char *reason) {
    fprintf(stderr, "prepare-builtins: %s: %s\n", subject, reason);
    return 1;
}

int main(int argc, char **argv) {
    Ref buffer, module;
    char *message;
    if (argc != 3)
        return fail("usage", "prepare-builtins INPUT OUTPUT");
    if (LLVMCreateMemoryBufferWithContentsOfFile(argv[1], &buffer, &message))
        return fail(argv[1], message);
    if (LLVMParseBitcodeInContext2(LLVMContextCreate(), buffer, &module))
        return fail(argv[1], "not bitcode");
    make_discardable(LLVMGetFirstFunction(module), LLVMGetNextFunction);
    make_discardable(LLVMGetFirstGlobal(module), LLVMGetNextGlobal);
    make_discardable(LLVMGetFirstGlobalAlias(module), LLVMGetNextGlobalAlias);
    return LLVMWriteBitcodeToFile(module, argv[2]) ? fail(argv[2], "cannot be written") : 0;
}
