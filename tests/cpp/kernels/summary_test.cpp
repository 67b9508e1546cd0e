// The stage that turns resampled values into standard errors and limits.
#include <random>

#include "support/backends.hpp"
#include "support/naive_resamples.hpp"

namespace bulkmetrics::test {
namespace {

using kernels::Array;
using kernels::i64;
using kernels::kInfinity;
using kernels::kNaN;
using kernels::ResampleSummary;
using kernels::WantedSummary;

BM_ON_BOTH_BACKENDS(Summaries);

ResampleSummary summary_of(kernels::Backend& backend, const std::vector<double>& values,
                           WantedSummary wanted, const std::vector<double>& left_out = {}) {
  const Array<double> bootstrap(backend.memory(), values);
  const Array<double> jackknife(backend.memory(), left_out);
  return backend.summarise({{wanted},
                            bootstrap.data(),
                            bootstrap.size(),
                            left_out.empty() ? nullptr : jackknife.data(),
                            0.9})[0];
}

/// Skewed values on both sides of 0, a tenth of them undefined. A coarse `grid` makes ties.
std::vector<double> skewed(i64 size, double grid, std::mt19937& random) {
  std::vector<double> values(size);
  for (i64 place = 0; place < size; ++place) {
    const double value = std::exponential_distribution()(random) - 1;
    values[place] = place % 10 == 9 ? kNaN : std::round(value / grid) * grid;
  }
  return values;
}

TEST_P(Summaries, AreThoseOfSortedValues) {
  const auto backend = make_backend();
  std::mt19937 random(3);
  for (const i64 size : {2, 3, 31, 32, 33, 100, 1000, 5001}) {
    for (const double grid : {1e-15, 0.25}) {
      SCOPED_TRACE(testing::Message() << size << " values on a grid of " << grid);
      const std::vector<double> values = skewed(size, grid, random);
      const NaiveResamples naive(values);
      const ResampleSummary plain = summary_of(*backend, values, {.estimate = 0});
      EXPECT_EQ(plain.valid, naive.size());
      EXPECT_FALSE(plain.is_bca);
      EXPECT_TRUE(same(plain.std_error, naive.std_error()));
      EXPECT_TRUE(same(plain.low, naive.percentile(0.9).low));
      EXPECT_TRUE(same(plain.high, naive.percentile(0.9).high));
      if (size < 31) continue;

      const std::vector<double> left_out = skewed(kernels::kJackknifeGroups, grid, random);
      const double acceleration = NaiveResamples(left_out).acceleration();
      const ResampleSummary bca = summary_of(*backend, values, {0, -kInfinity}, left_out);
      EXPECT_TRUE(bca.is_bca);
      EXPECT_TRUE(same(bca.acceleration, acceleration, 1e-6));
      EXPECT_TRUE(same(bca.low, naive.bca(0.9, 0, acceleration).low, 1e-10));
      EXPECT_TRUE(same(bca.high, naive.bca(0.9, 0, acceleration).high, 1e-10));
      EXPECT_FALSE(summary_of(*backend, values, {0, 2 * std::abs(acceleration)}, left_out).is_bca);
    }
  }
}

TEST_P(Summaries, HandleEqualInfiniteAndUndefinedValues) {
  const auto backend = make_backend();
  const ResampleSummary equal = summary_of(*backend, std::vector(77, 0.1), {0.1, -kInfinity});
  EXPECT_EQ(std::tuple(equal.std_error, equal.low, equal.high), std::tuple(0, 0.1, 0.1));

  const ResampleSummary infinite = summary_of(*backend, {kInfinity, 1, -kInfinity, 2}, {1});
  EXPECT_EQ(std::tuple(infinite.low, infinite.high), std::tuple(-kInfinity, kInfinity));

  const ResampleSummary lonely = summary_of(*backend, {kNaN, 1, kNaN}, {1});
  EXPECT_EQ(lonely.valid, 1);
  EXPECT_TRUE(std::isnan(lonely.std_error) && std::isnan(lonely.low));
  EXPECT_EQ(summary_of(*backend, {kNaN, kNaN}, {1}).valid, 0);

  // BCa has no limits for an estimate that lies beyond all resamples.
  const ResampleSummary beyond = summary_of(*backend, {1, 2, 3}, {0, -kInfinity});
  EXPECT_FALSE(beyond.is_bca);
  EXPECT_TRUE(same(beyond.low, 1.1));
}

}  // namespace
}  // namespace bulkmetrics::test
