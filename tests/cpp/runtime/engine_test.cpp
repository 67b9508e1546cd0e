// Layouts, slices, figures, limits and the engine's life cycle.
#include <random>
#include <thread>

#include "support/backends.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

BM_ON_BOTH_BACKENDS(Engines);

TEST_P(Engines, EveryLayoutOfAMatrixGivesTheSameValues) {
  const Sample sample({.task = Task::Multiclass, .rows = 50, .classes = 9, .ties = true});
  std::vector<int> labels;
  std::vector<double> by_column(450);
  std::vector<float> padded(1000);
  std::vector<float> reversed(450);
  for (std::size_t row = 0; row < 50; ++row) {
    labels.push_back(static_cast<int>(sample.table.rows[row].labels[0]));
    for (std::size_t column = 0; column < 9; ++column) {
      by_column[column * 50 + row] = sample.table.rows[row].scores[column];
      padded[row * 20 + column] = reversed[(49 - row) * 9 + column] =
          static_cast<float>(by_column[column * 50 + row]);
    }
  }
  Columns with_gaps = Columns::row_major(padded, 20);
  with_gaps.list.resize(9);
  Columns backwards = Columns::row_major(Column(reversed.data() + 441, 450), 9);
  for (Column& column : backwards.list) column.stride = -column.stride;
  Columns mixed = with_gaps;
  mixed.list[4] = Columns::column_major(by_column, 9).list[4];

  const Options options = values_of({"roc_auc", "f1", "log_loss"});
  const Report expected = sample.evaluate(engine, options);
  for (const Columns& scores : {Columns::column_major(by_column, 9), with_gaps, backwards, mixed}) {
    const Report actual = engine.evaluate(Multiclass{labels, {{"m", scores}}}, options);
    for (std::size_t index = 0; index < expected.results.size(); ++index) {
      EXPECT_TRUE(same(actual.results.at(index).value, expected.results[index].value));
    }
  }
}

TEST_P(Engines, SlicesAreCrossedOrderedAndKeepMissingValues) {
  const std::vector<int> labels = {0, 1, 0, 1, 1, 0};
  const std::vector<int> towns = {0, 0, 1, -1, 2, 2};
  const std::vector<double> sizes = {1e15, 2.5, 2.5, NAN, -NAN, 2.5};
  const Column town = Column(towns).with_categories({"10", "b", "9", "unused"}).named("town");
  const Column size = Column(sizes).named("size");
  const Report report =
      engine.evaluate(Binary{.labels = labels,
                             .models = {{"m", labels}},
                             .rows = {.slices = {town, size, {town, size}, {size, town}}}},
                      values_of({"tp"}));
  std::string names;
  for (const Slice& slice : report.slices) {
    for (const auto& [column, value] : slice.key) names += value.value_or("?") + "/";
    names += std::to_string(slice.rows) + " ";
  }
  EXPECT_EQ(names,
            "6 9/2 10/2 b/1 ?/1 2.5/3 1000000000000000/1 ?/2 "
            "9/2.5/1 9/?/1 10/2.5/1 10/1000000000000000/1 b/2.5/1 ?/?/1 ");
  EXPECT_EQ(report.get("tp", {.slice = {{"size", std::nullopt}, {"town", "9"}}}).value, 1);
  EXPECT_THROW(report.get("tp", {.slice = {{"town", "unused"}}}), std::out_of_range);
}

TEST_P(Engines, TheWeakestSliceIsTheOneWithEvidence) {
  std::mt19937 random(4);
  std::normal_distribution<double> normal;
  std::vector<int> labels;
  std::vector<int> parts;
  std::vector<double> scores;
  for (int row = 0; row < 2300; ++row) {
    parts.push_back(row < 2000 ? row / 500 : row / 5);  // Four large slices and sixty of five rows.
    labels.push_back(row % 2);
    scores.push_back(normal(random) + labels.back() * (parts.back() == 2 ? 0.7 : 1.4));
    if (parts.back() == 400) scores.back() = -labels.back();
  }
  for (const std::int64_t resamples : {0, 64}) {
    const Report report =
        engine.evaluate(Binary{.labels = labels,
                               .models = {{"m", scores}},
                               .rows = {.slices = {Column(parts).named("part")}}},
                        {.metrics = {"roc_auc"},
                         .bootstrap = {.resamples = resamples, .interval = Interval::Percentile}});
    EXPECT_EQ(report.get("roc_auc", {.slice = {{"part", "400"}}}).value, 0);
    EXPECT_EQ(report.slices[report.results[report.weakest_slices.at(0).result].slice].key[0].second,
              "2");
  }
}

TEST_P(Engines, AWideMacroMicroGapNamesItsClasses) {
  std::vector<int> labels(100);
  std::fill_n(labels.begin(), 40, 1);
  const std::vector<int> predictions = labels;
  labels[99] = 2;
  const Report report =
      engine.evaluate(Multiclass{labels, {{.predictions = predictions}}}, values_of({}));
  ASSERT_TRUE(warns(report, "macro_micro_gap"));
  EXPECT_TRUE(report.warnings[0].message.ends_with("because of \"2\""))
      << report.warnings[0].message;
  EXPECT_EQ(report.confusion.at(0).cells, (std::vector<double>{59, 0, 0, 0, 40, 0, 1, 0, 0}));
}

