// Gates and verdicts from C++, and the statistics that they rest on.
#include <cmath>
#include <numbers>
#include <random>

#include "stats/block_length.hpp"
#include "stats/statistics.hpp"
#include "support/backends.hpp"
#include "support/same_report.hpp"

namespace bulkmetrics::test {
namespace {

using Doubles = std::vector<double>;
using Ints = std::vector<int>;

BM_ON_BOTH_BACKENDS(Gates);

Doubles normal_series(std::size_t size, double correlation, unsigned seed) {
  std::mt19937 random(seed);
  std::normal_distribution normal;
  Doubles series(size);
  for (double last = 0; double& value : series) value = last = correlation * last + normal(random);
  return series;
}

TEST_P(Gates, JudgeEverySliceThatTheyName) {
  const Ints sites{1, 1, 1, 2, 2, 2, 3};
  const Doubles values{4, 5, 6, 1, 2, 3, 0};
  const Report report = engine.evaluate(
      Mean{{{.name = "m", .predictions = values}}, {}, {.slices = {Column(sites).named("site")}}},
      {.min_rows = 2});
  EXPECT_TRUE(report.check("mean==3").passed());
  EXPECT_TRUE(report.check(" MEAN[site = *] >= +2e0").passed());
  EXPECT_EQ(report.check("mean[site=*]>=2").exempt, (std::vector<SliceKey>{{{"site", "3"}}}));
  EXPECT_FALSE(report.check("mean[site=*]>=2", 0).passed());
  EXPECT_FALSE(report.check("mean[site=3]>=0").passed());
  EXPECT_EQ(report.check("mean.value[site=2,site=1]>2").failures,
            std::vector<std::string>{"value is 2 for mean of m on site=2"});
  for (const char* condition : {"", "mean", "mean=3", "mean>nan", "mean>1 or 2", "mean[site]>1",
                                "mean[site=1>1", "mean]>[1", "mean.top>1", "mae>1", "diff.mean>0",
                                "mean[site=4]>1", "found_slices==0", ">1"})
    EXPECT_THROW(report.check(condition), InputError) << condition;
}

TEST_P(Gates, SurviveAnyText) {
  const Report report = engine.evaluate(Mean{{{.name = "m", .predictions = Doubles{1, 2}}}});
  const std::vector<std::string> pieces = {"mean", "diff.", "gap:", ".low", "[", "]",     "=", "*",
                                           ",",    ">",     "<",    "1",    " ", "model", "."};
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text = trial % 2 == 0 ? "mean" : "";
    for (auto count = random() % 8; count > 0; --count) text += pieces[random() % pieces.size()];
    try {
      report.check(text);
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 19'000);
  EXPECT_LT(refused, 20'000);
}

TEST_P(Gates, TheVerdictAllowsForTrainingRunsAndTime) {
  const Doubles errors = normal_series(600, 0.9, 1);
  Doubles times(errors.size());
  std::iota(times.begin(), times.end(), 0);
  const auto evaluate = [&](Engine& on, double lead) {
    std::vector<Doubles> values;
    for (const double luck : {-0.3, 0.0, 0.3, lead - 0.2, lead, lead + 0.2}) {
      for (double& value : values.emplace_back(errors)) value += luck;
    }
    Mean input{.rows = {.time = times}};
    for (std::size_t run = 0; run < values.size(); ++run)
      input.models.push_back({run < 3 ? "old" : "new", {}, values[run], {}, std::to_string(run)});
    return on.evaluate(input, {.bootstrap = {.resamples = 200}});
  };
  const Report close = evaluate(engine, 0.1);
  EXPECT_EQ(close.models.at(1).training_runs, 3);
  EXPECT_NEAR(close.comparison("mean").value, 0.1, 1e-12);
  EXPECT_EQ(close.verdict.rivals, Ints{0});
  EXPECT_EQ(evaluate(engine, 2).verdict.best_model, 1);
  EXPECT_GT(close.time_blocks.value_or(TimeBlocks{}).length, 20);
  Engine cpu({.device = Device::Cpu});
  expect_same(close, evaluate(cpu, 0.1));
}

TEST(Statistics, StudentsCriticalValuesAreExact) {
  EXPECT_NEAR(host::critical_t(0.95, 1), std::tan(0.475 * std::numbers::pi), 1e-11);
  EXPECT_NEAR(host::critical_t(0.999, 2), 0.999 * std::sqrt(2 / (1 - 0.999 * 0.999)), 1e-10);
  for (const double freedom : {0.5, 1.7, 9.0, 199.0}) {
    const double critical = host::critical_t(0.95, freedom);
    EXPECT_NEAR(host::p_value_of(critical, 1, freedom), 0.05, 1e-13);
    EXPECT_NEAR(host::freedom_of_critical(0.95, critical) / freedom, 1, 1e-9);
    EXPECT_NEAR(host::normal_deviate_of(-critical, freedom), -host::critical_z(0.95), 1e-12);
  }
}

TEST(Statistics, BlocksGrowWithTheMemory) {
  EXPECT_EQ(host::block_length(Doubles(500, 0.1)), 1);
  EXPECT_LT(host::block_length(normal_series(2000, 0, 1)), 8);
  EXPECT_GT(host::block_length(normal_series(2000, 0.5, 1)), 25);
  EXPECT_GT(host::block_length(normal_series(2000, 0.9, 1)), 90);
}

}  // namespace
}  // namespace bulkmetrics::test
