#include "crash.h"

#include <signal.h>
#include <string.h>

#include "verdict.h"

namespace {

const char* running_function;
const std::vector<Buffer>* running_buffers;

constexpr struct {
  int number;
  const char* name;
} kFatalSignals[] = {{SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGILL, "SIGILL"},
                     {SIGFPE, "SIGFPE"},   {SIGABRT, "SIGABRT"}, {SIGTRAP, "SIGTRAP"}};

void explain_crash(int number, siginfo_t* info, void*) {
  const char* name = "";
  for (auto fatal : kFatalSignals)
    if (fatal.number == number) name = fatal.name;
  if (!running_function) fail("crashed with %s while compiling, initializing or finalizing the module", name);
  if (number != SIGSEGV) fail("`%s` crashed with %s (%s)", running_function, name, strsignal(number));
  const char* address = static_cast<const char*>(info->si_addr);
  if (running_buffers)
    for (const Buffer& buffer : *running_buffers)
      if (buffer.is_near(address))
        fail("`%s` crashed with %s at %s", running_function, name, buffer.describe(address));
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
}

}  // namespace

void blame_crashes_on(const char* function, const std::vector<Buffer>* buffers) {
  running_function = function;
  running_buffers = buffers;
}
