#include "kernels/cuda/pool.hpp"

#include <cstdint>
#include <map>
#include <mutex>

#include "kernels/cuda/error.hpp"

namespace bulkmetrics::kernels {

std::shared_ptr<DevicePool> DevicePool::of(int device) {
  static std::mutex mutex;
  static std::map<int, std::weak_ptr<DevicePool>> pools;
  const std::lock_guard lock(mutex);
  std::shared_ptr<DevicePool> pool = pools[device].lock();
  if (!pool) pools[device] = pool = std::make_shared<DevicePool>(device);
  return pool;
}

DevicePool::DevicePool(int device) {
  int supported = 0;
  BM_CUDA(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, device));
  if (supported == 0) return;
  // A pool of our own can keep its memory without changing the application's default pool.
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  BM_CUDA(cudaMemPoolCreate(&pool_, &properties));
  // With a lower threshold, every wait within a job would give memory back.
  std::uint64_t keep_everything = UINT64_MAX;
  forgive(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep_everything));
}

DevicePool::~DevicePool() {
  if (pool_ != nullptr) forgive(cudaMemPoolDestroy(pool_));
}

void* DevicePool::allocate(i64 bytes, cudaStream_t stream) {
  void* block = nullptr;
  if (pool_ != nullptr) {
    BM_CUDA(cudaMallocFromPoolAsync(&block, bytes, pool_, stream));
  } else {
    BM_CUDA(cudaMalloc(&block, bytes));
  }
  return block;
}

void DevicePool::free(void* block, cudaStream_t stream) noexcept {
  if (pool_ != nullptr) return forgive(cudaFreeAsync(block, stream));
  forgive(cudaStreamSynchronize(stream));
  forgive(cudaFree(block));
}

void DevicePool::trim(i64 bytes) noexcept {
  // The driver keeps at least what it is asked to, in whole chunks. So the aim is lowered until
  // the limit holds.
  for (i64 aim = bytes; idle_bytes() > bytes; aim = aim / 8 * 7) {
    forgive(cudaMemPoolTrimTo(pool_, aim));
    if (aim == 0) return;
  }
}

i64 DevicePool::idle_bytes() const noexcept {
  return bytes_of(cudaMemPoolAttrReservedMemCurrent) - bytes_of(cudaMemPoolAttrUsedMemCurrent);
}

i64 DevicePool::bytes_of(cudaMemPoolAttr attribute) const noexcept {
  std::uint64_t bytes = 0;
  if (pool_ != nullptr) forgive(cudaMemPoolGetAttribute(pool_, attribute, &bytes));
  return static_cast<i64>(bytes);
}

}  // namespace bulkmetrics::kernels
