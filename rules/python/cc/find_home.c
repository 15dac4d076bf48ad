// Tells an embedded Python where its interpreter is, from which it finds its standard library.
// Untold, it would search PATH and take the system's. PYTHONHOME and the program's own PyConfig still win.

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <dlfcn.h>
#include <limits.h>
#include <locale.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

// All are in the stable ABI, though Python.h deprecates the last.
wchar_t *Py_DecodeLocale(const char *text, size_t *size);
const char *Py_GetCopyright(void);
int Py_IsInitialized(void);
void Py_SetProgramName(const wchar_t *name);

// Python will encode the name in the user's locale, which the program has not set yet.
static wchar_t *decoded(const char *path) {
  locale_t users = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
  locale_t before = uselocale(users);
  wchar_t *wide = Py_DecodeLocale(path, NULL);
  uselocale(before);
  if (users) freelocale(users);
  return wide;
}

// It runs ahead of the program's own constructors, which may start Python.
__attribute__((constructor(101))) static void find_home(void) {
  static const char interpreter[] = "/../bin/python3";
  // Python asks that it last as long as the program.
  static wchar_t *volatile name;
  char path[PATH_MAX + sizeof interpreter];
  char real[PATH_MAX];
  Dl_info library;

  // A function's address may be that of a stub in the program, but this text is in libpython.
  if (Py_IsInitialized() || !dladdr(Py_GetCopyright(), &library) || !realpath(library.dli_fname, path)) return;
  memcpy(strrchr(path, '/'), interpreter, sizeof interpreter);
  if (realpath(path, real) && (name = decoded(real))) Py_SetProgramName(name);
}
