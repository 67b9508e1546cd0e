// Sharing a process and its GPUs with other libraries.
#include <cuda_runtime.h>

#include <numeric>
#include <thread>

#include "cuda/cuda_spy.hpp"
#include "support/backends.hpp"
#include "support/same_report.hpp"
#include "support/sample.hpp"

namespace bulkmetrics::test {
namespace {

using kernels::i64;

class Neighbours : public OnBackend {
 protected:
  void TearDown() override { cuda_spy.reset(); }

  const Sample sample{{.rows = 200, .slices = 2}};
  const Options options{.bootstrap = {.resamples = 16}};

  void expect_right(Engine& on_gpu) const {
    Engine cpu({.device = Device::Cpu});
    expect_same(sample.evaluate(on_gpu, options), sample.evaluate(cpu, options));
  }
};

INSTANTIATE_TEST_SUITE_P(, Neighbours, testing::Values(Device::Cuda), backend_name);

i64 free_on_gpu() {
  std::size_t free = 0;
  std::size_t total = 0;
  EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  return static_cast<i64>(free);
}

TEST_P(Neighbours, AJobForOneGpuTouchesNoOther) {
  if (gpu_count() < 2) GTEST_SKIP() << "only one GPU";
  cuda_spy.reset();
  {
    Engine second({.device = Device::Cuda, .gpu = 1});
    expect_right(second);
    second.release_memory();
  }
  EXPECT_EQ(cuda_spy.devices_set, 0b10);
  int current = -1;
  EXPECT_EQ(cudaGetDevice(&current), cudaSuccess);
  EXPECT_EQ(current, 0);
}

TEST_P(Neighbours, AnEarlierErrorIsNeitherOursNorLost) {
  void* block = nullptr;
  ASSERT_EQ(cudaMalloc(&block, std::size_t{1} << 50), cudaErrorMemoryAllocation);
  expect_right(engine);
  engine = Engine();
  EXPECT_EQ(cudaGetLastError(), cudaErrorMemoryAllocation);
}

TEST_P(Neighbours, TheCallersOwnContextStaysCurrent) {
  expect_right(engine);
  has_own_context = true;
  expect_right(engine);
  engine = Engine();
  EXPECT_TRUE(std::exchange(has_own_context, false));
}

TEST_P(Neighbours, ACardWithTuringsSharedMemoryGivesTheSameNumbers) {
  const Sample large({.task = Task::Regression, .rows = 33'000});
  const Report expected = large.evaluate(engine, options);
  cuda_spy.shared_bytes = 64 << 10;
  Engine small({.device = Device::Cuda});
  const Report found = large.evaluate(small, options);
  for (std::size_t index = 0; index < found.results.size(); ++index) {
    EXPECT_TRUE(found.results[index].condensed);
    EXPECT_EQ(found.results[index].std_error, expected.results[index].std_error);
  }
}

TEST_P(Neighbours, AGpuNeedsNoMemoryPools) {
  cuda_spy.reset();
  cuda_spy.hides_pools = true;
  expect_right(engine);
  engine.release_memory();
  EXPECT_EQ(cuda_spy.pools_made, 0);
}

TEST_P(Neighbours, AllEnginesTogetherKeepAtMostOneGibibyte) {
  constexpr i64 kGibibyte = i64{1} << 30;
  const auto first = make_backend();
  const auto second = make_backend();
  const i64 before = free_on_gpu();
  for (kernels::Backend* backend : {first.get(), second.get()}) {
    for (const i64 bytes : {kGibibyte / 4, kGibibyte})
      backend->memory().release(backend->memory().acquire(bytes + 1), bytes + 1);
    backend->leave();
  }
  EXPECT_LE(before - free_on_gpu(), kGibibyte);
  first->release_scratch();
  EXPECT_EQ(free_on_gpu(), before);
}

TEST_P(Neighbours, ProgressIsToldOnTheCallersThreadAndCanCancel) {
  const Sample large({.rows = 20'000});
  Options endless{.bootstrap = {.resamples = 1'000'000, .scheme = Scheme::Multinomial}};
  endless.progress = [caller = std::this_thread::get_id()](double /*share*/) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    throw std::domain_error("cancelled");
  };
  EXPECT_THROW(large.evaluate(engine, endless), std::domain_error);
  // A pending error sends the work to a thread of its own.
  void* block = nullptr;
  ASSERT_NE(cudaMalloc(&block, std::size_t{1} << 50), cudaSuccess);
  EXPECT_THROW(large.evaluate(engine, endless), std::domain_error);
  cudaGetLastError();
  expect_right(engine);
}

TEST_P(Neighbours, HostColumnsGoUpNarrowedThroughPinnedMemory) {
  constexpr i64 kRows = 100'000;
  std::vector<i64> labels(kRows);
  std::vector<float> scores(kRows);
  for (i64 row = 0; row < kRows; ++row) {
    labels[row] = row % 2;
    scores[row] = static_cast<float>(row % 4);
  }
  cuda_spy.reset();
  const Report report = engine.evaluate(Binary{labels, {{"m", scores}}}, values_of({"roc_auc"}));
  EXPECT_EQ(report.get("roc_auc").value, 0.75);
  EXPECT_GE(cuda_spy.pinned_upload_bytes, 5 * kRows);
  EXPECT_LT(cuda_spy.pinned_upload_bytes, 5 * kRows + 1000);
  // Nothing promises that pageable memory has been read when its copy returns.
  EXPECT_EQ(cuda_spy.pageable_upload_bytes, 0);

  // CUDA has started by now, so a job of this size gains from the GPU, and a smaller one does not.
  Engine automatic;
  EXPECT_EQ(automatic.evaluate(Binary{labels, {{"m", scores}}}, values_of({"roc_auc"})).backend,
            "cuda");
  EXPECT_EQ(sample.evaluate(automatic, options).backend, "cpu");
}

TEST_P(Neighbours, AnUploadLargerThanTheRingArrivesWhole) {
  const auto backend = make_backend();
  std::vector<i64> values(5'000'003);
  std::iota(values.begin(), values.end(), 0);
  EXPECT_TRUE(kernels::Array<i64>(backend->memory(), values).to_host() == values);
}

}  // namespace
}  // namespace bulkmetrics::test
