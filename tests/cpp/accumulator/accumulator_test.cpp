#include <numeric>
#include <random>

#include "support/backends.hpp"
#include "support/same_report.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

BM_ON_BOTH_BACKENDS(Batches);

void feed(const Sample& sample, std::size_t begin, std::size_t end, Accumulator& accumulator) {
  std::vector<std::size_t> rows(end - begin);
  std::iota(rows.begin(), rows.end(), begin);
  sample.take(rows).with_input([&](const Input& input) {
    accumulator.update(input);
    return Report{};
  });
}

/// Through uneven batches, two accumulators, and their saved form.
Report accumulate(const Sample& sample, const Options& options, Device device) {
  const std::size_t rows = sample.table.rows.size();
  Accumulator first(options, {.device = device});
  Accumulator second(options, {.device = device});
  feed(sample, 0, 1, first);
  feed(sample, 1, rows / 3, first);
  first = Accumulator::load(first.save(), {.device = device});
  feed(sample, rows / 3, rows / 2, first);
  feed(sample, rows / 2, rows, second);
  first.merge(Accumulator::load(second.save()));
  return first.result();
}

TEST_P(Batches, GiveTheReportOfAllRows) {
  const bool simulated = GetParam() == Device::Cuda;
  Engine cpu({.device = Device::Cpu});
  for (Shape shape : shapes(simulated ? 40 : 300, 3)) {
    SCOPED_TRACE(describe(shape));
    shape.groups = false;
    const Sample sample(shape);
    Options options{.metrics = {simulated ? "default" : "all"},
                    .bootstrap = {.resamples = simulated ? 0 : 40},
                    .figures = !simulated};
    const Report whole = sample.evaluate(cpu, options);
    expect_same(accumulate(sample, options, GetParam()), whole);
    options.memory_limit = 10'000;
    if (!simulated) expect_same(accumulate(sample, options, GetParam()), whole);
  }
}

TEST_P(Batches, KeepTheValuesWhenTheyKeepNoRows) {
  Engine cpu({.device = Device::Cpu});
  for (Shape shape : shapes(GetParam() == Device::Cuda ? 40 : 300, 3)) {
    SCOPED_TRACE(describe(shape));
    shape.groups = false;
    const Sample sample(shape);
    const bool regression = shape.task == Task::Regression;
    Options options =
        values_of(regression ? std::vector<std::string>{"all"}
                             : std::vector<std::string>{"accuracy", "f1", "mcc", "tp"});
    if (regression) options.bootstrap.resamples = 8;
    expect_same(accumulate(sample, options, GetParam()), sample.evaluate(cpu, options), false);
  }
}

TEST(Accumulating, RunningSumsDrawAsTheWholeDoesUntilTheyAreMerged) {
  const Sample sample({.task = Task::Regression,
                       .rows = 500,
                       .weighting = Weighting::Any,
                       .counts = true,
                       .slices = 3});
  const Options options{.bootstrap = {.resamples = 100}};
  Accumulator accumulator(options);
  for (std::size_t row = 0; row < 500; row += 50) feed(sample, row, row + 50, accumulator);
  Engine engine;
  expect_same(accumulator.result(), sample.evaluate(engine, options));
}

TEST(Accumulating, TwoShardsWithTheSameRowsDrawApart) {
  for (const Task task : {Task::Binary, Task::Regression}) {
    const Sample sample({.task = task, .rows = 3000, .weighting = Weighting::Any});
    const char* metric = task == Task::Binary ? "roc_auc" : "mae";
    const Options options{.metrics = {metric}, .bootstrap = {.resamples = 2000}};
    Accumulator all(options);
    Accumulator shard(options);
    feed(sample, 0, 3000, shard);
    for (int copy = 0; copy < 4; ++copy) all.merge(shard);
    EXPECT_NEAR(all.result().get(metric).std_error / shard.result().get(metric).std_error, 0.5,
                0.04);
  }
}

