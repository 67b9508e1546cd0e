// Condensed resamples against the reference, against per-row ones, and across back ends and limits.
#include <bit>
#include "kernels/common/draws.hpp"
#include "support/backends.hpp"
#include "support/counts.hpp"
#include "support/same_report.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

using kernels::i64;

BM_ON_BOTH_BACKENDS(Condensing);

Options condensed(std::vector<std::string> metrics, i64 resamples, bool keep = false) {
  return {
      .metrics = std::move(metrics),
      .bootstrap = {.resamples = resamples, .keep_resamples = keep, .condense = Condense::Always}};
}

Sample with_rival(const Shape& shape) {
  Sample sample(shape);
  for (std::size_t row = 0; row < shape.rows; ++row) {
    const double score = sample.table.rows[row].scores[0];
    sample.rival.push_back((2 * score + sample.table.rows[row * 7 % shape.rows].scores[0]) / 3);
  }
  return sample;
}

/// The rows of one resample, where each unit counts as often as its bucket was drawn.
reference::Table redrawn(const Sample& sample, const Slice& slice, i64 resample) {
  const auto suited = static_cast<i64>(std::bit_floor(static_cast<kernels::u64>(slice.rows / 16)));
  const kernels::Buckets buckets{std::clamp<i64>(suited, 256, 2048)};
  Sample once = sample;
  std::vector<i64> draws;
  for (i64 row = 0, unit = 0; row < std::ssize(sample.counts); ++row) {
    i64 drawn = 0;
    for (i64 copy = 0; copy < sample.counts[row]; ++copy) {
      const i64 bucket = sample.shape.clusters > 0 ? sample.clusters[row] : buckets.of(unit++);
      drawn += poisson_count(0, bucket, resample);
    }
    draws.push_back(drawn);
    once.counts[row] = 1;
  }
  return once.expanded(slice, draws);
}

/// Checks that each of two resamples is within this many standard errors of the reference.
void expect_bucket_replays(const Sample& sample, const Report& report, double tolerance) {
  for (const Result& result : report.results) {
    if (std::isnan(result.value)) continue;
    ASSERT_TRUE(result.condensed) << describe(report, result);
    for (const i64 resample : {0, 39}) {
      const double expected = reference::evaluate(
          redrawn(sample, report.slices[result.slice], resample), query_of(report, result));
      EXPECT_TRUE(same(result.resamples.at(resample), expected,
                       1e-11 + std::fmax(tolerance * result.std_error, 0)))
          << describe(report, result);
    }
  }
}

TEST_P(Condensing, SumsAreThoseOfTheDrawnBuckets) {
  for (Shape shape : shapes(300, 2)) {
    if (GetParam() == Device::Cuda && shape.seed % 4 != 1) continue;
    shape.classes = 3;
    shape.groups = false;
    shape.clusters = shape.seed % 3 == 0 ? 23 : 0;
    SCOPED_TRACE(describe(shape));
    using Names = std::vector<std::string>;
    const Names metrics =
        shape.task == Task::Regression ? Names{"mae", "r2"} : Names{"accuracy", "mcc", "log_loss"};
    const Sample sample(shape);
    expect_bucket_replays(sample, sample.evaluate(engine, condensed(metrics, 40, true)), 0);
  }
}

