// What only the CUDA back end has: device memory and the caller's stream.
#include <cuda_runtime.h>

#include "support/backends.hpp"

namespace bulkmetrics::test {
namespace {

using Gpu = OnBackend;
INSTANTIATE_TEST_SUITE_P(, Gpu, testing::Values(Device::Cuda), backend_name);

TEST_P(Gpu, ReadsDeviceMemoryInPlaceOnTheCallersStream) {
  const std::vector<int> labels = {0, 0, 1, 1};
  const std::vector<float> scores = {0.1, 0.4, 0.35, 0.8};
  cudaStream_t stream = nullptr;
  float* on_device = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  ASSERT_EQ(cudaMalloc(&on_device, 4 * sizeof(float)), cudaSuccess);
  ASSERT_EQ(
      cudaMemcpyAsync(on_device, scores.data(), 4 * sizeof(float), cudaMemcpyHostToDevice, stream),
      cudaSuccess);
  const Binary input{labels, {{"m", Column(on_device, 4, 0)}}};
  {
    Engine automatic({.stream = stream});
    for (int call = 0; call < 2; ++call) {
      const Report report = automatic.evaluate(input, {.bootstrap = {.resamples = 8}});
      EXPECT_EQ(report.backend, "cuda");
      EXPECT_EQ(report.get("roc_auc").value, 0.75);
      automatic.release_memory();
    }
  }
  EXPECT_TRUE(refuses([&] { Engine({.device = Device::Cpu}).evaluate(input); }, {"on GPU 0"}));

  std::vector<float> after(4);
  ASSERT_EQ(cudaMemcpy(after.data(), on_device, 4 * sizeof(float), cudaMemcpyDeviceToHost),
            cudaSuccess);
  EXPECT_EQ(after, scores);
  EXPECT_EQ(cudaFree(on_device), cudaSuccess);
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
}

}  // namespace
}  // namespace bulkmetrics::test
