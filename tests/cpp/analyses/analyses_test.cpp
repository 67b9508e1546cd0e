// Drift, bias and variance, leaks and folds against the reference.
#include <random>

#include "support/backends.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

BM_ON_BOTH_BACKENDS(Analyses);

const Options kPlain = values_of({});

Report drift_between(Engine& engine, const Sample& before, const Sample& after,
                     const Options& options) {
  return before.with_input([&](const Input& reference) {
    return after.with_input([&](const Input& current) {
      return engine.drift({{reference}, {current}}, options);
    });
  });
}

Report drift_of(Engine& engine, const Column& before, const Column& after,
                const std::optional<Column>& window = {}) {
  return engine.drift({{.features = {before.named("x")}}, {.features = {after.named("x")}}, window},
                      kPlain);
}

TEST_P(Analyses, DistancesAndChangesMatchTheReference) {
  for (Shape shape : shapes(400, 4)) {
    SCOPED_TRACE(describe(shape));
    const Sample before(shape);
    shape.rows = 250;
    shape.seed += 100;
    const Sample after(shape);
    const Report report = drift_between(engine, before, after, kPlain);
    std::size_t checked = 0;
    for (const Result& result : report.results) {
      const reference::Query query = query_of(report, result);
      const reference::Table old_rows = before.expanded(report.slices[result.slice]);
      const reference::Table new_rows = after.expanded(report.slices[result.slice]);
      if (query.metric == "ks_distance" || query.metric == "wasserstein") {
        const auto [ks, area] = reference::distances(points_of(old_rows, query.column),
                                                     points_of(new_rows, query.column));
        EXPECT_TRUE(
            same(result.value, static_cast<double>(query.metric == "wasserstein" ? area : ks)))
            << describe(report, result);
        ++checked;
      } else if (query.metric == "roc_auc" || query.metric == "mae") {
        EXPECT_TRUE(same(result.value, reference::evaluate(new_rows, query)));
        EXPECT_TRUE(same(result.reference, reference::evaluate(old_rows, query)));
      } else if (query.metric == "label_rate" && shape.task != Task::Multiclass) {
        const auto of = reference::outcome_at(points_of(new_rows, query.column), 0);
        EXPECT_TRUE(same(result.value, static_cast<double>((of.tp + of.fn) / of.total())));
      }
    }
    EXPECT_EQ(checked, 10 * before.table.columns);
  }
}

