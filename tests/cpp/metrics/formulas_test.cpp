// Formulas against the reference and against the built-in metrics that they spell out.
#include <random>

#include "formulas/parser.hpp"
#include "support/backends.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

BM_ON_BOTH_BACKENDS(Formulas);

void expect_reference(Engine& engine, const Sample& sample,
                      const std::vector<std::string>& metrics) {
  const Report report = sample.evaluate(engine, values_of(metrics));
  ASSERT_EQ(report.results.size(), metrics.size() * report.slices.size());
  for (const Result& result : report.results) {
    const double expected =
        reference::evaluate(sample.expanded(report.slices[result.slice]), query_of(report, result));
    EXPECT_TRUE(same(result.value, expected)) << describe(report, result);
  }
}

TEST_P(Formulas, ThatSpellOutAMetricGiveItsReferenceValue) {
  for (Shape shape : shapes(120, 3)) {
    SCOPED_TRACE(describe(shape));
    shape.groups = false;
    if (shape.task == Task::Regression) {
      expect_reference(engine, Sample(shape),
                       {"wape=sum(abs(label - prediction)) / sum(abs(label))",
                        "rmse=sqrt(mean((label - prediction)^2))",
                        "max_error=quantile(abs(label - prediction), 1)", "smape"});
    } else if (shape.task == Task::Binary) {
      expect_reference(engine, Sample(shape),
                       {"f1=2 * tp / (2 * tp + fp + fn)", "accuracy=mean(label == prediction)",
                        "recall=sum(label and prediction) / sum(label)", "roc_auc=(gini + 1) / 2",
                        "recall@10%", "precision@7", "lift@30%", "lift@1000"});
    }
  }
}

TEST_P(Formulas, ResampleAsTheBuiltInMetricDoes) {
  for (const Condense condense : {Condense::Never, Condense::Always}) {
    const Sample sample({.task = Task::Regression,
                         .rows = 3000,
                         .weighting = Weighting::Any,
                         .slices = 2,
                         .clusters = 400});
    const Report report = sample.evaluate(
        engine, {.metrics = {"wape", "own=sum(abs(label - prediction)) / sum(abs(label))"},
                 .bootstrap = {.resamples = 40, .keep_resamples = true, .condense = condense}});
    for (std::size_t lane = 0; lane < 40; ++lane)
      EXPECT_TRUE(
          same(report.get("own").resamples.at(lane), report.get("wape").resamples.at(lane), 1e-11));
  }
}

TEST_P(Formulas, ReadNamedColumnsOfEachModel) {
  const std::vector<int> words = {10, 20, 30, 40};
  const std::vector<int> speakers = {7, 7, 8, 8};
  const std::vector<float> old_errors = {1, 5, 3, 11};
  const std::vector<float> new_errors = {0, 3, 3, 4};
  Options options =
      values_of({"wer=sum(errors) / sum(words)", "each=group_mean(sum(errors) / sum(words))",
                 "never=rows / sum(words > 40)"});
  options.better = {{"wer", Better::Lower}};
  Regression input;
  input.targets = words;
  input.group = speakers;
  input.rows.columns = Column(words).named("words");
  for (const auto& [name, errors] : {std::pair{"old", &old_errors}, {"new", &new_errors}}) {
    Model& model = input.models.emplace_back();
    model.name = name;
    model.predictions = words;
    model.columns = Column(*errors).named("errors");
  }
  const Report report = engine.evaluate(input, options);
  EXPECT_TRUE(same(report.get("wer").value, 0.2));
  EXPECT_TRUE(same(report.get("each", {.model = "new"}).value, 0.1));
  EXPECT_TRUE(same(report.comparison("wer").relative, -0.5));
  EXPECT_EQ(report.results[report.leaderboard.at(0).result].model, 1);
  EXPECT_EQ(report.get("never").note, "the formula divides by zero");
}

TEST(FormulaParser, GivesAProgramOrAnInputErrorForAnyText) {
  const std::vector<std::string> words = {
      "sum(", "mean(", "quantile(", "group_mean(", "if(", "min(", "(",    ")",    ")",
      ",",    "x",     "1",         ".5",          "+",   "-",    "^",    "<",    " and ",
      "not ", "\"",    "rows",      "tp",          "@",   "%",    "\xc3", "1e999"};
  std::mt19937 random(3);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int accepted = 0;
  for (int trial = 0; trial < 20000; ++trial) {
    std::string text;
    for (auto length = random() % 7; length > 0; --length) text += words[random() % words.size()];
    try {
      EXPECT_EQ(host::parse_formula(text).program.back().slot, 0) << text;
      ++accepted;
    } catch (const InputError& error) {
      EXPECT_NE(error.problem().find(" at character "), std::string::npos) << text;
    }
  }
  EXPECT_GT(accepted, 200);
}

}  // namespace
}  // namespace bulkmetrics::test
