// Each resample against the reference, which really repeats the rows, and across back ends.
#include <map>

#include "support/backends.hpp"
#include "support/counts.hpp"
#include "support/naive_resamples.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

using kernels::i64;

BM_ON_BOTH_BACKENDS(Resamples);

constexpr std::uint64_t kSeed = 11;

void expect_replays(const Sample& sample, const Report& report, i64 resample) {
  std::vector<i64> draws;
  Sample drawn = sample;
  for (i64 row = 0, unit = 0; row < std::ssize(sample.counts); unit += sample.counts[row++]) {
    if (sample.shape.clusters > 0) {
      draws.push_back(poisson_count(kSeed, sample.clusters[row], resample));
    } else {
      draws.push_back(poisson_count(kSeed, unit, resample, sample.counts[row]));
      drawn.counts[row] = 1;
    }
  }
  const auto weight_of = [](const reference::Table& table) {
    reference::Real weight = 0;
    for (const reference::Row& row : table.rows) weight += row.weight;
    return static_cast<double>(weight);
  };
  for (const Result& result : report.results) {
    const reference::Query query = query_of(report, result);
    if (query.metric == "ace") continue;  // Its resamples keep the bins of the observed rows.
    const Slice& slice = report.slices[result.slice];
    const reference::Table table = drawn.expanded(slice, draws);
    double expected = reference::evaluate(table, query);
    if (query.metric == "tp" || query.metric == "fp" || query.metric == "fn" ||
        query.metric == "tn") {
      expected *= slice.weight / weight_of(table);
    }
    EXPECT_TRUE(same(result.resamples.at(resample), expected, 1e-11)) << describe(report, result);
  }
}

TEST_P(Resamples, OfRowsReplay) {
  for (Shape shape : shapes(70, 2)) {
    SCOPED_TRACE(describe(shape));
    if (shape.classes > 3) continue;
    shape.groups = false;
    const Sample sample(shape);
    const Report report = sample.evaluate(engine, {.metrics = {"all"},
                                                   .bootstrap = {.resamples = 11,
                                                                 .seed = kSeed,
                                                                 .interval = Interval::Percentile,
                                                                 .keep_resamples = true}});
    for (const i64 resample : {0, 5, 10}) expect_replays(sample, report, resample);
  }
}

TEST_P(Resamples, OfClustersReplayInEverySlice) {
  for (Shape shape : shapes(70, 2)) {
    SCOPED_TRACE(describe(shape));
    if (shape.task == Task::Multilabel || shape.classes > 3) continue;
    shape.clusters = 13;
    const Sample sample(shape);
    const Report report = sample.evaluate(engine, {.metrics = {"all"},
                                                   .bootstrap = {.resamples = 8,
                                                                 .seed = kSeed,
                                                                 .interval = Interval::Percentile,
                                                                 .keep_resamples = true}});
    for (const i64 resample : {1, 7}) expect_replays(sample, report, resample);
  }
}

TEST_P(Resamples, MoveTheCutOfTheTopRows) {
  const Sample sample({.rows = 200, .ties = true, .weighting = Weighting::Any, .slices = 2});
  const Report report =
      sample.evaluate(engine, {.metrics = {"recall@10%", "precision@25%", "lift@5%"},
                               .bootstrap = {.resamples = 9,
                                             .seed = kSeed,
                                             .interval = Interval::Percentile,
                                             .keep_resamples = true}});
  for (const i64 resample : {0, 8}) expect_replays(sample, report, resample);
}

TEST_P(Resamples, AcrossTilesAndBlocksOfLanesReplay) {
  const Sample sample({.rows = 4500, .logits = true, .ties = true});
  const Report report =
      sample.evaluate(engine, {.metrics = {"roc_auc", "average_precision", "brier"},
                               .bootstrap = {.resamples = 267,
                                             .seed = kSeed,
                                             .interval = Interval::Percentile,
                                             .keep_resamples = true}});
  for (const i64 resample : {0, 127, 128, 266}) expect_replays(sample, report, resample);
}

/// The entries that rows collapse to, as (a row that stands for the entry, its number of rows).
std::vector<std::pair<reference::Point, i64>> collapse(const reference::Table& table) {
  std::map<double, std::array<i64, 2>, std::greater<>> groups;
  for (const reference::Row& row : table.rows)
    ++groups[row.scores[0]].at(row.labels[0] == 1 ? 1 : 0);
  std::vector<std::pair<reference::Point, i64>> entries;
  bool in_gap = false;
  for (const auto& [score, rows] : groups) {
    if (rows[1] > 0) entries.push_back({{score, true}, rows[1]});
    if (rows[0] > 0 && (rows[1] > 0 || !in_gap)) entries.push_back({{score, false}, 0});
    entries.back().second += rows[0];
    in_gap = rows[1] == 0;
  }
  return entries;
}

