#include "kernels/common/poisson.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <deque>
#include <numeric>

namespace bulkmetrics::kernels {
namespace {

/// Appends Walker's table for `frequencies`, which are a power of two in number and sum to
/// 2^word_bits. Every outcome keeps its frequency exactly.
void append_alias_table(std::vector<u64> frequencies, int word_bits, std::vector<u32>& entries) {
  const auto columns = static_cast<u32>(frequencies.size());
  const int column_bits = std::countr_zero(columns);
  const u64 capacity = u64{1} << (word_bits - column_bits);
  const std::size_t offset = entries.size();
  std::vector<u32> under;
  std::vector<u32> over;
  for (u32 column = 0; column < columns; ++column) {
    entries.push_back(column);  // A full column is its own alias.
    (frequencies[column] < capacity ? under : over).push_back(column);
  }
  while (!under.empty()) {
    const u32 column = under.back();
    const u32 alias = over.back();
    under.pop_back();
    // A word that equals the threshold falls to the lower of column and alias. Only the padding at
    // the end has empty columns, so the threshold never drops below 0.
    const u64 threshold = frequencies[column] - (column < alias ? 1 : 0);
    entries[offset + column] = static_cast<u32>(threshold << column_bits) | alias;
    frequencies[alias] -= capacity - frequencies[column];
    if (frequencies[alias] < capacity) {
      over.pop_back();
      under.push_back(alias);
    }
  }
}

/// Appends the table for Poisson(mean), with probabilities rounded to multiples of 2^-32.
AliasTable append_poisson_table(i64 mean, std::vector<u32>& entries) {
  constexpr double kNegligible = 1e-13;
  constexpr u64 kTotal = u64{1} << 32;
  const auto rate = static_cast<double>(mean);

  // Masses relative to the mode, by the ratio of neighbours.
  std::deque<double> masses = {1.0};
  i64 smallest = mean;
  for (; smallest > 0 && masses.front() > kNegligible; --smallest) {
    masses.push_front(masses.front() * static_cast<double>(smallest) / rate);
  }
  for (i64 count = mean + 1; masses.back() > kNegligible; ++count) {
    masses.push_back(masses.back() * rate / static_cast<double>(count));
  }

  const double scale = kTotal / std::accumulate(masses.begin(), masses.end(), 0.0);
  std::vector<u64> frequencies;
  for (const double mass : masses) {
    const auto frequency = static_cast<u64>(std::llround(mass * scale));
    if (frequency > 0) frequencies.push_back(frequency);
    if (frequencies.empty()) ++smallest;
  }
  frequencies[mean - smallest] +=
      kTotal - std::accumulate(frequencies.begin(), frequencies.end(), u64{0});
  frequencies.resize(std::bit_ceil(std::max<std::size_t>(frequencies.size(), 32)));

  const AliasTable table{static_cast<u32>(entries.size()), static_cast<u32>(frequencies.size() - 1),
                         static_cast<u32>(smallest)};
  append_alias_table(std::move(frequencies), 32, entries);
  return table;
}

PoissonTables build_tables() {
  PoissonTables built;
  std::vector<u64> single(kSingleFrequencies.begin(), kSingleFrequencies.end());
  single.resize(kSingleColumns);
  append_alias_table(single, 16, built.entries);
  built.entries.resize(32);  // Keeps every later table on a cache line of the GPU.

  built.tables.resize(kLargestTable + 1);
  for (int place = 0; place < kDigits; ++place) {
    for (i64 digit = 1; digit < kDigitValues; ++digit) {
      built.tables[i64{place} * kDigitValues + digit] =
          append_poisson_table(digit << (kDigitBits * place), built.entries);
    }
  }
  built.tables[kLargestTable] = append_poisson_table(kLargestMean, built.entries);
  return built;
}

}  // namespace

const PoissonTables& poisson_tables() {
  static const PoissonTables tables = build_tables();
  return tables;
}

}  // namespace bulkmetrics::kernels
