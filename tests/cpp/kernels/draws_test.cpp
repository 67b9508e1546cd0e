// The random counts: their distribution, their independence, and that all sources agree.
#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "kernels/cpu/source.hpp"
#include "support/counts.hpp"

namespace bulkmetrics::test {
namespace {

using kernels::i64;

/// How many standard deviations a chi-square statistic lies above its mean. Rare outcomes are
/// pooled.
template <class Probability>
double chi_square_excess(const std::map<i64, double>& seen, double draws,
                         const Probability& probability) {
  double statistic = 0;
  double freedom = 0;
  double rare_seen = draws;
  double rare_expected = draws;
  for (i64 count = seen.begin()->first; count <= seen.rbegin()->first; ++count) {
    const double expected = draws * probability(count);
    if (expected < 10) continue;
    const double observed = seen.contains(count) ? seen.at(count) : 0;
    statistic += (observed - expected) * (observed - expected) / expected;
    rare_seen -= observed;
    rare_expected -= expected;
    ++freedom;
  }
  statistic +=
      (rare_seen - rare_expected) * (rare_seen - rare_expected) / std::max(rare_expected, 1.0);
  return (statistic - freedom) / std::sqrt(2 * freedom);
}

std::map<i64, double> tally(i64 size, i64 draws) {
  std::map<i64, double> seen;
  for (i64 draw = 0; draw < draws; ++draw) ++seen[poisson_count(5, draw / 200, draw % 200, size)];
  return seen;
}

TEST(Draws, PhiloxGivesThePublishedAnswers) {
  using Words = std::array<std::uint32_t, 4>;
  EXPECT_EQ(kernels::philox(0, 0, 0, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(kernels::philox(0x299f31d0a4093822, 0x13198a2e243f6a88, 0x85a308d3, 0x03707344),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Draws, TheSingleTableHasExactlyItsFrequencies) {
  std::array<std::uint32_t, 9> seen{};
  for (std::uint32_t word = 0; word < 65536; ++word) {
    ++seen.at(kernels::alias_outcome(word, kernels::poisson_tables().entries[word % 16], 15));
  }
  EXPECT_EQ(seen, kernels::kSingleFrequencies);
}

TEST(Draws, SingleCountsFollowTheirTable) {
  const auto probability = [](i64 count) {
    return kernels::kSingleFrequencies.at(count) / 65536.0;
  };
  EXPECT_LT(chi_square_excess(tally(1, 1000000), 1e6, probability), 4);
}

TEST(Draws, CollapsedCountsArePoisson) {
  for (const i64 size : {2, 3, 17, 31, 32, 33, 1000, 1057, 32768, 70001, 3000000}) {
    const auto mean = static_cast<double>(size);
    const auto probability = [&](i64 count) {
      const auto k = static_cast<double>(count);
      return std::exp(k * std::log(mean) - mean - std::lgamma(k + 1));
    };
    const std::map<i64, double> seen = tally(size, 60000);
    double sum = 0;
    double squares = 0;
    for (const auto& [count, times] : seen) {
      sum += times * static_cast<double>(count - size);
      squares += times * static_cast<double>((count - size) * (count - size));
    }
    EXPECT_NEAR(sum / std::sqrt(60000 * mean), 0, 4) << size;
    EXPECT_NEAR(squares / 60000 / mean, 1, 0.03) << size;
    if (size < 1 << 20) {  // Larger counts are stretched, which skips some values.
      EXPECT_LT(chi_square_excess(seen, 60000, probability), 4) << size;
    }
  }
}

TEST(Draws, CountsAreUncorrelatedAcrossRowsResamplesAndSeeds) {
  struct Step {
    std::uint64_t seed;
    std::uint64_t key;
    i64 resample;
  };
  constexpr std::uint64_t kHighWord = std::uint64_t{1} << 32;
  constexpr i64 kPairs = 100000;
  for (const Step step : {Step{0, 1, 0},
                          {0, kHighWord, 0},
                          {0, 0, 1},
                          {0, 0, 2},
                          {0, 0, 8},
                          {1, 0, 0},
                          {kHighWord, 0, 0},
                          {1, 0, -1}}) {
    for (const i64 size : {1, 5}) {
      double products = 0;
      for (i64 pair = 0; pair < kPairs; ++pair) {
        const i64 resample = 1 + pair % 100;
        products += static_cast<double>(
            (poisson_count(7, pair / 100, resample, size) - size) *
            (poisson_count(7 + step.seed, pair / 100 + step.key, resample + step.resample, size) -
             size));
      }
      EXPECT_NEAR(products / static_cast<double>(size) / std::sqrt(kPairs), 0, 4);
    }
  }
}

TEST(Draws, EveryInstructionSetDrawsTheScalarCounts) {
  const kernels::PoissonTables& tables = kernels::poisson_tables();
  constexpr std::uint64_t kSeed = 0x123456789abcdef;
  const kernels::Draw draw{
      .seed = kSeed, .entries = tables.entries.data(), .tables = tables.tables.data()};
  for (const kernels::Isa isa :
       {kernels::Isa::Baseline, kernels::Isa::Avx2, kernels::Isa::Avx512}) {
    if (isa > kernels::detect_isa()) continue;
    const kernels::PoissonDraws<kernels::SimdSource> draws{
        {kernels::source_functions(isa), draw.entries}, draw, 256};
    for (const i64 size : {1, 2, 7, 20, 31, 64, 500, 40000, 5000000}) {
      const std::uint64_t key = 0xfedcba987654321 + size;
      std::array<std::int32_t, kernels::kSourceLanes> counts{};
      const i64 base = draws({key, size}, counts.data());
      for (i64 lane = 0; lane < kernels::kSourceLanes; ++lane) {
        ASSERT_EQ(base + counts.at(lane), poisson_count(kSeed, key, 256 + lane, size));
      }
    }
  }
}

}  // namespace
}  // namespace bulkmetrics::test
