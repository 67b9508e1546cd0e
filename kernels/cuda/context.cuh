// A GPU, the one stream that all work goes to, and scratch memory in that stream's order.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <optional>
#include <type_traits>

#include "memory.hpp"

namespace bulkmetrics::kernels {

class CudaContext final : public Memory {
 public:
  CudaContext(int device, std::optional<void*> stream);

  cudaStream_t stream() const { return stream_; }
  int multiprocessors() const { return multiprocessors_; }

  /// Makes the device current, until `leave` restores the caller's.
  void enter();
  void leave() noexcept;
  void release_scratch();
  /// Including what the pool holds idle.
  i64 free_bytes() const;

  void* acquire(i64 bytes) override;
  void release(void* block, i64 bytes) noexcept override;
  void upload(void* target, const void* source, i64 bytes) override;
  void download(void* target, const void* source, i64 bytes) override;

 private:
  struct Destroy {
    void operator()(cudaStream_t stream) const noexcept;
    void operator()(cudaMemPool_t pool) const noexcept;
  };

  void create(std::optional<void*> stream);

  int device_;
  int callers_device_ = 0;
  int multiprocessors_ = 0;
  std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Destroy> own_stream_;
  std::unique_ptr<std::remove_pointer_t<cudaMemPool_t>, Destroy> pool_;
  cudaStream_t stream_ = nullptr;
};

}  // namespace bulkmetrics::kernels