TEST_P(Condensing, InfluencesFollowTheDrawnBuckets) {
  for (const Shape& shape :
       {Shape{.rows = 4000, .slices = 2},
        Shape{.rows = 4000, .ties = true, .weighting = Weighting::Any, .counts = true},
        Shape{.rows = 4000, .clusters = 400},
        Shape{.rows = 16'000, .weighting = Weighting::ByClass},
        Shape{.task = Task::Multiclass, .rows = 4000, .ties = true},
        Shape{.task = Task::Multilabel, .rows = 4000, .classes = 2, .weighting = Weighting::Any}}) {
    SCOPED_TRACE(describe(shape));
    const Sample sample(shape);
    const Options options =
        condensed({"roc_auc", "average_precision", "partial_auc@0.4"}, 40, true);
    expect_bucket_replays(sample, sample.evaluate(engine, options), 0.2);
  }
}

TEST_P(Condensing, OperatingPointsAreThoseOfTheDrawnBuckets) {
  const std::size_t rows = GetParam() == Device::Cuda ? 1500 : 6000;
  for (const Shape& shape :
       {Shape{.rows = rows, .slices = 2}, Shape{.rows = rows, .ties = true},
        Shape{.rows = rows, .weighting = Weighting::Any, .clusters = 400},
        Shape{.task = Task::Multiclass, .rows = rows, .ties = true, .weighting = Weighting::Any}}) {
    SCOPED_TRACE(describe(shape));
    const Sample sample(shape);
    const Options options =
        condensed({"ks", "eer", "tpr_at_fpr@0.01", "precision_at_recall@0.9"}, 40, true);
    expect_bucket_replays(sample, sample.evaluate(engine, options), 0);
  }
}

TEST_P(Condensing, BlocksHaveTheSpreadOfTheRows) {
  // The standard errors of 4,000 resamples differ by 1.6% through chance alone.
  const bool simulated = GetParam() == Device::Cuda;
  for (const Weighting weighting : {Weighting::None, Weighting::ByClass, Weighting::Any}) {
    const Sample sample({.rows = 3000, .weighting = weighting});
    Options options =
        condensed({"roc_auc", "average_precision", "tpr_at_fpr@0.2"}, simulated ? 32 : 4000);
    const Report blocks = sample.evaluate(engine, options);
    if (!simulated) options.bootstrap.condense = Condense::Never;
    Engine cpu({.device = Device::Cpu});
    const Report expected = sample.evaluate(cpu, options);
    expect_same(blocks, expected, simulated);
    for (std::size_t index = 0; index < blocks.results.size(); ++index) {
      const Result& own = blocks.results[index];
      const Result& other = expected.results[index];
      EXPECT_TRUE(own.condensed);
      EXPECT_NEAR(own.std_error / other.std_error, 1, 0.06) << describe(blocks, own);
      EXPECT_NEAR(own.low + own.high, other.low + other.high, 0.5 * other.std_error);
    }
  }
}

TEST_P(Condensing, NeitherTheBackEndNorAMemoryLimitChangesAnInterval) {
  const bool simulated = GetParam() == Device::Cuda;
  std::vector<Sample> samples;
  for (Shape shape : shapes(simulated ? 120 : 700, 3)) {
    if (simulated && shape.seed % 5 != 2) continue;
    shape.groups = false;
    shape.classes = 3;
    shape.clusters = shape.seed % 3 == 0 ? 37 : 0;
    samples.emplace_back(shape);
  }
  samples.push_back(with_rival({.rows = 300, .ties = true, .weighting = Weighting::Any}));
  Engine one_thread({.device = Device::Cpu, .threads = 1});
  for (const Sample& sample : samples) {
    SCOPED_TRACE(describe(sample.shape));
    Options options = condensed({simulated ? "default" : "all"}, 16);
    options.figures = true;
    const Report expected = sample.evaluate(one_thread, options);
    expect_same(sample.evaluate(engine, options), expected);
    if (simulated && sample.rival.empty()) continue;
    options.memory_limit = 15'000;
    expect_same(sample.evaluate(engine, options), expected);
  }
}

TEST_P(Condensing, CountsGiveTheIntervalsOfTheExpandedTable) {
  const Sample sample({.rows = 400, .ties = true, .counts = true});
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < sample.counts.size(); ++row)
    rows.insert(rows.end(), sample.counts[row], row);
  Sample expanded = sample.take(rows);
  expanded.shape.counts = false;
  const Options options = condensed({"roc_auc", "ks", "log_loss"}, 16);
  Report of_rows = expanded.evaluate(engine, options);
  std::erase_if(of_rows.warnings, [](const Warning& each) { return each.code == "serial_errors"; });
  expect_same(sample.evaluate(engine, options), of_rows);
}

TEST_P(Condensing, SmallSlicesKeepTheirResamplesBesideALargeOne) {
  Sample sample({.rows = 36'000, .slices = 2});
  for (std::size_t row = 0; row < sample.slices.size(); ++row)
    sample.slices[row] = row < 500 ? 0 : 1;
  Options options{.metrics = {"roc_auc", "brier"}, .bootstrap = {.resamples = 8}};
  const Report mixed = sample.evaluate(engine, options);
  options.bootstrap.condense = Condense::Never;
  Engine cpu({.device = Device::Cpu});
  const Report of_rows = sample.evaluate(cpu, options);
  for (std::size_t index = 0; index < mixed.results.size(); ++index) {
    const Result& result = mixed.results[index];
    const bool is_large = mixed.slices[result.slice].rows > 500;
    EXPECT_EQ(result.condensed, is_large);
    EXPECT_FALSE(of_rows.results[index].condensed);
    EXPECT_EQ(static_cast<bool>(same(result.std_error, of_rows.results[index].std_error)),
              !is_large);
    EXPECT_GT(result.std_error, 0);
  }
}

TEST_P(Condensing, WeightsThatCrowdIntoFewBlocksKeepTheirRows) {
  Sample sample({.rows = 34'000, .weighting = Weighting::Any});
  const Options options{.metrics = {"roc_auc"}, .bootstrap = {.resamples = 8}};
  EXPECT_TRUE(sample.evaluate(engine, options).get("roc_auc").condensed);
  for (reference::Row& row : sample.table.rows)
    row.weight = std::abs(row.scores[0] - 0.5) < 0.005 ? 1 : 0;
  const Result auc = sample.evaluate(engine, options).get("roc_auc");
  EXPECT_FALSE(auc.condensed);
  EXPECT_GT(auc.std_error, 0.005);
}

TEST_P(Condensing, AThresholdIsChosenAlikeOnEveryBackEnd) {
  const Sample sample({.rows = 2000, .ties = true, .weighting = Weighting::Any});
  const auto choose = [&](Engine& on) {
    return sample.with_input([&](const Input& input) {
      return on.best_threshold(std::get<Binary>(input), {.cost_fn = 3}, condensed({}, 16));
    });
  };
  Engine one_thread({.device = Device::Cpu, .threads = 1});
  const Report report = choose(engine);
  EXPECT_TRUE(report.get("cost").condensed);
  expect_same(report, choose(one_thread));
}

}  // namespace
}  // namespace bulkmetrics::test