TEST_P(Analyses, EachWindowMeetsTheWholeReferenceAcrossTiles) {
  // Whole numbers from 0 to 999 against the same moved by 0, 100 and 2,000.
  std::vector<float> before(GetParam() == Device::Cuda ? 3000 : 60'000);
  std::vector<std::int64_t> after;
  std::vector<int> window;
  for (std::size_t row = 0; row < before.size(); ++row) {
    before[row] = static_cast<float>(row * 7 % 1000);
    window.push_back(std::array{0, 100, 2000}[row % 3]);
    after.push_back(static_cast<std::int64_t>(row / 3 % 1000) + window.back());
  }
  const Report report = drift_of(engine, before, after, Column(window).named("day"));
  for (const int shift : {0, 100, 2000}) {
    const Selection day{.slice = {{"day", std::to_string(shift)}}, .feature = "x"};
    EXPECT_TRUE(same(report.get("wasserstein", day).value, shift));
    EXPECT_TRUE(same(report.get("ks_distance", day).value, std::min(shift / 1000.0, 1.0)));
    EXPECT_TRUE(std::isfinite(report.get("psi", day).value));
    EXPECT_EQ(report.get("psi", day).value == 0, shift == 0);
  }
}

TEST_P(Analyses, PsiSeesMissingValuesAndARareValue) {
  const auto psi = [&](const Column& before, const Column& after) {
    return drift_of(engine, before, after).get("psi", {.feature = "x"}).value;
  };
  const double expected = (0.8 - 0.95) * std::log(0.8 / 0.95) + (0.2 - 0.05) * std::log(0.2 / 0.05);
  for (const double other : {0.0, 2.0, kUndefined, -kUndefined}) {
    std::vector<double> before(100, 1);
    std::vector<double> after(50, 1);
    std::fill_n(before.begin(), 5, other);
    std::fill_n(after.begin(), 10, other);
    EXPECT_TRUE(same(psi(before, after), expected)) << other;
    EXPECT_TRUE(same(drift_of(engine, before, after).get("ks_distance", {.feature = "x"}).value,
                     std::isnan(other) ? 0 : 0.15));
  }
  // Categories are matched by name, whatever their codes.
  std::vector<int> before(100, 0);
  std::vector<int> after(50, 1);
  std::fill_n(before.begin(), 5, 1);
  std::fill_n(after.begin(), 10, 0);
  EXPECT_TRUE(same(
      psi(Column(before).with_categories({"a", "b"}), Column(after).with_categories({"b", "a"})),
      expected));
}

TEST_P(Analyses, BiasAndVarianceMatchTheReference) {
  constexpr std::size_t kRows = 300;
  for (const bool classes : {false, true}) {
    std::mt19937 random(1);
    const auto draw = [&] {
      return classes ? static_cast<double>(random() % 4)
                     : 1e6 + static_cast<double>(random() % 100) / 8;
    };
    std::vector<double> labels(kRows);
    std::vector<std::vector<double>> runs(6, labels);
    std::generate(labels.begin(), labels.end(), draw);
    std::vector<Model> models;
    for (std::vector<double>& run : runs) {
      std::generate(run.begin(), run.end(), draw);
      models.push_back({.predictions = run});
    }
    reference::Decomposition sum;
    for (std::size_t row = 0; row < kRows; ++row) {
      std::vector<double> own(runs.size());
      for (std::size_t run = 0; run < runs.size(); ++run) own[run] = runs[run][row];
      const auto [loss, bias, variance] = reference::decompose(labels[row], own, classes);
      sum = {sum.loss + loss, sum.bias + bias, sum.variance + variance};
    }
    const Report report = engine.bias_variance(
        classes ? Input(Multiclass{labels, models}) : Regression{labels, models},
        {.bootstrap = {.resamples = 16}});
    EXPECT_TRUE(same(report.get("loss").value, static_cast<double>(sum.loss / kRows)));
    EXPECT_TRUE(same(report.get("bias").value, static_cast<double>(sum.bias / kRows)));
    EXPECT_TRUE(same(report.get("variance").value, static_cast<double>(sum.variance / kRows)));
    EXPECT_TRUE(
        same(report.get("bias").value + report.get(classes ? "net_variance" : "variance").value,
             report.get("loss").value));
  }
}

TEST_P(Analyses, ALeaveOneOutFitIsNotFooledByIds) {
  const std::vector labels = {0, 0, 1, 1, 1, 0};
  const std::vector mixed = {7, 7, 7, 8, 8, 9};
  const std::vector ids = {1, 2, 3, 4, 5, 6};
  const std::vector flipped = {5.0, 6.0, 1.0, 2.0, 2.0, kUndefined};
  for (const Input& input : {Input(Binary{labels}), Input(Regression{labels})}) {
    const Report report =
        engine.find_leaks({input,
                           {Column(flipped).named("flipped")},
                           {Column(mixed).named("mixed"), Column(ids).named("id")}});
    // Errors of 1/2, 1/2 and 1 in the first cell, none in the second, and 1/2 from the mean.
    EXPECT_TRUE(same(report.get("feature_r2", {.feature = "mixed"}).value, 1 - 1.75 / 1.5));
    // Ids share one cell, where each row is 3/5 from the mean of the others.
    EXPECT_TRUE(same(report.get("feature_r2", {.feature = "id"}).value, 1 - 6 * 0.36 / 1.5));
    // Only the missing value is alone in its bin.
    EXPECT_TRUE(same(report.get("feature_r2", {.feature = "flipped"}).value, 1 - 0.25 / 1.5));
    if (input.index() == 0) {
      EXPECT_EQ(report.get("feature_auc", {.feature = "flipped"}).value, 1);
    }
  }
}

TEST_P(Analyses, TheMeanOfFoldsIsNotThePooledValue) {
  const std::vector labels = {0, 1, 0, 1, 1, 1};
  const std::vector scores = {0.1, 0.2, 0.3, 0.4, 0.5, 0.6};
  const std::vector folds = {1, 1, 2, 2, 3, 3};
  const Report report = engine.evaluate(
      Binary{labels, {{"m", scores}}, {}, false, {}, {.fold = folds}}, values_of({"roc_auc"}));
  EXPECT_EQ(report.get("roc_auc").value, 0.875);
  EXPECT_EQ(report.get("roc_auc", {.fold = "2"}).value, 1);
  EXPECT_EQ(report.get("roc_auc", {.fold = "3"}).note, "there are no negatives");
  EXPECT_EQ(report.folds.at(0).mean, 1);
  EXPECT_EQ(report.folds.at(0).count, 2);
  EXPECT_TRUE(warns(report, "fold_lacks_class"));
}

}  // namespace
}  // namespace bulkmetrics::test
