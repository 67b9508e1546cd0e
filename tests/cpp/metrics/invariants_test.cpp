// What must hold for every metric of every task.
#include <numeric>
#include <random>

#include "support/backends.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

BM_ON_BOTH_BACKENDS(Invariants);

void expect_same_values(const Report& actual, const Report& expected) {
  ASSERT_EQ(actual.results.size(), expected.results.size());
  for (std::size_t index = 0; index < actual.results.size(); ++index) {
    EXPECT_TRUE(same(actual.results[index].value, expected.results[index].value))
        << describe(actual, actual.results[index]);
  }
}

TEST_P(Invariants, EveryValueMatchesTheReference) {
  for (const Shape& shape : shapes(150, 6)) {
    SCOPED_TRACE(describe(shape));
    const Sample sample(shape);
    const Report report = sample.evaluate(engine, values_of({"all"}));
    ASSERT_GE(report.results.size(), 4 * report.slices.size());
    for (const Result& result : report.results) {
      reference::Table table = sample.expanded(report.slices[result.slice]);
      EXPECT_EQ(report.slices[result.slice].rows, std::ssize(table.rows));
      EXPECT_TRUE(same(result.value, reference::evaluate(table, query_of(report, result))))
          << describe(report, result);
      EXPECT_TRUE(!std::isnan(result.value) || !result.note.empty()) << describe(report, result);
      for (reference::Row& row : table.rows) row.weight = 1;
      EXPECT_TRUE(same(result.unweighted, report.weighted
                                              ? reference::evaluate(table, query_of(report, result))
                                              : NAN))
          << describe(report, result);
    }
  }
}

TEST_P(Invariants, RowOrderChangesNoValue) {
  for (const Shape& shape : shapes(60, 0)) {
    SCOPED_TRACE(describe(shape));
    const Sample sample(shape);
    std::vector<std::size_t> order = sample.rows_in({});
    std::shuffle(order.begin(), order.end(), std::mt19937(shape.seed));
    expect_same_values(sample.take(order).evaluate(engine, values_of({"all"})),
                       sample.evaluate(engine, values_of({"all"})));
  }
}

TEST_P(Invariants, WeightTwoIsARepeatedRow) {
  for (Shape shape : shapes(60, 0)) {
    SCOPED_TRACE(describe(shape));
    if (shape.weighting != Weighting::None) continue;
    Sample sample(shape);
    std::vector<std::size_t> rows = sample.rows_in({});
    for (std::size_t row = 0; row < shape.rows; row += 3) rows.push_back(row);
    const Report repeated = sample.take(rows).evaluate(engine, values_of({"all"}));
    for (std::size_t row = 0; row < shape.rows; row += 3) sample.table.rows[row].weight = 2;
    sample.shape.weighting = Weighting::Any;
    expect_same_values(sample.evaluate(engine, values_of({"all"})), repeated);
  }
}

TEST_P(Invariants, ASliceEqualsItsRowsAlone) {
  for (const Shape& shape : shapes(120, 3)) {
    SCOPED_TRACE(describe(shape));
    const Sample sample(shape);
    Report sliced = sample.evaluate(engine, values_of({"all"}));
    Sample part = sample.take(sample.rows_in(sliced.slices[2]));
    part.shape.slices = 0;
    std::erase_if(sliced.results, [](const Result& result) { return result.slice != 2; });
    expect_same_values(sliced, part.evaluate(engine, values_of({"all"})));
  }
}

TEST_P(Invariants, AMonotoneTransformLeavesRankingMetricsAlone) {
  const Options options = values_of({"roc_auc", "average_precision", "partial_auc@0.3", "ks",
                                     "tpr_at_fpr@0.2", "precision_at_recall@0.5"});
  for (const Shape& shape : shapes(60, 0)) {
    SCOPED_TRACE(describe(shape));
    if (shape.task == Task::Regression || (shape.task == Task::Multiclass && shape.logits))
      continue;
    Sample sample(shape);
    const Report before = sample.evaluate(engine, options);
    for (reference::Row& row : sample.table.rows) {
      for (double& score : row.scores) score = std::sinh(9 * score - 4);
    }
    expect_same_values(sample.evaluate(engine, options), before);
  }
}

TEST_P(Invariants, AnIntervalDoesNotDependOnTheOtherMetrics) {
  for (const Shape& shape : shapes(40, 0)) {
    SCOPED_TRACE(describe(shape));
    if (shape.classes > 3) continue;
    const Sample sample(shape);
    const Bootstrap bootstrap{.resamples = 16, .seed = 3};
    const Report all = sample.evaluate(engine, {.metrics = {"all"}, .bootstrap = bootstrap});
    for (const Result& expected : all.results) {
      const Quantity& quantity = all.quantities[expected.quantity];
      if (quantity.class_) continue;
      const Result alone =
          sample.evaluate(engine, {.metrics = {quantity.metric}, .bootstrap = bootstrap})
              .get(quantity.metric, {.class_ = quantity.class_, .average = quantity.average});
      EXPECT_TRUE(same(alone.low, expected.low, 0)) << describe(all, expected);
      EXPECT_TRUE(same(alone.high, expected.high, 0)) << describe(all, expected);
    }
  }
}

TEST_P(Invariants, TheScaleOfTheWeightsChangesNoRatio) {
  const Sample sample({.rows = 60, .weighting = Weighting::Any, .groups = true});
  const Options options =
      values_of({"roc_auc", "ks", "mcc", "cohen_kappa", "log_loss", "group_auc"});
  for (const double scale : {1e-300, 1e300}) {
    Sample scaled = sample;
    for (reference::Row& row : scaled.table.rows) row.weight *= scale;
    expect_same_values(scaled.evaluate(engine, options), sample.evaluate(engine, options));
  }
}

}  // namespace
}  // namespace bulkmetrics::test
