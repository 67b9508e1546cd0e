// A memory limit changes no number.
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <numeric>
#include <random>

#include "support/backends.hpp"
#include "support/same_report.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

BM_ON_BOTH_BACKENDS(Parts);

Options within(Options options, std::int64_t bytes) {
  options.memory_limit = bytes;
  return options;
}

/// The refusal of a scheme that needs all rows shows that the limit has an effect.
void expect_no_change(Engine& engine, const Input& input, const Options& options,
                      std::int64_t bytes) {
  Options whole = within(options, bytes);
  whole.bootstrap.scheme = Scheme::Multinomial;
  whole.bootstrap.resamples = 1;
  ASSERT_TRUE(
      refuses([&] { engine.evaluate(input, whole); }, {"multinomial scheme", "memory_limit"}));
  expect_same(engine.evaluate(input, within(options, bytes)),
              Engine({.device = Device::Cpu}).evaluate(input, options));
}

TEST_P(Parts, EqualTheWholeInEveryTask) {
  const bool simulated = GetParam() == Device::Cuda;  // It gets fewer steps, as each is slow there.
  for (Shape shape : shapes(simulated ? 40 : 400, simulated ? 0 : 4)) {
    shape.classes = std::min<std::size_t>(shape.classes, simulated ? 3 : 9);
    for (const int clusters : {0, 37}) {
      if (simulated && (shape.seed % 3 == 0) != (clusters > 0)) continue;
      SCOPED_TRACE(describe(shape) + ", clusters " + std::to_string(clusters));
      shape.clusters = clusters;
      const Options options{.metrics = {simulated ? "default" : "all"},
                            .bootstrap = {.resamples = simulated ? 8 : 140, .seed = 5},
                            .figures = !simulated || shape.seed == 1};
      Sample(shape).with_input([&](const Input& input) {
        expect_no_change(engine, input, options, simulated ? 2000 : 15'000);
        return Report{};
      });
    }
  }
}

TEST_P(Parts, PairModelsOnTheSameResamples) {
  Sample sample({.rows = 64, .slices = 2});
  for (const reference::Row& row : Sample({.rows = 64, .seed = 9}).table.rows)
    sample.rival.push_back(row.scores[0]);
  sample.with_input([&](const Input& input) {
    expect_no_change(
        engine, input,
        {.metrics = {"roc_auc", "brier"}, .bootstrap = {.resamples = 16, .keep_resamples = true}},
        4000);
    return Report{};
  });
}

TEST_P(Parts, CutTieGroupsAndRunsOfNegativesAnywhere) {
  std::mt19937 random(3);
  const bool simulated = GetParam() == Device::Cuda;
  for (int trial = 0; trial < (simulated ? 4 : 120); ++trial) {
    SCOPED_TRACE(trial);
    const unsigned values = std::array{1, 3, 12, 1000}[trial % 4];
    const unsigned rarity = std::array{2, 40, 1}[trial / 4 % 3];
    const std::size_t rows = simulated ? 90 : 500;
    std::vector<std::uint8_t> labels(rows);
    std::vector<float> scores(rows);
    std::vector<int> slices(rows);
    std::vector<int> counts(rows);
    for (std::size_t row = 0; row < rows; ++row) {
      labels[row] = row > 2 && random() % rarity == 0 ? 1 : 0;
      scores[row] = static_cast<float>(random() % values) - 1;
      slices[row] = random() % 8 == 0 ? static_cast<int>(random() % 9) : 4;
      counts[row] = static_cast<int>(random() % 3);
    }
    if (trial % 5 == 4) std::sort(scores.begin(), scores.end());
    Binary input{labels, {{"m", scores}}};
    if (!simulated) input.rows.slices = {Column(slices).named("s")};
    if (trial % 7 == 3) input.rows.count = counts;
    expect_no_change(engine, input,
                     {.metrics = {"roc_auc", "average_precision", "ks"},
                      .bootstrap = {.resamples = 16, .bands = 5},
                      .curves = 7},
                     1000);
  }
}

TEST(PartsOnAnyDevice, KeepManyClustersLargeIntegersAndFoldsApart) {
  constexpr std::int64_t kRows = 20'000;
  std::vector<int> labels(kRows);
  std::vector<std::int64_t> scores(kRows);
  std::vector<std::uint64_t> ids(kRows);
  std::vector<int> folds(kRows);
  std::mt19937 random(1);
  for (std::int64_t row = 0; row < kRows; ++row) {
    labels[row] = random() % 3 == 0 ? 1 : 0;
    scores[row] = (std::int64_t{1} << 60) + static_cast<std::int64_t>(random() % 50) + labels[row];
    ids[row] = (std::uint64_t{1} << 63) + random() % 6000;
    folds[row] = static_cast<int>(row / 7000);
  }
  Engine engine;
  const Options options{.bootstrap = {.resamples = 50}};
  expect_no_change(engine,
                   Binary{.labels = labels, .models = {{"m", scores}}, .rows = {.cluster = ids}},
                   options, 300'000);
  expect_no_change(engine,
                   Binary{.labels = labels, .models = {{"m", scores}}, .rows = {.fold = folds}},
                   options, 300'000);
}

TEST(PartsOnAnyDevice, SeeWhatOnlySomeBlocksHold) {
  std::vector<int> labels(600);
  std::vector<double> scores(600, kUndefined);
  std::vector<double> weights(600);
  for (std::size_t row = 200; row < 600; ++row) {
    labels[row] = row > 500 ? 1 : 0;
    scores[row] = static_cast<double>(row % 97) / (row < 590 ? 100 : 10);
    weights[row] = row < 300 ? 0 : 2;
  }
  const Binary input{.labels = Column(labels).with_categories({"stay", "go"}),
                     .models = {{"m", scores}},
                     .positive = "go",
                     .rows = {.weight = weights}};
  Engine engine;
  expect_no_change(engine, input,
                   {.metrics = {"all"}, .bootstrap = {.resamples = 20}, .missing = Missing::Drop},
                   9000);
}

TEST(PartsOnAnyDevice, NameFaultsByTheirRowInTheWholeInput) {
  std::vector<int> labels(1000);
  std::vector<float> scores(1000);
  const auto evaluate = [&] {
    Engine().evaluate(Binary{labels, {{"m", scores}}}, {.memory_limit = 3000});
  };
  scores[777] = scores[999] = NAN;
  EXPECT_TRUE(refuses(evaluate, {"at least 1 missing value", "row 777"}));
  scores[777] = scores[999] = 0;
  labels[0] = 1;
  labels[999] = 2;
  EXPECT_TRUE(refuses(evaluate, {R"("0", "1", "2")"}));
  labels.pop_back();
  EXPECT_TRUE(refuses(evaluate, {"1000 rows", "999"}));
}

TEST(PartsOnAnyDevice, RefuseByNameWhatNeedsAllRows) {
  Engine engine;
  const Sample plain({.rows = 500});
  EXPECT_TRUE(refuses(
      [&] {
        plain.evaluate(engine, {.bootstrap = {.interval = Interval::DeLong}, .memory_limit = 999});
      },
      {"DeLong"}));
  EXPECT_TRUE(
      refuses([&] { plain.evaluate(engine, {.curves = kEveryThreshold, .memory_limit = 999}); },
              {"curve"}));
  const auto choose = [&](const Input& input) {
    return engine.best_threshold(std::get<Binary>(input), {}, {.memory_limit = 999});
  };
  EXPECT_TRUE(refuses([&] { plain.with_input(choose); }, {"choosing a threshold", "memory_limit"}));
  const std::vector<std::uint8_t> many(5'000'000);
  EXPECT_TRUE(refuses(
      [&] {
        engine.evaluate(Binary{many, {{"m", many}}}, {.memory_limit = 1});
      },
      {"raise `memory_limit`"}));
}

TEST(PartsOnAnyDevice, AFullDiskIsAnErrorThatLeavesNoFile) {
  const std::filesystem::path folder =
      std::filesystem::path(testing::TempDir()) / ("spill" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  const Sample sample({.rows = 5000});
  const auto run_out_of_disk = [&] {
    setenv("TMPDIR", folder.c_str(), 1);
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit size{10'000, 10'000};
    setrlimit(RLIMIT_FSIZE, &size);
    try {
      Engine engine({.device = Device::Cpu});
      sample.evaluate(engine, {.memory_limit = 20'000});
    } catch (const StorageError& error) {
      std::cerr << error.what();
      std::_Exit(7);
    }
  };
  EXPECT_EXIT(run_out_of_disk(), testing::ExitedWithCode(7), "temporary file in .*spill");
  EXPECT_TRUE(std::filesystem::is_empty(folder));
  std::filesystem::remove_all(folder);
}

TEST_P(Parts, CountBeyondFourBillionRows) {
  // Score k has 3e9 negatives and k x 1e9 positives.
  constexpr std::int64_t kScores = 24;
  constexpr std::int64_t kBillion = 1'000'000'000;
  std::vector<int> labels;
  std::vector<float> scores;
  std::vector<std::int64_t> counts;
  double right = 0;
  double positives = 0;
  for (std::int64_t score = 0; score < kScores; ++score) {
    labels.insert(labels.end(), {0, 1});
    scores.insert(scores.end(), 2, static_cast<float>(score) / 32);
    counts.insert(counts.end(), {3 * kBillion, score * kBillion});
    positives += static_cast<double>(score);
    right += static_cast<double>(score) * (static_cast<double>(score) + 0.5);
  }
  const Binary input{.labels = labels, .models = {{"m", scores}}, .rows = {.count = counts}};
  const Options options{.metrics = {"roc_auc", "average_precision", "tn", "brier"},
                        .bootstrap = {.resamples = 32}};
  expect_no_change(engine, input, options, 1000);
  const Report report = engine.evaluate(input, within(options, 1000));
  EXPECT_EQ(report.slices[0].rows, (3 * kScores + static_cast<std::int64_t>(positives)) * kBillion);
  EXPECT_EQ(report.get("tn").value, 16 * 3e9);
  const Result& auc = report.get("roc_auc");
  EXPECT_TRUE(same(auc.value, right / positives / kScores));
  EXPECT_GT(auc.std_error, 5e-7);
  EXPECT_LT(auc.std_error, 3e-6);
}

}  // namespace
}  // namespace bulkmetrics::test