TEST_P(Engines, FiguresSummariseTheWholeData) {
  Options options = values_of({});
  options.figures = true;
  const std::vector<int> labels = {0, 1, 1, 1};
  const std::vector<double> scores = {0.21, 0.25, 0.9, 1};
  const std::vector<double> weights = {3, 1, 2, 0};
  const Rows rows{.weight = weights};
  const Report binary =
      engine.evaluate(Binary{.labels = labels, .models = {{"m", scores}}, .rows = rows}, options);
  const Reliability& reliability = binary.reliability.at(0);
  EXPECT_EQ(reliability.observed, (std::vector<double>{0, 1, 1}));
  EXPECT_EQ(reliability.weight, (std::vector<double>{3, 1, 2}));
  EXPECT_TRUE(same(reliability.predicted[0], 0.21));
  EXPECT_EQ(binary.confusion.at(0).cells, (std::vector<double>{3, 0, 1, 2}));

  const Residuals residuals =
      engine.evaluate(Regression{scores, {{.predictions = labels}}, rows}, options).residuals.at(0);
  EXPECT_EQ(residuals.predicted, (std::vector<double>{0, 1}));
  EXPECT_TRUE(same(residuals.mean[1], -0.95 / 3));
  EXPECT_TRUE(same(residuals.deviation[1], 0.65 * std::sqrt(2) / 3));
  const auto bin = std::upper_bound(residuals.edges.begin(), residuals.edges.end(), 0.21) -
                   residuals.edges.begin() - 1;
  EXPECT_EQ(residuals.weight.at(bin), 3);
}

TEST_P(Engines, RequestsPastTheLimitsAreRefused) {
  const auto refused = [&](const Options& options, std::string_view part) {
    return refuses([&] { Sample({.slices = 3}).evaluate(engine, options); }, {part});
  };
  EXPECT_TRUE(refused({.bootstrap = {.resamples = 1000001}}, "from 0 to 1000000"));
  EXPECT_TRUE(refused({.bootstrap = {.confidence = 95}}, "between 0 and 1"));
  EXPECT_TRUE(refused({.metrics = {"area"}}, "roc_auc"));
  EXPECT_TRUE(refused({.metrics = {"partial_auc"}}, "partial_auc@0.1"));
  EXPECT_TRUE(refused({.metrics = {"ece@1.5"}}, "whole number"));
  EXPECT_TRUE(refused({.metrics = {"mae"}}, "binary task"));
  EXPECT_TRUE(
      refused({.metrics = {"ece@1000"}, .bootstrap = {.resamples = 1000000}}, "the limit is"));
  EXPECT_TRUE(refused({.bootstrap = {.bands = std::int64_t{1} << 62}}, "the limit is"));
}

TEST(Engine, ManySlicesRunInBatches) {
  Sample sample({.rows = 12000, .slices = 1});
  for (std::size_t row = 0; row < 12000; ++row) sample.slices[row] = static_cast<int>(row % 600);
  Engine engine({.device = Device::Cpu});
  const Options options{.metrics = {"roc_auc", "f1"}};
  const Report report = sample.evaluate(engine, options);
  const Slice& last = report.slices.at(600);
  const Report alone = sample.take(sample.rows_in(last)).evaluate(engine, options);
  for (const char* metric : {"roc_auc", "f1"}) {
    EXPECT_EQ(report.get(metric, {.slice = last.key}).low, alone.get(metric).low);
  }
}

TEST(Engine, AutoSaysWhyItChoseTheCpu) {
  Engine engine;
  const Report report = Sample({}).evaluate(engine, {});
  EXPECT_EQ(report.backend, "cpu");
  EXPECT_FALSE(report.backend_note.empty());
  EXPECT_TRUE(refuses([] { Engine({.device = Device::Cuda, .gpu = gpu_count()}); },
                      {"cannot run on cuda"}));
}

TEST(Engine, ProgressCanCancelAndTheEngineGoesOn) {
  Engine engine({.device = Device::Cpu});
  const Sample sample({.rows = 50000});
  Options endless{.bootstrap = {.resamples = 1000000}};
  endless.progress = [](double /*share*/) { throw std::domain_error("cancelled"); };
  EXPECT_THROW(sample.evaluate(engine, endless), std::domain_error);
  EXPECT_TRUE(same(sample.evaluate(engine, values_of({})).get("roc_auc").value,
                   reference::evaluate(sample.table, {"roc_auc"})));
}

TEST(Engine, SeparateEnginesRunSideBySide) {
  const Sample sample({.rows = 40000});
  std::array<double, 3> lows{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(lows.size());
    for (double& low : lows) {
      threads.emplace_back([&] {
        Engine engine({.device = Device::Cpu});
        low = sample.evaluate(engine, {.bootstrap = {.resamples = 200}}).get("roc_auc").low;
      });
    }
  }
  EXPECT_GT(lows[0], 0.5);
  EXPECT_TRUE(lows[0] == lows[1] && lows[1] == lows[2]);
}

}  // namespace
}  // namespace bulkmetrics::test