TEST_P(Resamples, OfCollapsedRowsReplay) {
  for (const Shape& shape : {Shape{.rows = 6000, .slices = 3},
                             Shape{.rows = 300, .logits = true, .ties = true, .counts = true}}) {
    Sample sample(shape);
    for (std::size_t row = 0; row < shape.rows; ++row) {  // Long runs of negatives.
      if (sample.table.rows[row].scores[0] < 0.3 && row % 50 != 0)
        sample.table.rows[row].labels = {0};
    }
    constexpr i64 kResamples = 20;
    const Report report = sample.evaluate(
        engine,
        {.metrics = {"roc_auc", "average_precision", "ks"},
         .bootstrap = {.resamples = kResamples, .seed = kSeed, .interval = Interval::Percentile}});
    for (const Result& result : report.results) {
      const auto entries = collapse(sample.expanded(report.slices[result.slice]));
      std::vector<double> values;
      for (i64 resample = 0; resample < kResamples; ++resample) {
        std::vector<reference::Point> points;
        for (i64 rank = 0; const auto& [point, rows] : entries) {
          points.insert(points.end(), poisson_count(kSeed, rank, resample, rows), point);
          rank += rows;
        }
        values.push_back(static_cast<double>(
            reference::ranking_metric(query_of(report, result).metric, points)));
      }
      const NaiveResamples expected(values);
      EXPECT_TRUE(same(result.std_error, expected.std_error())) << describe(report, result);
      EXPECT_TRUE(same(result.low, expected.percentile(0.95).low)) << describe(report, result);
      EXPECT_TRUE(same(result.high, expected.percentile(0.95).high)) << describe(report, result);
    }
  }
}

TEST_P(Resamples, AreThoseOfOneCpuThread) {
  Engine one_thread({.device = Device::Cpu, .threads = 1});
  if (GetParam() == Device::Cpu) engine = Engine({.device = Device::Cpu, .threads = 5});
  const Sample sample({.rows = GetParam() == Device::Cpu ? 70000U : 1500U, .slices = 3});
  for (const Scheme scheme : {Scheme::Poisson, Scheme::Multinomial, Scheme::Stratified}) {
    for (const bool keep : {false, true}) {
      if (scheme != Scheme::Poisson && !keep) continue;
      const Options options{
          .metrics = {"roc_auc", "average_precision", "f1"},
          .bootstrap = {.resamples = 136, .scheme = scheme, .keep_resamples = keep}};
      const Report actual = sample.evaluate(engine, options);
      const Report expected = sample.evaluate(one_thread, options);
      for (std::size_t index = 0; index < actual.results.size(); ++index) {
        const Result& a = actual.results[index];
        const Result& b = expected.results[index];
        const double tolerance = query_of(actual, a).metric == "average_precision" ? 1e-12 : 0;
        EXPECT_TRUE(same(a.low, b.low, 1e-10)) << describe(actual, a);
        EXPECT_TRUE(same(a.std_error, b.std_error, tolerance)) << describe(actual, a);
        for (std::size_t lane = 0; lane < a.resamples.size(); ++lane) {
          ASSERT_TRUE(same(a.resamples[lane], b.resamples[lane], tolerance)) << describe(actual, a);
        }
      }
    }
  }
}

TEST_P(Resamples, OfStoredCountsAreMultinomialInEachStratum) {
  const auto backend = make_backend();
  const std::vector<i64> strata = {0, 1, 1, 4, 44};
  constexpr i64 kLanes = 3000;
  std::vector<i64> offsets(strata.back() + 1);
  std::iota(offsets.begin(), offsets.end(), 0);
  const kernels::Grouping each_unit{{}, {backend->memory(), offsets}};
  const std::vector<kernels::Sums> counts =
      backend
          ->sum(each_unit, {0, strata.back()}, {}, {},
                {kernels::DrawKind::Stored, kLanes, kSeed, strata})
          .to_host();

  for (std::size_t stratum = 0; stratum + 1 < strata.size(); ++stratum) {
    const auto size = static_cast<double>(strata[stratum + 1] - strata[stratum]);
    std::vector<double> totals(kLanes);
    for (i64 unit = strata[stratum]; unit < strata[stratum + 1]; ++unit) {
      double mean = 0;
      double variance = 0;
      double never = 0;
      for (i64 lane = 0; lane < kLanes; ++lane) {
        const double count = counts[unit * kLanes + lane].of[0];
        totals[lane] += count;
        mean += count / kLanes;
        variance += (count - 1) * (count - 1) / kLanes;
        never += count == 0 ? 1.0 / kLanes : 0;
      }
      EXPECT_NEAR(mean, 1, 0.075);
      EXPECT_NEAR(variance, 1 - 1 / size, 0.13);
      EXPECT_NEAR(never, std::pow(1 - 1 / size, size), 0.036);
    }
    EXPECT_EQ(totals, std::vector<double>(kLanes, size));
  }
}

TEST_P(Resamples, StratifiedOnesKeepEachSlicesClassSizes) {
  const Sample sample({.task = Task::Multiclass, .rows = 90, .counts = true, .slices = 3});
  const Report report = sample.evaluate(
      engine,
      {.metrics = {"tp", "fn"},
       .bootstrap = {.resamples = 20, .scheme = Scheme::Stratified, .keep_resamples = true}});
  for (const Slice& slice : report.slices) {
    const Result& hits = report.get("tp", {.slice = slice.key, .class_ = "1"});
    const Result& misses = report.get("fn", {.slice = slice.key, .class_ = "1"});
    EXPECT_GT(hits.std_error, 0);
    for (std::size_t lane = 0; lane < 20; ++lane) {
      EXPECT_EQ(hits.resamples[lane] + misses.resamples[lane], hits.value + misses.value);
    }
  }
  EXPECT_TRUE(warns(report, "stratified_prevalence"));
}

}  // namespace
}  // namespace bulkmetrics::test
