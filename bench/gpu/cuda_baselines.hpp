// What the hardware and CUB can do with the same scores, to set the back end's times against.
#pragma once

#include <cstdint>
#include <functional>

namespace bulkmetrics::bench {

/// Each returns a function that does the work once, on scores in device memory, and waits for it.
std::function<void()> bare_sort(const float* scores, std::int64_t rows);
std::function<void()> bare_copy(const float* scores, std::int64_t rows);

}  // namespace bulkmetrics::bench
