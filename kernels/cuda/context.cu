#include "cuda/context.cuh"

#include <cstdint>

#include "backend.hpp"
#include "cuda/error.cuh"

namespace bulkmetrics::kernels {

CudaStatus cuda_status() {
  int devices = 0;
  // Without a driver this fails and leaves the count unwritten, so any error means no GPU.
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (status == cudaSuccess && devices > 0) return {devices, {}};
  forgive(status);
  const bool absent = status == cudaSuccess || status == cudaErrorNoDevice;
  if (status == cudaErrorInsufficientDriver)
    return {0, "no CUDA driver, or one too old for this build"};
  return {0, absent ? "no GPU was found" : cudaGetErrorString(status)};
}

CudaContext::CudaContext(int device, std::optional<void*> stream) : device_(device) {
  enter();
  try {
    create(stream);
  } catch (...) {
    leave();
    throw;
  }
  leave();
}

void CudaContext::create(std::optional<void*> stream) {
  BM_CUDA(cudaDeviceGetAttribute(&multiprocessors_, cudaDevAttrMultiProcessorCount, device_));
  if (stream) {
    stream_ = static_cast<cudaStream_t>(*stream);
  } else {
    // A blocking stream: it waits for whatever the caller queued on the default stream.
    BM_CUDA(cudaStreamCreate(&stream_));
    own_stream_.reset(stream_);
  }

  // A pool of our own can keep its memory without changing the application's default pool.
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device_};
  cudaMemPool_t pool = nullptr;
  BM_CUDA(cudaMemPoolCreate(&pool, &properties));
  pool_.reset(pool);
  std::uint64_t keep_everything = UINT64_MAX;
  BM_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything));
}

void CudaContext::Destroy::operator()(cudaStream_t stream) const noexcept {
  forgive(cudaStreamDestroy(stream));
}

void CudaContext::Destroy::operator()(cudaMemPool_t pool) const noexcept {
  forgive(cudaMemPoolDestroy(pool));
}

void CudaContext::enter() {
  BM_CUDA(cudaGetDevice(&callers_device_));
  BM_CUDA(cudaSetDevice(device_));
}

void CudaContext::leave() noexcept {
  // After an error, kernels may still be reading columns that the caller is about to free.
  if (pool_) forgive(cudaStreamSynchronize(stream_));
  forgive(cudaSetDevice(callers_device_));
}

void CudaContext::release_scratch() {
  BM_CUDA(cudaStreamSynchronize(stream_));
  BM_CUDA(cudaMemPoolTrimTo(pool_.get(), 0));
}

i64 CudaContext::free_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  std::uint64_t reserved = 0;
  std::uint64_t used = 0;
  BM_CUDA(cudaMemGetInfo(&free, &total));
  BM_CUDA(cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrReservedMemCurrent, &reserved));
  BM_CUDA(cudaMemPoolGetAttribute(pool_.get(), cudaMemPoolAttrUsedMemCurrent, &used));
  return static_cast<i64>(free + reserved - used);
}

void* CudaContext::acquire(i64 bytes) {
  void* block = nullptr;
  BM_CUDA(cudaMallocFromPoolAsync(&block, bytes, pool_.get(), stream_));
  return block;
}

void CudaContext::release(void* block, i64 /*bytes*/) noexcept {
  forgive(cudaFreeAsync(block, stream_));
}

void CudaContext::upload(void* target, const void* source, i64 bytes) {
  // Pageable memory is staged before this returns. The caller's columns may be pinned, but those
  // outlive the evaluation.
  BM_CUDA(cudaMemcpyAsync(target, source, bytes, cudaMemcpyHostToDevice, stream_));
}

void CudaContext::download(void* target, const void* source, i64 bytes) {
  BM_CUDA(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToHost, stream_));
  BM_CUDA(cudaStreamSynchronize(stream_));
}

}  // namespace bulkmetrics::kernels
