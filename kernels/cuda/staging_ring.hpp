// Copies through pinned memory, which the bus moves several times as fast as pageable memory.
#pragma once

#include <cuda_runtime.h>

#include <array>

#include "kernels/cpu/workers.hpp"
#include "kernels/memory.hpp"

namespace bulkmetrics::kernels {

/// The workers fill one of two buffers while the other is being copied. Small copies share a
/// buffer until it is full, so they seldom wait.
class StagingRing {
 public:
  StagingRing() = default;
  StagingRing(const StagingRing&) = delete;
  StagingRing& operator=(const StagingRing&) = delete;
  ~StagingRing();

  void upload(void* target, i64 bytes, const Memory::Filler& fill, Workers& workers,
              cudaStream_t stream);
  /// Queues a download. Its bytes are at the result from the next wait until the next copy.
  const void* download(const void* source, i64 bytes, cudaStream_t stream);
  /// Says that the stream has finished all earlier copies, which spares waiting for them.
  void on_stream_idle() {
    for (Buffer& buffer : buffers_) buffer.used = 0;
  }

 private:
  struct Buffer {
    void* data = nullptr;
    i64 bytes = 0;
    cudaEvent_t copied = nullptr;
    i64 used = 0;  // The bytes that copies may still be using.
  };

  /// A buffer with this much room left. It may have to wait until the next one has been copied.
  Buffer& with_room(i64 bytes);
  /// Takes this much of a buffer's room.
  static std::byte* take(Buffer& buffer, i64 bytes);

  std::array<Buffer, 2> buffers_;
  std::size_t turn_ = 0;
};

}  // namespace bulkmetrics::kernels
