#include "signature.h"

#include <stdio.h>
#include <string.h>

#include "verdict.h"

// From LLVM's stable C API, which lli has loaded. A system LLVM may come without its headers.
extern "C" {
void* LLVMContextCreate();
int LLVMCreateMemoryBufferWithContentsOfFile(const char* path, void** buffer, char** message);
int LLVMGetBitcodeModuleInContext2(void* context, void* buffer, void** module);
void* LLVMGetNamedFunction(void* module, const char* name);
int LLVMIsDeclaration(void* function);
unsigned LLVMGetFunctionCallConv(void* function);
void* LLVMGlobalGetValueType(void* function);
char* LLVMPrintTypeToString(void* type);
}

namespace {

constexpr unsigned kSpirKernelConvention = 76;

void* find_definition(const char* module_path, const char* name) {
  void *buffer, *module;
  char* message;
  if (LLVMCreateMemoryBufferWithContentsOfFile(module_path, &buffer, &message) ||
      LLVMGetBitcodeModuleInContext2(LLVMContextCreate(), buffer, &module))
    fail("cannot read %s", module_path);
  void* function = LLVMGetNamedFunction(module, name);
  if (!function || LLVMIsDeclaration(function))
    fail("the module does not define `%s`. Check its spelling. It must not be static or private, and in C++ it "
         "must be extern \"C\".",
         name);
  return function;
}

}  // namespace

Signature check_signature(const char* module_path, const Function& function) {
  void* definition = find_definition(module_path, function.name);
  const char* type = LLVMPrintTypeToString(LLVMGlobalGetValueType(definition));
  bool returns_status = strncmp(type, "i32 (", 5) == 0;
  if (!returns_status && strncmp(type, "void (", 6) != 0)
    fail("`%s` has the type `%s`, but must return nothing or a 32-bit status", function.name, type);

  char* wanted;
  asprintf(&wanted, "(%s)", function.parameters);
  const char* parameters = strchr(type, '(');
  bool is_plain_main = strcmp(function.name, "main") == 0 && strcmp(parameters, "()") == 0;
  if (strcmp(parameters, wanted) != 0 && !is_plain_main)
    fail("`%s` takes %s, but its arguments and convention give it %s", function.name, parameters, wanted);
  return {returns_status, LLVMGetFunctionCallConv(definition) == kSpirKernelConvention};
}