TEST(Accumulating, StaysSmallWhereRowsAreNotNeeded) {
  constexpr std::int64_t kRows = 150'000;
  std::mt19937 random(1);
  std::vector<std::int64_t> labels(kRows);
  std::vector<float> scores(kRows);
  std::vector<std::uint16_t> halves(kRows);
  for (std::int64_t row = 0; row < kRows; ++row) {
    labels[row] = static_cast<std::int64_t>(random() % 2);
    scores[row] = std::generate_canonical<float, 24>(random);
    halves[row] = static_cast<std::uint16_t>(0x3000 + random() % 2000 + 99 * labels[row]);
  }
  const auto growth = [&](const Input& input, const Options& options) {
    Accumulator accumulator(options);
    accumulator.update(input);
    const std::int64_t first = accumulator.bytes();
    accumulator.update(input);
    EXPECT_EQ(accumulator.rows(), 2 * kRows);
    EXPECT_TRUE(same(accumulator.result().results[0].value,
                     Engine().evaluate(input, options).results[0].value));
    return static_cast<double>(accumulator.bytes() - first) / kRows;
  };
  const Options few{.bootstrap = {.resamples = 4}};
  EXPECT_NEAR(growth(Binary{labels, {{"m", scores}}}, few), 5, 0.01);
  EXPECT_LT(growth(Binary{labels, {{"m", Column(halves.data(), kRows, DataType::Float16)}}}, few),
            0.03);
  EXPECT_EQ(growth(Binary{.labels = labels, .models = {{"m", scores}}, .rows = {.weight = scores}},
                   values_of({"f1"})),
            0);
  EXPECT_EQ(growth(Regression{labels, {{.predictions = scores}}}, few), 0);
}

TEST(Accumulating, RunningSumsKeepTheDigitsOfLargeTargets) {
  Accumulator large(values_of({"r2"}));
  Accumulator constant(values_of({"r2"}));
  for (const double row : {0, 1, 2}) {
    const std::vector target = {1e9 + row};
    const std::vector predicted = {1e9 + row + (row == 2 ? 1 : 0)};
    large.update(Regression{target, {{.predictions = predicted}}});
    const std::vector tenths(3, 0.1);
    const std::vector weights = {0.3, 0.7 + row, 1.1};
    constant.update(Regression{tenths, {{.predictions = weights}}, {.weight = weights}});
  }
  EXPECT_TRUE(same(large.result().get("r2").value, 0.5));
  EXPECT_EQ(constant.result().get("r2").note, "the targets do not vary");
}

TEST(Accumulating, ABadBatchLosesNothing) {
  const std::vector labels = {0, 0, 1, 1};
  const std::vector scores = {0.1, 0.4, 0.35, 0.8};
  Accumulator accumulator(values_of({"roc_auc"}));
  EXPECT_TRUE(refuses([&] { accumulator.result(); }, {"no rows"}));
  accumulator.update(Binary{labels, {{"m", scores}}});
  const std::string before = accumulator.save();
  const std::vector spoilt = {0.1, 0.2, kUndefined, 0.3};
  const std::vector twos = {2, 2, 2, 2};
  EXPECT_TRUE(refuses(
      [&] {
        accumulator.update(Binary{labels, {{"m", spoilt}}});
      },
      {"missing value", "row 2"}));
  EXPECT_TRUE(refuses(
      [&] {
        accumulator.update(Binary{twos, {{"m", scores}}});
      },
      {R"("0", "1", "2")"}));
  EXPECT_TRUE(refuses(
      [&] {
        accumulator.update(Binary{labels, {{"other", scores}}});
      },
      {"models"}));
  EXPECT_TRUE(refuses([&] { accumulator.merge(Accumulator()); }, {"different options"}));
  EXPECT_EQ(accumulator.save(), before);
  EXPECT_EQ(accumulator.result().get("roc_auc").value, 0.75);

  EXPECT_TRUE(
      refuses([&] { Accumulator::load(before.substr(0, before.size() - 1)); }, {"damaged"}));
  std::string later = before;
  later[before.find('\n') + 1] = 99;
  EXPECT_TRUE(refuses([&] { Accumulator::load(later); }, {"format 99", "upgrade"}));
}

}  // namespace
}  // namespace bulkmetrics::test
