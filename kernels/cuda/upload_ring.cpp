#include "kernels/cuda/upload_ring.hpp"

#include <bit>
#include <utility>

#include "kernels/cuda/error.hpp"

namespace bulkmetrics::kernels {
namespace {

constexpr i64 kBufferBytes = i64{16} << 20;
constexpr i64 kTaskBytes = i64{128} << 10;

}  // namespace

UploadRing::~UploadRing() {
  for (const Buffer& buffer : buffers_) {
    if (buffer.copied != nullptr) forgive(cudaEventDestroy(buffer.copied));
    if (buffer.data != nullptr) forgive(cudaFreeHost(buffer.data));
  }
}

UploadRing::Buffer& UploadRing::take(i64 bytes) {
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

void UploadRing::upload(void* target, i64 bytes, const Memory::Filler& fill, Workers& workers,
                        cudaStream_t stream) {
  for (i64 first = 0; first < bytes; first += kBufferBytes) {
    const i64 size = min(kBufferBytes, bytes - first);
    Buffer& buffer = take(size);
    std::byte* staged = static_cast<std::byte*>(buffer.data) + buffer.used;
    buffer.used += divide_up(size, 64) * 64;
    workers.run_ranges(size, kTaskBytes, [&](Range range, int /*worker*/) {
      fill({first + range.begin, first + range.end}, staged + range.begin);
    });
    BM_CUDA(cudaMemcpyAsync(static_cast<std::byte*>(target) + first, staged, size,
                            cudaMemcpyHostToDevice, stream));
    BM_CUDA(cudaEventRecord(buffer.copied, stream));
  }
}

}  // namespace bulkmetrics::kernels
