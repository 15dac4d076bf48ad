#pragma once

namespace hpvm {

// Says what is wrong, and ends the program.
[[noreturn]] [[gnu::format(printf, 1, 2)]] void fail(const char *format, ...);

}  // namespace hpvm
