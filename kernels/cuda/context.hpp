// A GPU, the one stream that all work goes to, and scratch memory in that stream's order.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <optional>

#include "kernels/cuda/error.hpp"
#include "kernels/cuda/pool.hpp"
#include "kernels/cuda/staging_ring.hpp"

namespace bulkmetrics::kernels {

/// The device must be current for all but the destructor; see `on_gpu`.
class CudaContext final : public Memory {
 public:
  CudaContext(int device, std::optional<void*> stream, Workers& workers);
  ~CudaContext() override;

  /// For queueing work.
  cudaStream_t stream() {
    is_idle_ = false;
    return stream_;
  }
  int multiprocessors() const { return multiprocessors_; }

  /// The most shared memory that one block can have.
  int shared_bytes() const { return shared_bytes_; }

  /// Waits for all work, and gives back the scratch memory beyond what is kept between calls.
  void leave() noexcept;
  void release_scratch();
  /// Including what the pool holds idle.
  i64 free_bytes() const;

  void* acquire(i64 bytes) override { return pool_->allocate(bytes, stream_); }
  void release(void* block, i64 /*bytes*/) noexcept override { pool_->free(block, stream_); }
  void upload(void* target, const void* source, i64 bytes) override;
  void upload_filled(void* target, i64 bytes, const Filler& fill) override;
  void download(void* target, const void* source, i64 bytes) override;

  Array<i64> zeros(i64 size);
  /// Gives the caller a chance to cancel the job.
  void poll() const { workers_.poll(); }
  /// Waits for all earlier work, and polls.
  void wait();

 private:
  StagingRing& ring() { return ring_ ? *ring_ : ring_.emplace(); }
  void synchronise();

  int device_;
  Workers& workers_;
  int multiprocessors_ = 0;
  int shared_bytes_ = 0;
  std::shared_ptr<DevicePool> pool_;
  std::optional<StagingRing> ring_;
  cudaStream_t stream_ = nullptr;
  bool owns_stream_;
  bool is_idle_ = false;  // No kernel or copy was queued since the last wait.
};

}  // namespace bulkmetrics::kernels
