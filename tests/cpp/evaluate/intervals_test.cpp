// Interval methods, comparisons and bands.
#include <numeric>

#include "stats/statistics.hpp"
#include "support/backends.hpp"
#include "support/naive_resamples.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

BM_ON_BOTH_BACKENDS(Intervals);

/// A second model that is right more often on every third row.
Sample with_second_model(const Shape& shape) {
  Sample sample(shape);
  for (const reference::Row& row : sample.table.rows) {
    sample.rival.push_back(sample.rival.size() % 3 == 0 ? (row.scores[0] * 3 + row.labels[0]) / 4
                                                        : row.scores[0]);
  }
  return sample;
}

TEST(Statistics, NormalQuantiles) {
  EXPECT_NEAR(host::normal_quantile(0.975), 1.959963984540054, 1e-14);
  EXPECT_NEAR(host::normal_quantile(0.5), 0, 1e-14);
  EXPECT_NEAR(host::normal_quantile(1e-15), -7.941345326170998, 1e-12);
}

TEST(Statistics, WilsonLimits) {
  // The roots of (p - 0.81)^2 = z^2 p (1 - p) / 100.
  const host::Limits limits = host::wilson(0.81, 100, 0.95);
  for (const double p : {limits.low, limits.high}) {
    EXPECT_NEAR(std::abs(p - 0.81) / std::sqrt(p * (1 - p) / 100), 1.959963984540054, 1e-12);
  }
  EXPECT_LT(limits.low, limits.high);
  EXPECT_EQ(host::wilson(1, 30, 0.95).high, 1);
  EXPECT_NEAR(host::wilson(1, 30, 0.95).low, 0.8865, 1e-4);
}

TEST(Statistics, HolmStepsDownAndSkipsUndefinedTests) {
  const std::vector<double> adjusted = host::holm(std::vector<double>{0.04, NAN, 0.01, 0.03, 0.6});
  const std::vector<double> expected = {0.09, NAN, 0.04, 0.09, 0.6};
  for (std::size_t test = 0; test < expected.size(); ++test)
    EXPECT_TRUE(same(adjusted[test], expected[test]));
}

TEST_P(Intervals, BcaTakesItsAccelerationFromLeavingEachRowOut) {
  for (const Task task : {Task::Binary, Task::Regression}) {
    const Sample sample({.task = task, .rows = 128});
    const std::string metric = task == Task::Binary ? "roc_auc" : "mse";
    const Result result = sample
                              .evaluate(engine, {.metrics = {metric},
                                                 .bootstrap = {.resamples = 400,
                                                               .interval = Interval::Bca,
                                                               .keep_resamples = true}})
                              .get(metric);
    std::vector<double> left_out;
    for (std::size_t row = 0; row < 128; ++row) {
      std::vector<std::int64_t> draws(128, 1);
      draws[row] = 0;
      left_out.push_back(reference::evaluate(sample.expanded({}, draws), {metric}));
    }
    const double acceleration = NaiveResamples(left_out).acceleration();
    EXPECT_GT(task == Task::Binary ? -acceleration : acceleration, 0.01);
    const auto expected = NaiveResamples(result.resamples).bca(0.95, result.value, acceleration);
    EXPECT_EQ(result.interval, Interval::Bca);
    EXPECT_TRUE(same(result.low, expected.low, 1e-9));
    EXPECT_TRUE(same(result.high, expected.high, 1e-9));
  }
}

TEST_P(Intervals, AutoRecordsItsChoice) {
  const Options options{.metrics = {"roc_auc", "recall"}, .bootstrap = {.resamples = 50}};
  Sample sample({.rows = 100, .counts = true});
  Report report = sample.evaluate(engine, options);
  EXPECT_EQ(report.get("roc_auc").interval, Interval::Bca);
  EXPECT_EQ(report.get("recall").interval, Interval::Wilson);
  for (std::int64_t& count : sample.counts) count *= 1000;
  EXPECT_EQ(sample.evaluate(engine, options).get("roc_auc").interval, Interval::Percentile);
  report = Sample({.rows = 100, .weighting = Weighting::ByClass}).evaluate(engine, options);
  EXPECT_EQ(report.get("recall").interval, Interval::Widened);
}

TEST_P(Intervals, DeLongMatchesTheSumOverAllPairs) {
  const Sample sample = with_second_model({.rows = 200, .ties = true, .counts = true, .slices = 3});
  const Report report = sample.evaluate(
      engine, {.metrics = {"roc_auc"}, .bootstrap = {.interval = Interval::DeLong}});
  for (const Slice& slice : report.slices) {
    std::vector<reference::Point> first;
    std::vector<reference::Point> second;
    for (const std::size_t row : sample.rows_in(slice)) {
      const bool positive = sample.table.rows[row].labels[0] == 1;
      first.insert(first.end(), sample.counts[row], {sample.table.rows[row].scores[0], positive});
      second.insert(second.end(), sample.counts[row], {sample.rival[row], positive});
    }
    const Result& own = report.get("roc_auc", {.slice = slice.key});
    EXPECT_EQ(own.interval, Interval::DeLong);
    EXPECT_TRUE(
        same(own.std_error, std::sqrt(static_cast<double>(reference::delong_variance(first)))));
    EXPECT_TRUE(same(report.comparison("roc_auc", {.slice = slice.key}).std_error,
                     std::sqrt(static_cast<double>(reference::delong_variance(second, first)))));
  }
}

