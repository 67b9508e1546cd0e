// A stable parallel radix sort that needs no second copy of the keys.
#pragma once

#include <functional>

#include "kernels/cpu/workers.hpp"
#include "kernels/memory.hpp"

namespace bulkmetrics::kernels {

constexpr i64 kFillSize = 2048;

/// Writes the keys of a range of at most `kFillSize` indices. It is called twice for each, which
/// is cheaper than storing them.
template <class Key>
using Fill = std::function<void(Range, Key*)>;

/// Sorts by bits [low_bit, high_bit) into `sorted`. No key has a higher bit set.
template <class Key>
void sort_keys(Workers& workers, Memory& memory, i64 size, int low_bit, int high_bit,
               const Fill<Key>& fill, Key* sorted);

}  // namespace bulkmetrics::kernels
