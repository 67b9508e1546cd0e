// A GPU, the one stream that all work goes to, and scratch memory in that stream's order.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <optional>

#include "cuda/error.cuh"
#include "cuda/pool.cuh"
#include "cuda/upload_ring.cuh"

namespace bulkmetrics::kernels {

/// The device must be current for all but the destructor; see `on_gpu`.
class CudaContext final : public Memory {
 public:
  CudaContext(int device, std::optional<void*> stream, Workers& workers);
  ~CudaContext() override;

  cudaStream_t stream() const { return stream_; }
  int multiprocessors() const { return multiprocessors_; }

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
  /// Waits for all earlier work. The job may be cancelled here, and before each launch.
  void wait();

  template <class Kernel, class... Arguments>
  void launch(Kernel kernel, i64 blocks, int threads, const Arguments&... arguments) {
    if (blocks == 0) return;
    workers_.poll();
    kernel<<<static_cast<unsigned>(blocks), threads, 0, stream_>>>(arguments...);
    BM_CUDA(cudaGetLastError());
  }

 private:
  int device_;
  Workers& workers_;
  int multiprocessors_ = 0;
  std::shared_ptr<DevicePool> pool_;
  std::optional<UploadRing> ring_;
  cudaStream_t stream_ = nullptr;
  bool owns_stream_;
};

}  // namespace bulkmetrics::kernels
