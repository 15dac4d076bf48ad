#include "verdict.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Allocates nothing, since a crash may have left the heap corrupt.
void record_verdict(const char* verdict) {
  int file = open(getenv("JIT_VERDICT"), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  dprintf(file, "%s\n", verdict);
  close(file);
}

void fail(const char* format, ...) {
  fflush(stdout);
  va_list arguments;
  va_start(arguments, format);
  fputs("FAILED: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  record_verdict("failed");
  _exit(1);
}

void report_metric(const char* subject, const char* name, long double value) {
  const char* prefix = subject ? subject : "";
  const char* dot = subject ? "." : "";
  fprintf(stderr, "%s%s%s = %.6Lg\n", prefix, dot, name, value);
  const char* path = getenv("TEST_METRICS_FILE");
  if (FILE* file = path ? fopen(path, "a") : nullptr) {
    fprintf(file, "%s%s%s\t%.6Lg\n", prefix, dot, name, value);
    fclose(file);
  }
}
