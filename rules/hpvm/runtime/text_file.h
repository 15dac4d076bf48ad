// Reads a text file as lines of words, for tuner configurations and accuracy tables.
#pragma once

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace hpvm {

// True if all of `text` is one finite number.
inline bool parse_number(const char *text, double &number) {
  char *end;
  number = strtod(text, &end);
  return end != text && !*end && __builtin_isfinite(number);
}

class TextFile {
 public:
  explicit TextFile(const char *path) : path_(path), file_(fopen(path, "rb")) {
    if (!file_) fail_to_read();
  }
  TextFile(const TextFile &) = delete;
  ~TextFile() {
    fclose(file_);
    free(buffer_);
  }

  // Moves to the next line that is neither blank nor a `#` comment. False at the end of the file.
  bool next_line() {
    for (ssize_t length; (length = getline(&buffer_, &capacity_, file_)) >= 0;) {
      line_++;
      if (strlen(buffer_) != size_t(length)) fail("this is not text");
      rest_ = buffer_ + (line_ == 1 && !strncmp(buffer_, "\xEF\xBB\xBF", 3) ? 3 : 0);
      if (has_word() && *rest_ != '#') return true;
    }
    if (ferror(file_)) fail_to_read();
    return false;
  }

  bool has_word() {
    rest_ += strspn(rest_, kBlanks);
    return *rest_;
  }

  // `what` names the word in the message if it is missing. The word lasts until the next line is read.
  const char *word(const char *what) {
    if (!has_word()) fail("expected %s", what);
    char *start = rest_;
    rest_ += strcspn(rest_, kBlanks);
    if (*rest_) *rest_++ = '\0';
    return start;
  }

  double number(const char *what) {
    const char *text = word(what);
    double value;
    if (!parse_number(text, value)) fail("expected %s, found '%.40s'", what, text);
    return value;
  }

  void end_line() {
    if (has_word()) fail("unexpected '%.40s'", word(""));
  }

  long line() const { return line_; }

  [[noreturn]] [[gnu::format(printf, 2, 3)]] void fail(const char *format, ...) const {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "error: %s:%ld: ", path_, line_ ? line_ : 1);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
  }

 private:
  static constexpr char kBlanks[] = " \t\r\n";

  [[noreturn]] void fail_to_read() const {
    fprintf(stderr, "error: cannot read %s: %s\n", path_, strerror(errno));
    exit(1);
  }

  const char *path_;
  FILE *file_;
  char *buffer_ = nullptr, *rest_ = nullptr;
  size_t capacity_ = 0;
  long line_ = 0;
};

}  // namespace hpvm
