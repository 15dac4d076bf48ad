// How a test ends. The harness leaves its verdict in a file, so that code under test which calls
// exit(0) is not taken for a pass.
#pragma once

void record_verdict(const char* verdict);

// Prints why the test fails, and ends the process.
[[noreturn]] void fail(const char* format, ...) __attribute__((format(printf, 1, 2)));

// Prints a figure, and hands it to the test runner. `subject` may be null.
void report_metric(const char* subject, const char* name, long double value);
void report_text(const char* name, const char* value);
