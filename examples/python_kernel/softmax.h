#pragma once

#include <cstddef>

// Replaces the `count` values by their softmax.
void softmax(float* values, std::size_t count);
