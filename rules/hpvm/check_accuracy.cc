// Holds a benchmark's `final_accuracy` against the expected value, and reports both.
//
//   check_accuracy FILE TOLERANCE value PERCENTAGE
//   check_accuracy FILE TOLERANCE table TABLE NETWORK
#include <math.h>
#include <unistd.h>

#include "runtime/text_file.h"

namespace {

[[noreturn]] [[gnu::format(printf, 1, 2)]] void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("error: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  exit(1);
}

double number(const char *text, const char *what) {
  double value;
  if (!hpvm::parse_number(text, value)) fail("the %s '%s' is not a number", what, text);
  return value;
}

double read_obtained(const char *path) {
  if (access(path, F_OK)) fail("the program did not write %s", path);
  hpvm::TextFile file(path);
  if (!file.next_line()) file.fail("expected a percentage");
  const double percentage = file.number("a percentage");
  file.end_line();
  if (file.next_line()) file.fail("expected nothing after the percentage");
  return percentage;
}

double look_up(const char *table, const char *network) {
  hpvm::TextFile file(table);
  double expected = NAN;
  while (file.next_line()) {
    const bool wanted = !strcmp(file.word("a network"), network);
    const double percentage = file.number("a percentage");
    file.end_line();
    if (wanted && !isnan(expected)) file.fail("%s is listed twice", network);
    if (wanted) expected = percentage;
  }
  if (isnan(expected)) fail("%s has no line for %s", table, network);
  return expected;
}

void report(double obtained, double expected) {
  printf("accuracy %g, expected %g\n", obtained, expected);
  fflush(stdout);
  const char *path = getenv("TEST_METRICS_FILE");
  if (!path) return;
  FILE *metrics = fopen(path, "a");
  if (!metrics || fprintf(metrics, "accuracy\t%g\nexpected\t%g\n", obtained, expected) < 0 || fclose(metrics))
    fail("cannot write %s: %s", path, strerror(errno));
}

}  // namespace

int main(int argc, char **argv) {
  const bool direct = argc == 5 && !strcmp(argv[3], "value");
  if (!direct && !(argc == 6 && !strcmp(argv[3], "table")))
    fail("usage: check_accuracy FILE TOLERANCE (value PERCENTAGE | table TABLE NETWORK)");
  const double tolerance = number(argv[2], "tolerance");
  const double expected = direct ? number(argv[4], "accuracy") : look_up(argv[4], argv[5]);
  const double obtained = read_obtained(argv[1]);
  report(obtained, expected);
  // Compared in millionths, the file's precision, so that binary rounding never decides a case on the limit.
  const double difference = fabs(obtained - expected);
  if (round(difference * 1e6) >= round(tolerance * 1e6))
    fail("the accuracy is %g %s than expected; the difference must be under %g", difference,
         obtained > expected ? "higher" : "lower", tolerance);
}
