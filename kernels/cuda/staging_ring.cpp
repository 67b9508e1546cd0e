#include "kernels/cuda/staging_ring.hpp"

#include <bit>
#include <utility>

#include "kernels/cuda/error.hpp"

namespace bulkmetrics::kernels {
namespace {

constexpr i64 kBufferBytes = i64{16} << 20;
constexpr i64 kTaskBytes = i64{128} << 10;

}  // namespace

StagingRing::~StagingRing() {
  for (const Buffer& buffer : buffers_) {
    if (buffer.copied != nullptr) forgive(cudaEventDestroy(buffer.copied));
    if (buffer.data != nullptr) forgive(cudaFreeHost(buffer.data));
  }
}

StagingRing::Buffer& StagingRing::with_room(i64 bytes) {
  if (Buffer& last = buffers_[turn_ % buffers_.size()]; last.used + bytes <= last.bytes)
    return last;
  Buffer& buffer = buffers_[++turn_ % buffers_.size()];
  if (buffer.copied == nullptr)
    BM_CUDA(cudaEventCreateWithFlags(&buffer.copied, cudaEventDisableTiming));
  if (std::exchange(buffer.used, 0) > 0) BM_CUDA(cudaEventSynchronize(buffer.copied));
  if (buffer.bytes >= bytes) return buffer;
  // Pinning is slow, so small jobs pin little.
  buffer.bytes = 0;
  if (buffer.data != nullptr) BM_CUDA(cudaFreeHost(std::exchange(buffer.data, nullptr)));
  const u64 size = std::bit_ceil(static_cast<u64>(max(bytes, kTaskBytes)));
  BM_CUDA(cudaMallocHost(&buffer.data, size));
  buffer.bytes = static_cast<i64>(size);
  return buffer;
}

std::byte* StagingRing::take(Buffer& buffer, i64 bytes) {
  return static_cast<std::byte*>(buffer.data) +
         std::exchange(buffer.used, buffer.used + divide_up(bytes, 64) * 64);
}

const void* StagingRing::download(const void* source, i64 bytes, cudaStream_t stream) {
  std::byte* staged = take(with_room(bytes), bytes);
  BM_CUDA(cudaMemcpyAsync(staged, source, bytes, cudaMemcpyDeviceToHost, stream));
  return staged;
}

void StagingRing::upload(void* target, i64 bytes, const Memory::Filler& fill, Workers& workers,
                         cudaStream_t stream) {
  for (i64 first = 0; first < bytes; first += kBufferBytes) {
    const i64 size = min(kBufferBytes, bytes - first);
    Buffer& buffer = with_room(size);
    std::byte* staged = take(buffer, size);
    workers.run_ranges(size, kTaskBytes, [&](Range range, int /*worker*/) {
      fill({first + range.begin, first + range.end}, staged + range.begin);
    });
    BM_CUDA(cudaMemcpyAsync(static_cast<std::byte*>(target) + first, staged, size,
                            cudaMemcpyHostToDevice, stream));
    BM_CUDA(cudaEventRecord(buffer.copied, stream));
  }
}

}  // namespace bulkmetrics::kernels
