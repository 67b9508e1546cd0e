// The stages that sum and resample by bucket, each against a plain loop.
#include <gtest/gtest.h>

#include <map>
#include <random>
#include <vector>

#include "support/backends.hpp"
#include "support/counts.hpp"

namespace bulkmetrics::test {
namespace {

using kernels::Array;
using kernels::i32;
using kernels::i64;
using kernels::Sums;

BM_ON_BOTH_BACKENDS(BucketStages);

std::vector<i32> random_codes(i64 rows, i64 values) {
  std::mt19937 random(values);
  std::vector<i32> codes(rows);
  for (i32& code : codes) code = static_cast<i32>(random() % values * (random() % 3) / 2);
  return codes;
}

TEST_P(BucketStages, ResamplingIsAProductWithTheCounts) {
  const auto backend = make_backend();
  std::mt19937 random(0);
  std::normal_distribution<double> normal;
  for (const auto& [cells, buckets, lanes] :
       {std::array<i64, 3>{1, 3, 1}, {7, 37, 33}, {26, 256, 130}}) {
    std::vector<Sums> sums(cells * buckets);
    for (Sums& each : sums) each = {{normal(random), 0, 1e-30 * normal(random), 1}};
    const kernels::Resampling resampling{.kind = kernels::DrawKind::Poisson,
                                         .resamples = lanes,
                                         .seed = 5,
                                         .buckets = {buckets, false}};
    const std::vector<Sums> found =
        backend->resample_buckets({backend->memory(), sums}, resampling).to_host();
    for (i64 slot = 0; slot < cells * lanes; ++slot) {
      for (const auto& [term, scale] : {std::pair(0, 1.0), {1, 1.0}, {2, 1e30}, {3, 1.0}}) {
        double expected = 0;
        for (i64 bucket = 0; bucket < buckets; ++bucket) {
          expected += static_cast<double>(poisson_count(5, bucket, slot % lanes)) *
                      sums[slot / lanes * buckets + bucket].of[term];
        }
        ASSERT_TRUE(same(found[slot].of[term] * scale, expected * scale)) << slot;
      }
    }
  }
}

TEST_P(BucketStages, ArrangingFollowsTheGrouping) {
  const auto backend = make_backend();
  for (const i64 slices : {2, 300}) {
    const Array<i32> codes(backend->memory(), random_codes(70'000, slices));
    const std::vector<i32> values = random_codes(codes.size(), 1 << 20);
    const Array<i32> column(backend->memory(), values);
    const kernels::Grouping grouping =
        backend->group({.rows = codes.size(), .slice = codes.data(), .slices = slices});
    const Array<kernels::u8> arranged = backend->arrange(view_of(column), grouping);
    std::vector<i32> found(values.size());
    backend->memory().download(found.data(), arranged.data(), arranged.size());
    std::vector<i32> expected;
    for (const i64 row : grouping.rows.to_host()) expected.push_back(values[row]);
    EXPECT_EQ(found, expected);
  }
}

TEST_P(BucketStages, ClusterSizesAreThoseOfThePairs) {
  constexpr i64 kRows = 9000;
  const auto backend = make_backend();
  for (const auto& [slices, clusters] : {std::array<i64, 2>{3, 40}, {5, 4000}, {70, 1 << 30}}) {
    const std::vector<i32> slice = random_codes(kRows, slices);
    const std::vector<i32> cluster = random_codes(kRows, clusters);
    for (const bool has_amounts : {false, true}) {
      std::vector<i64> amounts(kRows, 1);
      for (i64 row = 0; has_amounts && row < kRows; ++row) amounts[row] = row % 7 << 20;
      std::map<std::pair<i32, i32>, double> pairs;
      for (i64 row = 0; row < kRows; ++row)
        pairs[{slice[row], cluster[row]}] += static_cast<double>(amounts[row]);
      std::vector<Sums> expected(slices);
      for (const auto& [pair, amount] : pairs)
        expected[pair.first] =
            expected[pair.first] + Sums{{amount, amount * amount, amount > 0 ? 1.0 : 0.0}};

      kernels::Memory& memory = backend->memory();
      const Array<i32> slice_of(memory, slice);
      const Array<i32> cluster_of(memory, cluster);
      const Array<i64> amount_of(memory, amounts);
      const kernels::Cells cells{.rows = kRows,
                                 .slice = slice_of.data(),
                                 .slices = slices,
                                 .inner = view_of(cluster_of),
                                 .inner_cells = clusters};
      const std::vector<Sums> found =
          backend->cluster_sizes(cells, has_amounts ? amount_of.data() : nullptr).to_host();
      for (i64 cell = 0; cell < slices; ++cell) {
        for (const int term : {0, 1, 2})
          EXPECT_TRUE(same(found[cell].of[term], expected[cell].of[term]));
      }
    }
  }
}

}  // namespace
}  // namespace bulkmetrics::test
