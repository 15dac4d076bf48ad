#include "crash.h"

#include <signal.h>
#include <string.h>

#include "verdict.h"

// Only a sanitized program has these.
#pragma GCC visibility push(default)
extern "C" {
__attribute__((weak)) void* __asan_get_report_address();
__attribute__((weak)) void __lsan_disable();
__attribute__((weak)) void __lsan_enable();
__attribute__((weak)) void __sanitizer_print_stack_trace();
__attribute__((weak)) void __sanitizer_set_death_callback(void (*)());
}
#pragma GCC visibility pop

namespace {

const char* running_function;
const std::vector<Buffer>* running_buffers;

constexpr struct {
  int number;
  const char* name;
} kFatalSignals[] = {{SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGILL, "SIGILL"},
                     {SIGFPE, "SIGFPE"},   {SIGABRT, "SIGABRT"}, {SIGTRAP, "SIGTRAP"}};

const char* place_in_buffers(const char* address) {
  if (running_buffers)
    for (const Buffer& buffer : *running_buffers)
      if (buffer.is_near(address)) return buffer.describe(address);
  return nullptr;
}

void explain_sanitizer_report() {
  void* address = __asan_get_report_address ? __asan_get_report_address() : nullptr;
  if (const char* place = place_in_buffers(static_cast<const char*>(address)))
    fail("`%s` touched %s", running_function, place);
  fail("a sanitizer found an error");
}

void explain_crash(int number, siginfo_t* info, void*) {
  if (__sanitizer_print_stack_trace) __sanitizer_print_stack_trace();
  const char* name = "";
  for (auto fatal : kFatalSignals)
    if (fatal.number == number) name = fatal.name;
  if (!running_function) fail("crashed with %s while compiling, initializing or finalizing the module", name);
  if (number != SIGSEGV) fail("`%s` crashed with %s (%s)", running_function, name, strsignal(number));
  const char* address = static_cast<const char*>(info->si_addr);
  if (const char* place = place_in_buffers(address))
    fail("`%s` crashed with %s at %s", running_function, name, place);
  fail("`%s` crashed with %s at address %#zx", running_function, name, size_t(address));
}

// Runs when lli loads the harness, and so replaces LLVM's handlers, which ask for a bug report.
__attribute__((constructor)) void catch_fatal_signals() {
  // A stack of its own lets the handler run after an overflow.
  static char memory[1 << 16];
  stack_t stack{};
  stack.ss_sp = memory;
  stack.ss_size = sizeof memory;
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_sigaction = explain_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (auto fatal : kFatalSignals) sigaction(fatal.number, &action, nullptr);
  if (__sanitizer_set_death_callback) __sanitizer_set_death_callback(explain_sanitizer_report);
  if (__lsan_disable) __lsan_disable();
}

}  // namespace

void blame_crashes_on(const char* function, const std::vector<Buffer>* buffers) {
  // The harness frees nothing, so only what the module allocates can be a leak.
  if (__lsan_enable) function ? __lsan_enable() : __lsan_disable();
  running_function = function;
  running_buffers = buffers;
}
