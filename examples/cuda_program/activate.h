#pragma once

#include <vector>

// Replaces each value by its softsign, on the GPU. Returns what went wrong, or null.
const char* activate(std::vector<float>& values);
