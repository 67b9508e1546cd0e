// Poisson counts from random bits, through alias tables and in integers only.
#pragma once

#include <array>
#include <vector>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

/// How often a row counts 0 to 8 times, out of 65,536. Mean and variance are exactly 1.
constexpr std::array<u32, 9> kSingleFrequencies = {24109, 24109, 12056, 4018, 1005, 200, 33, 5, 1};
constexpr u32 kLargestSingle = kSingleFrequencies.size() - 1;
constexpr u32 kSingleColumns = 16;

/// An alias table with 2^b columns. The low b bits of a random word pick a column, whose entry
/// holds a threshold above its alias. Whichever of word and entry is smaller then has the outcome
/// in its low bits: the column if it is the word, the alias if it is the entry.
BM_INLINE u32 alias_outcome(u32 word, u32 entry, u32 mask) { return min(word, entry) & mask; }

/// Where one table lies in `PoissonTables::entries`.
struct AliasTable {
  u32 offset;
  u32 mask;
  u32 smallest;  // The count that outcome 0 stands for.
};

/// A mean is written in base 32. Each digit has its own table, and Poisson counts add.
constexpr int kDigitBits = 5;
constexpr int kDigits = 3;
constexpr int kDigitValues = 1 << kDigitBits;
/// What the digits leave over is a multiple of this mean, which has the last table.
constexpr i64 kLargestMean = i64{1} << (kDigitBits * kDigits);
constexpr int kLargestTable = kDigits * kDigitValues;

struct PoissonTables {
  std::vector<u32> entries;  // The 16-bit table for mean 1 comes first.
  /// The 32-bit tables. That for the mean `digit << 5 * place` is at 32 * place + digit.
  std::vector<AliasTable> tables;
};

/// Built on first use with basic IEEE operations only, so every machine gets the same tables.
const PoissonTables& poisson_tables();

}  // namespace bulkmetrics::kernels
