#include "verdict.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// Allocates nothing, since a crash may have left the heap corrupt.
void record_verdict(const char* verdict) {
  const char* path = getenv("JIT_VERDICT");
  if (!path) return;
  int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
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

void report_text(const char* name, const char* value) {
  fprintf(stderr, "%s = %s\n", name, value);
  const char* path = getenv("TEST_METRICS_FILE");
  if (FILE* file = path ? fopen(path, "a") : nullptr) {
    fprintf(file, "%s\t%s\n", name, value);
    fclose(file);
  }
}

void report_metric(const char* subject, const char* name, long double value) {
  char *full_name, text[32];
  asprintf(&full_name, "%s%s%s", subject ? subject : "", subject ? "." : "", name);
  snprintf(text, sizeof text, "%.6Lg", value);
  report_text(full_name, text);
  free(full_name);
}
