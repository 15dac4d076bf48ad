// Turns a fatal signal into a failure that says what was running and which buffer it touched.
#pragma once

#include "buffer.h"

// Both must stay valid until the next call. `buffers` may be null.
void blame_crashes_on(const char* function, const std::vector<Buffer>* buffers);
