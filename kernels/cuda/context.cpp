#include "kernels/cuda/context.hpp"

#include <cstring>

#include "kernels/backend.hpp"

namespace bulkmetrics::kernels {
namespace {

/// A model that is being trained on the same GPU needs the rest.
constexpr i64 kKeptBytes = i64{1} << 30;
/// A small download is mostly a wait, and one into pageable memory waits twice.
constexpr i64 kMostStagedBytes = i64{128} << 10;

}  // namespace

CudaContext::CudaContext(int device, std::optional<void*> stream, Workers& workers)
    : device_(device), workers_(workers), pool_(DevicePool::of(device)), owns_stream_(!stream) {
  BM_CUDA(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, device_));
  BM_CUDA(cudaDeviceGetAttribute(&shared_bytes_, cudaDevAttrMaxSharedMemoryPerBlockOptin, device_));
  if (owns_stream_) {
    // A blocking stream: it waits for whatever the caller queued on the default stream.
    BM_CUDA(cudaStreamCreate(&stream_));
  } else {
    // The job may run on another thread. The legacy stream waits for every thread's own stream.
    stream_ =
        *stream == cudaStreamPerThread ? cudaStreamLegacy : static_cast<cudaStream_t>(*stream);
  }
}

CudaContext::~CudaContext() {
  try {
    on_gpu(device_, {}, [&](const Poll& /*poll*/) {
      ring_.reset();
      pool_.reset();
      if (owns_stream_) forgive(cudaStreamDestroy(stream_));
    });
  } catch (const std::exception&) {
    // The runtime is shutting down or the device is lost, and either frees all of these.
  }
}

void CudaContext::leave() noexcept {
  // After an error, kernels may still be reading columns that the caller is about to free.
  if (!is_idle_ || pool_->idle_bytes() > kKeptBytes) forgive(cudaStreamSynchronize(stream_));
  if (ring_) ring_->on_stream_idle();
  pool_->trim(kKeptBytes);
}

void CudaContext::release_scratch() {
  BM_CUDA(cudaStreamSynchronize(stream_));
  pool_->trim(0);
  ring_.reset();
}

i64 CudaContext::free_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  BM_CUDA(cudaMemGetInfo(&free, &total));
  return static_cast<i64>(free) + pool_->idle_bytes();
}

void CudaContext::upload(void* target, const void* source, i64 bytes) {
  upload_filled(target, bytes, [&](Range range, std::byte* staged) {
    std::memcpy(staged, static_cast<const std::byte*>(source) + range.begin, range.size());
  });
}

void CudaContext::upload_filled(void* target, i64 bytes, const Filler& fill) {
  ring().upload(target, bytes, fill, workers_, stream());
}

void CudaContext::download(void* target, const void* source, i64 bytes) {
  if (bytes > kMostStagedBytes) {
    BM_CUDA(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToHost, stream()));
    return wait();
  }
  const void* staged = ring().download(source, bytes, stream());
  synchronise();
  std::memcpy(target, staged, bytes);
  poll();
}

void CudaContext::synchronise() {
  BM_CUDA(cudaStreamSynchronize(stream_));
  is_idle_ = true;
  if (ring_) ring_->on_stream_idle();
}

void CudaContext::wait() {
  synchronise();
  poll();
}

Array<i64> CudaContext::zeros(i64 size) {
  Array<i64> values(*this, size);
  BM_CUDA(cudaMemsetAsync(values.data(), 0, size * sizeof(i64), stream()));
  return values;
}

}  // namespace bulkmetrics::kernels