TEST_P(Intervals, ComparedModelsShareEachResample) {
  const Report report = with_second_model({.rows = 300, .slices = 2})
                            .evaluate(engine, {.metrics = {"roc_auc", "f1"},
                                               .bootstrap = {.resamples = 100,
                                                             .interval = Interval::Percentile,
                                                             .keep_resamples = true}});
  std::vector<double> p_values;
  for (const Slice& slice : report.slices) {
    const Result& first = report.get("roc_auc", {.slice = slice.key});
    const Result& second = report.get("roc_auc", {.model = "second", .slice = slice.key});
    std::vector<double> differences(100);
    std::transform(second.resamples.begin(), second.resamples.end(), first.resamples.begin(),
                   differences.begin(), std::minus<>());
    const NaiveResamples expected(differences);
    const Comparison& comparison = report.comparison("roc_auc", {.slice = slice.key});
    EXPECT_EQ(comparison.value, second.value - first.value);
    EXPECT_DOUBLE_EQ(comparison.low, expected.percentile(0.95).low);
    EXPECT_LT(comparison.std_error, first.std_error / 2);
    EXPECT_TRUE(same(comparison.p_value,
                     std::erfc(comparison.value / expected.std_error() / std::sqrt(2))));
    p_values.push_back(comparison.p_value);
  }
  // The whole data is one family of tests, and the slices are another.
  EXPECT_EQ(report.comparison("roc_auc").p_adjusted, p_values[0]);
  EXPECT_EQ(report.comparison("roc_auc", {.slice = report.slices[1].key}).p_adjusted,
            host::holm(std::span(p_values).subspan(1))[0]);
}

TEST_P(Intervals, AModelDoesNotDifferFromItself) {
  Sample sample({.rows = 80});
  for (const reference::Row& row : sample.table.rows) sample.rival.push_back(row.scores[0]);
  for (const Comparison& comparison :
       sample.evaluate(engine, {.bootstrap = {.resamples = 16}}).comparisons) {
    EXPECT_EQ(comparison.value, 0);
    // A few rows on which two models agree do not prove that they always do.
    EXPECT_TRUE(comparison.interval ? comparison.low == -comparison.high && comparison.high > 0
                                    : !comparison.note.empty());
    EXPECT_EQ(comparison.p_value, 1);
  }
}

TEST_P(Intervals, CountsGiveTheIntervalsOfTheExpandedTable) {
  const Sample sample({.rows = 90, .ties = true, .counts = true});
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < 90; ++row) rows.insert(rows.end(), sample.counts[row], row);
  Sample expanded = sample.take(rows);
  expanded.shape.counts = false;
  const Options options{.metrics = {"roc_auc", "f1", "brier"}, .bootstrap = {.resamples = 1000}};
  const Report a = sample.evaluate(engine, options);
  const Report b = expanded.evaluate(engine, options);
  EXPECT_EQ(a.get("roc_auc").low, b.get("roc_auc").low);
  EXPECT_EQ(a.get("f1").high, b.get("f1").high);
  EXPECT_NEAR(a.get("brier").std_error / b.get("brier").std_error, 1, 0.1);
}

TEST_P(Intervals, GroupAucResamplesGroups) {
  const Sample sample({.rows = 140, .groups = true});
  std::vector<double> aucs;
  for (int group = 0; group < 7; ++group) {
    reference::Table table = sample.table;
    std::erase_if(table.rows, [&](const reference::Row& row) { return row.group != group; });
    aucs.push_back(reference::evaluate(table, {"roc_auc"}));
  }
  for (const Scheme scheme : {Scheme::Poisson, Scheme::Multinomial}) {
    const Report report = sample.evaluate(
        engine, {.metrics = {"group_auc"}, .bootstrap = {.resamples = 500, .scheme = scheme}});
    EXPECT_NEAR(
        report.get("group_auc").std_error / (NaiveResamples(aucs).std_error() / std::sqrt(7)), 1,
        0.25);
  }
}

TEST_P(Intervals, BandsFollowTheCurvesAndTheOperatingPoints) {
  const Sample sample({.rows = 400, .weighting = Weighting::ByClass, .slices = 2});
  const Report report = sample.evaluate(
      engine, {.metrics = {"tpr_at_fpr@0.2"},
               .bootstrap = {.resamples = 64, .interval = Interval::Percentile, .bands = 11},
               .curves = kEveryThreshold});
  ASSERT_EQ(report.bands.size(), 2 * report.slices.size());
  for (const Band& band : report.bands) {
    const Curve& curve = report.curves[band.slice];
    for (std::size_t point = 1; point < 11; ++point) {
      const auto& along = band.kind == BandKind::Roc ? curve.fpr : curve.tpr;
      const double slack = band.kind == BandKind::Roc ? 1e-12 : -1e-12;
      const auto past =
          std::upper_bound(along.begin(), along.end(), band.grid[point] + slack) - along.begin();
      EXPECT_TRUE(same(band.value[point],
                       band.kind == BandKind::Roc ? curve.tpr[past - 1] : curve.precision[past]));
      EXPECT_LE(band.low[point], band.high[point]);
    }
    if (band.kind == BandKind::Pr) continue;
    const Result& at_point = report.get("tpr_at_fpr@0.2", {.slice = report.slices[band.slice].key});
    EXPECT_TRUE(same(band.low[2], at_point.low));
    EXPECT_TRUE(same(band.high[2], at_point.high));
  }
}

