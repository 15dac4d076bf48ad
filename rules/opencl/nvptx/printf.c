// printf, through the driver's vprintf. OpenCL C could not make a constant pointer generic.

// Since then, LLVM lays a call's arguments out as vprintf reads them.
#if __clang_major__ >= 19

int vprintf(const char *format, __builtin_va_list arguments);

int printf(const __attribute__((address_space(4))) char *format, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  int count = vprintf((const char *)format, arguments);
  __builtin_va_end(arguments);
  return count < 0 ? -1 : 0;
}

#endif
