// Small inputs that metric libraries are known to get wrong.
#include "support/backends.hpp"

namespace bulkmetrics::test {
namespace {

using Ints = std::vector<int>;
using Floats = std::vector<float>;
using Doubles = std::vector<double>;

BM_ON_BOTH_BACKENDS(Cases);

double value(Engine& engine, const std::string& metric, const Column& labels, const Column& scores,
             Rows rows = {}) {
  return engine
      .evaluate(Binary{.labels = labels, .models = {{"m", scores}}, .rows = std::move(rows)},
                values_of({metric}))
      .get(metric)
      .value;
}

TEST_P(Cases, TiesDoNotDependOnRowOrder) {
  for (const Ints& labels : {Ints{1, 0}, Ints{0, 1}}) {
    EXPECT_EQ(value(engine, "roc_auc", labels, Doubles{0.5, 0.5}), 0.5);
    EXPECT_EQ(value(engine, "average_precision", labels, Doubles{0.5, 0.5}), 0.5);
  }
}

TEST_P(Cases, ScoresAreRankedAsGiven) {
  EXPECT_EQ(value(engine, "roc_auc", Ints{0, 1}, Doubles{1, 1 + 0x1p-40}), 1);
  EXPECT_EQ(value(engine, "roc_auc", Ints{0, 1, 1}, Floats{20, 30, 40}), 1);
  EXPECT_EQ(value(engine, "roc_auc", Ints{1, 0}, Floats{0.0, -0.0}), 0.5);
  EXPECT_EQ(value(engine, "roc_auc", Ints{0, 1, 0}, Floats{-INFINITY, INFINITY, INFINITY}), 0.75);
  EXPECT_EQ(value(engine, "roc_auc", Ints{0, 1}, Doubles{0.9, 0.1}), 0);
}

TEST_P(Cases, NaNIsAnErrorOrDropped) {
  const Ints labels = {0, 1, 1, 0};
  const Doubles scores = {0.2, NAN, 0.7, -NAN};
  const Binary input{labels, {{"m", Column(scores).named("p")}}};
  EXPECT_TRUE(refuses([&] { engine.evaluate(input); },
                      {"score column \"p\"", "2 missing values", "row 1"}));
  const Report report =
      engine.evaluate(input, {.bootstrap = {.resamples = 0}, .missing = Missing::Drop});
  EXPECT_EQ(report.slices[0].rows, 2);
  EXPECT_EQ(report.get("roc_auc").value, 1);
  EXPECT_TRUE(warns(report, "dropped_rows"));
}

TEST_P(Cases, ThePositiveClassIsNeverGuessed) {
  const Ints labels = {1, 1, 2, 2};
  const Doubles scores = {0.1, 0.2, 0.3, 0.4};
  Binary input{labels, {{"m", scores}}};
  EXPECT_TRUE(refuses([&] { engine.evaluate(input); }, {"\"1\", \"2\"", "`positive`"}));
  input.positive = "3";
  EXPECT_TRUE(refuses([&] { engine.evaluate(input); }, {"but not \"3\""}));
  input.positive = "1.0";
  EXPECT_EQ(engine.evaluate(input, values_of({"roc_auc"})).get("roc_auc").value, 0);
  EXPECT_EQ(value(engine, "roc_auc", Ints{-1, -1, 1, 1}, scores), 1);
  EXPECT_EQ(value(engine, "roc_auc", Column(Ints{1, 2, 0, 0}).with_categories({"Yes", "no", " NO"}),
                  scores),
            1);
}

TEST_P(Cases, SumsDoNotStallOrOverflow) {
  EXPECT_DOUBLE_EQ(value(engine, "roc_auc", Ints{0, 1, 0, 0}, Floats{0.9, 0.5, 0.2, 0.1},
                         {.weight = Floats{0x1p24, 1, 1, 1}}),
                   2 / (0x1p24 + 2));
  Ints labels(140000);
  std::fill_n(labels.begin(), 70000, 1);
  const Report report =
      engine.evaluate(Binary{labels, {{"m", labels}}}, values_of({"roc_auc", "mcc"}));
  EXPECT_EQ(report.get("roc_auc").value, 1);
  EXPECT_EQ(report.get("mcc").value, 1);
}

TEST_P(Cases, WeightsAndCountsAreChecked) {
  const Ints labels = {0, 1, 0};
  const Doubles scores = {0.9, 0.6, 0.1};
  EXPECT_EQ(value(engine, "average_precision", labels, scores, {.weight = Ints{0, 1, 1}}), 1);
  EXPECT_EQ(value(engine, "average_precision", labels, scores, {.count = Ints{0, 1, 1}}), 1);
  const auto refused = [&](const Rows& rows, std::initializer_list<std::string_view> parts) {
    return refuses([&] { value(engine, "roc_auc", labels, scores, rows); }, parts);
  };
  EXPECT_TRUE(refused({.weight = Ints{1, -1, 2}}, {"weight", "1 negative value", "row 1"}));
  EXPECT_TRUE(refused({.weight = Ints{0, 0, 0}}, {"0 in every row"}));
  EXPECT_TRUE(refused({.weight = Doubles{1, 1, NAN}}, {"missing", "row 2"}));
  EXPECT_TRUE(refused({.weight = Doubles{INFINITY, 1, 1}}, {"infinite", "row 0"}));
  EXPECT_TRUE(refused({.weight = Ints{1, 1}}, {"2 rows but the labels have 3"}));
  EXPECT_TRUE(refused({.count = Doubles{1, 1.5, 2}}, {"fractional", "row 1"}));
  EXPECT_TRUE(refused({.count = Doubles{1, 1e18, 2}}, {"oversized", "row 1"}));
}

TEST_P(Cases, WeightedAccuracyIsExplained) {
  const Report report = engine.evaluate(Binary{.labels = Ints{0, 0, 0, 0, 0, 0, 1, 1},
                                               .models = {{.predictions = Ints(8)}},
                                               .rows = {.weight = Ints{1, 1, 1, 1, 1, 1, 3, 3}}},
                                        values_of({}));
  const Result& accuracy = report.get("accuracy");
  EXPECT_EQ(accuracy.value, 0.5);
  EXPECT_EQ(accuracy.unweighted, 0.75);
  EXPECT_EQ(accuracy.note,
            "correct rows 6/8 = 0.75, correct weight 6/12 = 0.5; majority-class baseline 0.5");
  EXPECT_EQ(report.confusion.at(0).cells, (Doubles{6, 0, 6, 0}));
}

TEST_P(Cases, AccuracyStandsBesideTheMajorityBaseline) {
  Ints labels(100);
  labels[0] = 1;
  const Report report =
      engine.evaluate(Binary{labels, {{.predictions = Ints(100)}}}, values_of({}));
  EXPECT_EQ(report.get("accuracy").value, 0.99);
  EXPECT_EQ(report.get("accuracy").majority_baseline, 0.99);
  EXPECT_EQ(report.get("recall").value, 0);
  EXPECT_TRUE(std::isnan(report.get("precision").value));
  EXPECT_EQ(report.get("precision").note, "nothing is predicted positive");
}

TEST_P(Cases, OneClassHasNoAuc) {
  const Result auc = engine.evaluate(Binary{Ints{1, 1}, {{"m", Doubles{0.1, 0.2}}}}).get("roc_auc");
  EXPECT_TRUE(std::isnan(auc.value) && std::isnan(auc.low));
  EXPECT_EQ(auc.note, "there are no negatives");
}

TEST_P(Cases, AClassMissingFromResamplesIsCounted) {
  const Ints labels = {0, 0, 0, 1, 1, 1};
  Report report =
      engine.evaluate(Binary{labels, {{"m", Doubles{1, 2, 4, 3, 5, 6}}}}, {.metrics = {"roc_auc"}});
  EXPECT_NEAR(report.get("roc_auc").valid_resamples.value(), 1000 * std::pow(1 - std::exp(-3), 2),
              35);
  EXPECT_LT(report.get("roc_auc").low, report.get("roc_auc").high);
  EXPECT_TRUE(warns(report, "undefined_resamples") && warns(report, "few_positives"));
  EXPECT_FALSE(warns(report, "degenerate_interval"));
  report = engine.evaluate(Binary{labels, {{"m", labels}}}, {.metrics = {"roc_auc"}});
  EXPECT_LT(report.get("roc_auc").low, 0.8);
  report =
      engine.evaluate(Binary{labels, {{"m", labels}}},
                      {.metrics = {"roc_auc"}, .bootstrap = {.interval = Interval::Percentile}});
  EXPECT_TRUE(warns(report, "degenerate_interval"));
}

TEST_P(Cases, AveragePrecisionIsNoTrapezoid) {
  EXPECT_EQ(value(engine, "average_precision", Ints{1, 0, 0, 0}, Doubles(4, 0.3)), 0.25);
}

TEST_P(Cases, TheWholeIsNotTheMeanOfItsParts) {
  const Ints part = {1, 1, 2, 2};
  const Report report = engine.evaluate(Binary{.labels = Ints{0, 1, 0, 1},
                                               .models = {{"m", Doubles{0.1, 0.2, 0.3, 0.4}}},
                                               .group = part,
                                               .rows = {.slices = {Column(part).named("part")}}},
                                        values_of({}));
  EXPECT_EQ(report.get("roc_auc").value, 0.75);
  EXPECT_EQ(report.get("roc_auc", {.slice = {{"part", "2"}}}).value, 1);
  EXPECT_EQ(report.get("group_auc").value, 1);
}

TEST_P(Cases, AbsentClassesAreLeftOutOfAMacroAverage) {
  const Ints labels = {0, 1};
  const Report report = engine.evaluate(
      Multiclass{labels, {{.predictions = labels}}, {"0", "1", "2", "3"}}, values_of({}));
  EXPECT_EQ(report.get("f1").value, 1);
  EXPECT_EQ(report.get("f1").note, "mean over 2 of 4 classes");
  EXPECT_TRUE(warns(report, "absent_classes"));
  EXPECT_TRUE(refuses(
      [&] {
        engine.evaluate(Multiclass{Ints{0, 7}, {{.predictions = labels}}, {"0", "1"}});
      },
      {"\"7\" in 1 row", "row 1"}));
}

TEST_P(Cases, HalfPrecisionRowsNeedNotSumToOne) {
  const std::vector<std::uint16_t> halves = {0x399a, 0x3266, 0x2e66};  // 0.7, 0.2 and 0.1
  const Report report = engine.evaluate(
      Multiclass{Ints{0},
                 {{"m", Columns::row_major(Column(halves.data(), 3, DataType::Float16), 3)}}},
      values_of({"log_loss"}));
  EXPECT_NEAR(report.get("log_loss").value, -std::log(0.7), 1e-3);
  EXPECT_FALSE(warns(report, "probabilities_do_not_sum"));
}

TEST_P(Cases, AThresholdIsRoundedToTheScoresType) {
  const std::vector<std::uint16_t> half = {0x2e66};  // Just below 0.1, as the float is below 0.7.
  const Floats single = {0.7F};
  const Report report =
      engine.evaluate(Binary{Ints{1},
                             {{"half", Column(half.data(), 1, DataType::Float16), {}, 0.1},
                              {"single", single, {}, 0.7}}},
                      values_of({"tp"}));
  for (const Result& result : report.results) EXPECT_EQ(result.value, 1);
}

TEST_P(Cases, ProbabilitiesMayOvershootByRoundingOnly) {
  const Ints labels = {0, 1};
  Report report = engine.evaluate(Binary{labels, {{"m", Doubles{0.2, 1.00001}}}},
                                  values_of({"log_loss", "brier"}));
  EXPECT_TRUE(same(report.get("log_loss").value, -std::log(0.8) / 2));
  EXPECT_TRUE(same(report.get("brier").value, 0.02));
  EXPECT_TRUE(warns(report, "clipped_probabilities"));
  report = engine.evaluate(Binary{labels, {{"m", Doubles{0.2, 3}}}},
                           values_of({"log_loss", "brier", "ece"}));
  for (const Result& result : report.results) {
    EXPECT_TRUE(std::isnan(result.value));
    EXPECT_NE(result.note.find("logits"), std::string::npos);
  }
  EXPECT_TRUE(refuses(
      [&] {
        value(engine, "f1", labels, Doubles{0.2, 3});
      },
      {"`threshold`", "`logits`"}));
}

TEST_P(Cases, ClassColumnsAreMatchedByName) {
  const Ints codes = {0, 1, 1};
  const Doubles scores_a = {0.9, 0.2, 0.3};
  const Doubles scores_b = {0.1, 0.8, 0.7};
  const Column a = Column(scores_a).named("a");
  const Column b = Column(scores_b).named("b");
  const Column labels = Column(codes).with_categories({"a", "b"});
  const Report report = engine.evaluate(Multiclass{labels, {{"m", {b, a}}, {"n", {a, b}}}},
                                        values_of({"roc_auc", "accuracy"}));
  for (const Result& result : report.results) EXPECT_EQ(result.value, 1);
  EXPECT_TRUE(refuses(
      [&] {
        engine.evaluate(Multiclass{labels, {{"m", {b.named("x"), a.named("y")}}}});
      },
      {"`classes`"}));
  EXPECT_TRUE(refuses(
      [&] {
        engine.evaluate(Multiclass{labels, {{"m", {b, a}}}, {"a", "b"}});
      },
      {"by name"}));
}

TEST_P(Cases, EveryModelsColumnsAreMatchedByName) {
  const Ints first = {1, 0};
  const Ints second = {0, 1};
  const Column a = Column(first).named("a");
  const Column b = Column(second).named("b");
  const Options options = values_of({"accuracy"});
  EXPECT_EQ(
      engine.evaluate(Multilabel{{a, b}, {{.predictions = {b, a}}}}, options).get("accuracy").value,
      1);
  const Column labels = Column(second).with_categories({"a", "b"});
  const Model unnamed{"m", {a.named("p"), b.named("q")}};
  EXPECT_EQ(engine.evaluate(Multiclass{labels, {unnamed, {"n", {b, a}}}, {"a", "b"}}, options)
                .comparison("accuracy")
                .value,
            0);
  EXPECT_EQ(
      engine
          .evaluate(Multiclass{second, {unnamed, {"n", {b.named("1.0"), a.named("0.0")}}}}, options)
          .comparison("accuracy")
          .value,
      0);
}

TEST_P(Cases, PredictionsOfAnotherKindAreNoNewClasses) {
  const Ints codes = {0, 1};
  EXPECT_TRUE(refuses(
      [&] {
        engine.evaluate(
            Multiclass{Column(codes).with_categories({"cat", "dog"}), {{.predictions = codes}}});
      },
      {"cat"}));
  EXPECT_TRUE(refuses(
      [&] {
        engine.evaluate(Multiclass{codes, {{.predictions = Doubles{0.1, 1}}}});
      },
      {"`score`"}));
}

TEST_P(Cases, ClassScoresMaySpanTheirWholeType) {
  Ints labels;
  std::vector<std::int64_t> scores(64, INT64_MIN);
  for (std::size_t label = 0; label < 8; ++label) {
    labels.push_back(static_cast<int>(label));
    if (label != 3) scores[label * 9] = INT64_MAX;
  }
  const Report report = engine.evaluate(Multiclass{labels, {{"m", Columns::row_major(scores, 8)}}},
                                        values_of({"roc_auc"}));
  EXPECT_EQ(report.get("roc_auc").value, 7.5 / 8);
  EXPECT_EQ(report.get("roc_auc", {.average = Average::Micro}).value, 7.5 / 8);
}

TEST_P(Cases, ARowOfNoWeightCannotOverflow) {
  const Result rmse =
      engine
          .evaluate(Regression{
              Doubles{1, 2, 1e200}, {{.predictions = Doubles{3, 0, 0}}}, {.weight = Ints{1, 1, 0}}})
          .get("rmse");
  EXPECT_EQ(rmse.value, 2);
  EXPECT_GT(rmse.valid_resamples, 800);
}

TEST_P(Cases, PercentageErrorsAndLabelsOfZero) {
  const Ints slices{0, 0, 1, 1, 2};
  const Report report = engine.evaluate(Regression{Doubles{2, -4, 0, 1, 0},
                                                   {{.predictions = Doubles{3, -3, 1, 1, 0}}},
                                                   {.slices = {Column(slices).named("s")}}},
                                        {.metrics = {"mape", "wape"}});
  const auto in = [&](const char* metric, const char* slice) {
    return report.get(metric, {.slice = {{"s", slice}}});
  };
  EXPECT_EQ(in("mape", "0").value, 0.375);
  EXPECT_EQ(in("mape", "1").note,
            "some labels are 0; use wape, which allows that; the label is 0 in 1 of 2 rows");
  EXPECT_TRUE(std::isnan(report.get("mape").value));
  EXPECT_EQ(report.get("wape").value, 3.0 / 7);
  EXPECT_EQ(in("wape", "2").note, "every label is 0");
}

TEST_P(Cases, RatesOfAConfusionMatrix) {
  // One true positive, two false negatives, three false positives and four true negatives.
  const Report report =
      engine.evaluate(Binary{Ints{1, 1, 1, 0, 0, 0, 0, 0, 0, 0},
                             {{.predictions = Ints{1, 0, 0, 1, 1, 1, 0, 0, 0, 0}}}},
                      {.metrics = {"npv", "fpr", "fnr", "selection_rate"}});
  EXPECT_EQ(report.get("npv").value, 4.0 / 6);
  EXPECT_EQ(report.get("fpr").value, 3.0 / 7);
  EXPECT_EQ(report.get("fnr").value, 2.0 / 3);
  EXPECT_EQ(report.get("selection_rate").value, 0.4);
  for (const Result& result : report.results) EXPECT_EQ(result.interval, Interval::Wilson);
}

TEST_P(Cases, RSquaredDoesNotCancel) {
  const Report report = engine.evaluate(
      Regression{Doubles{1e9, 1e9 + 1, 1e9 + 2}, {{.predictions = Doubles{1e9, 1e9 + 1, 1e9 + 3}}}},
      values_of({"r2"}));
  EXPECT_EQ(report.get("r2").value, 0.5);
  EXPECT_EQ(engine.evaluate(Regression{Doubles(3, 0.1), {{.predictions = Doubles(3, 0.2)}}})
                .get("r2")
                .note,
            "the targets do not vary");
}

}  // namespace
}  // namespace bulkmetrics::test