TEST_P(Intervals, AFewOutliersDrawAWarning) {
  Sample sample({.task = Task::Regression, .rows = 2500});
  const Options options{.metrics = {"mae"}, .bootstrap = {.resamples = 50}};
  EXPECT_FALSE(warns(sample.evaluate(engine, options), "outliers"));
  for (std::size_t row = 0; row < 4; ++row) sample.table.rows[row].labels[0] = 90;
  EXPECT_TRUE(warns(sample.evaluate(engine, options), "outliers"));
}

TEST_P(Intervals, RoundingIsNoDifference) {
  Sample sample({.rows = 300, .weighting = Weighting::Any});
  for (reference::Row& row : sample.table.rows) {
    sample.rival.push_back(row.labels[0] - row.scores[0]);
    row.scores[0] += row.labels[0];
  }
  const Report report = sample.evaluate(
      engine, {.metrics = {"roc_auc", "average_precision"}, .bootstrap = {.resamples = 64}});
  for (const Result& result : report.results) EXPECT_LE(std::max(result.value, result.high), 1);
  for (const Comparison& comparison : report.comparisons) EXPECT_EQ(comparison.p_value, 1);
}

TEST_P(Intervals, WarningsCountTheUnitsThatMatter) {
  const auto warned = [&](const Sample& sample, const char* metric, std::string_view code) {
    return warns(sample.evaluate(engine, {.metrics = {metric}, .bootstrap = {.resamples = 8}}),
                 code);
  };
  Sample clustered({.rows = 1500, .clusters = 1500});
  EXPECT_FALSE(warned(clustered, "roc_auc", "few_clusters"));
  std::fill_n(clustered.clusters.begin(), 700, 0);
  EXPECT_TRUE(warned(clustered, "roc_auc", "few_clusters"));

  const Sample plain({.rows = 1500});
  EXPECT_FALSE(warned(plain, "tpr_at_fpr@0.1", "few_rows_in_tail"));
  EXPECT_TRUE(warned(plain, "tpr_at_fpr@0.001", "few_rows_in_tail"));
  EXPECT_TRUE(warned(Sample({.rows = 1500, .groups = true}), "group_auc", "few_groups"));
  EXPECT_FALSE(warned(with_second_model({.rows = 300}), "roc_auc", "unreliable_p_values"));
  EXPECT_TRUE(warned(with_second_model({.rows = 8}), "roc_auc", "unreliable_p_values"));

  Sample multilabel({.task = Task::Multilabel, .rows = 1000});
  EXPECT_FALSE(warned(multilabel, "roc_auc", "small_classes"));
  for (std::size_t row = 10; row < 1000; ++row) multilabel.table.rows[row].labels[1] = 1;
  EXPECT_TRUE(warned(multilabel, "roc_auc", "small_classes"));
}

TEST_P(Intervals, BiasedMetricsSaySo) {
  const Report report =
      Sample({}).evaluate(engine, {.metrics = {"ks", "ece"}, .bootstrap = {.resamples = 16}});
  for (const Result& result : report.results)
    EXPECT_NE(result.note.find("biased upward"), std::string::npos);
}

TEST_P(Intervals, UnsoundCombinationsAreRefusedWithAnAlternative) {
  const auto refused = [&](const Shape& shape, const Bootstrap& bootstrap,
                           std::string_view alternative) {
    return refuses([&] { Sample(shape).evaluate(engine, {.bootstrap = bootstrap}); },
                   {alternative});
  };
  EXPECT_TRUE(refused({.clusters = 5}, {.interval = Interval::DeLong}, "cluster bootstrap"));
  EXPECT_TRUE(refused({.clusters = 5}, {.interval = Interval::Wilson}, "cluster bootstrap"));
  EXPECT_TRUE(
      refused({.weighting = Weighting::Any}, {.interval = Interval::DeLong}, "interval=bca"));
  EXPECT_TRUE(refused({.task = Task::Multiclass}, {.interval = Interval::DeLong}, "interval=bca"));
  EXPECT_TRUE(refused({.task = Task::Regression}, {.interval = Interval::Wilson}, "interval=bca"));
  for (const Shape& shape :
       {Shape{.clusters = 5}, Shape{.task = Task::Regression}, Shape{.task = Task::Multilabel}}) {
    EXPECT_TRUE(refused(shape, {.scheme = Scheme::Stratified}, "scheme=multinomial"));
  }
}

}  // namespace
}  // namespace bulkmetrics::test
