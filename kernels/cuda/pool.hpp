// A GPU's scratch memory. All engines of a process share it, so that together they keep no more
// between calls than one would.
#pragma once

#include <cuda_runtime.h>

#include <memory>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

/// The device must be current for every call, and when the last owner lets go.
class DevicePool {
 public:
  static std::shared_ptr<DevicePool> of(int device);

  explicit DevicePool(int device);
  DevicePool(const DevicePool&) = delete;
  DevicePool& operator=(const DevicePool&) = delete;
  ~DevicePool();

  void* allocate(i64 bytes, cudaStream_t stream);
  void free(void* block, cudaStream_t stream) noexcept;
  /// Gives idle memory back to the driver until at most this much is held.
  void trim(i64 bytes) noexcept;
  i64 idle_bytes() const noexcept;

 private:
  i64 bytes_of(cudaMemPoolAttr attribute) const noexcept;

  cudaMemPool_t pool_ = nullptr;  // Null on a GPU that has no pools, as some virtual ones do.
};

}  // namespace bulkmetrics::kernels
