#include "cuda_baselines.hpp"

#include <cub/device/device_radix_sort.cuh>
#include <memory>

#include "kernels/cuda/error.hpp"

namespace bulkmetrics::bench {
namespace {

template <class T>
std::shared_ptr<T> allocate(std::size_t size) {
  T* block = nullptr;
  BM_CUDA(cudaMalloc(&block, size * sizeof(T)));
  return {block, [](T* unused) { kernels::forgive(cudaFree(unused)); }};
}

}  // namespace

std::function<void()> bare_sort(const float* scores, std::int64_t rows) {
  const std::shared_ptr<float> sorted = allocate<float>(rows);
  std::size_t bytes = 0;
  BM_CUDA(cub::DeviceRadixSort::SortKeys(nullptr, bytes, scores, sorted.get(), rows));
  return [=, scratch = allocate<char>(bytes)]() mutable {
    BM_CUDA(cub::DeviceRadixSort::SortKeys(scratch.get(), bytes, scores, sorted.get(), rows));
    BM_CUDA(cudaStreamSynchronize(nullptr));
  };
}

std::function<void()> bare_copy(const float* scores, std::int64_t rows) {
  return [=, copy = allocate<float>(rows)] {
    BM_CUDA(cudaMemcpyAsync(copy.get(), scores, rows * sizeof(float), cudaMemcpyDeviceToDevice));
    BM_CUDA(cudaStreamSynchronize(nullptr));
  };
}

}  // namespace bulkmetrics::bench
