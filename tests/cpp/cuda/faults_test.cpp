// A GPU that is short of memory. These tests need the simulator's settings, which .ci/faults makes.
#include <cuda_runtime.h>

#include <functional>
#include <random>

#include "support/backends.hpp"
#include "support/same_report.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

std::size_t used_on_gpu() {
  std::size_t free = 0;
  std::size_t total = 0;
  EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  return total - free;
}

Report on_cpu(const Input& input, const Options& options) {
  return Engine({.device = Device::Cpu}).evaluate(input, options);
}

struct ScoredRows {
  std::vector<std::uint8_t> labels;
  std::vector<float> scores;

  ScoredRows(int rows, unsigned values) {
    std::mt19937 random(1);
    for (int row = 0; row < rows; ++row) {
      labels.push_back(random() % 2);
      scores.push_back(static_cast<float>(random() % values + labels.back()) / 0x1p20F);
    }
  }

  Binary input() const { return {labels, {{"m", scores}}}; }
};

/// One allocation of the process fails. The script tries each in turn, until none is left.
class FailedAllocation : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("CUDASIM_FAIL_ALLOC") == nullptr) GTEST_SKIP() << "no allocation will fail";
  }

  void TearDown() override {
    if (IsSkipped()) return;
    engine.release_memory();
    EXPECT_EQ(used_on_gpu(), 0);
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    if (!failed) std::cout << "no allocation failed\n";
  }

  void try_twice(const std::function<void()>& call) {
    try {
      call();
    } catch (const DeviceError& error) {
      EXPECT_NE(std::string(error.what()).find("memory"), std::string::npos) << error.what();
      failed = true;
      call();
    }
  }

  void evaluate(const Sample& sample, const Options& options) {
    engine = Engine({.device = Device::Cuda});
    sample.with_input([&](const Input& input) {
      try_twice([&] { expect_same(engine.evaluate(input, options), on_cpu(input, options)); });
      return Report{};
    });
  }

  Engine engine;
  bool failed = false;
};

TEST_F(FailedAllocation, InABinaryJob) {
  evaluate(Sample({.rows = 30, .slices = 2}),
           {.metrics = {"average_precision", "f1"},
            .bootstrap = {.resamples = 8, .interval = Interval::Percentile}});
}

TEST_F(FailedAllocation, InAMulticlassJob) {
  evaluate(Sample({.task = Task::Multiclass, .rows = 30, .classes = 3}), values_of({"default"}));
}

TEST_F(FailedAllocation, InAJobInParts) {
  Options options = values_of({"roc_auc"});
  options.memory_limit = 200;
  evaluate(Sample({.rows = 32}), options);
}

TEST_F(FailedAllocation, InAnAccumulator) {
  const ScoredRows rows(30, 9);
  Accumulator accumulator(values_of({"roc_auc"}), {.device = Device::Cuda});
  try_twice([&] { accumulator.update(rows.input()); });
  try_twice(
      [&] { expect_same(accumulator.result(), on_cpu(rows.input(), values_of({"roc_auc"}))); });
}

TEST_F(FailedAllocation, UnderAutoMovesTheJobToTheCpu) {
  const ScoredRows rows(20'000, 2);
  const Options options{.metrics = {"roc_auc"}, .bootstrap = {.resamples = 5000}};
  kernels::on_gpu(0, {},
                  [](const kernels::Poll& /*poll*/) {});  // The job is too small to start CUDA for.
  Report report = engine.evaluate(rows.input(), options);
  failed = report.backend == "cpu";
  ASSERT_EQ(warns(report, "gpu_failed"), failed);
  if (!failed) return;
  report.warnings.pop_back();
  expect_same(report, on_cpu(rows.input(), options));
  EXPECT_EQ(engine.evaluate(rows.input(), options).backend, "cuda");
}

TEST(SmallGpu, TakesMoreScoresThanItCouldHold) {
  if (std::getenv("CUDASIM_MEMORY") == nullptr) GTEST_SKIP() << "the memory is not small";
  std::size_t free = 0;
  std::size_t total = 0;
  ASSERT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  for (const unsigned values : {1U, 1U << 16}) {
    const ScoredRows rows(static_cast<int>(total / sizeof(float)), values);
    // The bins of `ace`, a default for such low scores, take a megabyte whatever the rows.
    const Options options{
        .metrics = {"roc_auc", "average_precision", "recall", "calibration_ratio"},
        .bootstrap = {.resamples = 8, .interval = Interval::Percentile}};
    expect_same(Engine({.device = Device::Cuda}).evaluate(rows.input(), options),
                on_cpu(rows.input(), options));
  }
  EXPECT_EQ(used_on_gpu(), 0);
}

}  // namespace
}  // namespace bulkmetrics::test
