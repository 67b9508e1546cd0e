#include "cuda/cuda_spy.hpp"

#include <cuda_runtime.h>

using bulkmetrics::test::cuda_spy;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" {

decltype(cudaSetDevice) __real_cudaSetDevice;
decltype(cudaMemcpyAsync) __real_cudaMemcpyAsync;
decltype(cudaDeviceGetAttribute) __real_cudaDeviceGetAttribute;
decltype(cudaMemPoolCreate) __real_cudaMemPoolCreate;

cudaError_t __wrap_cudaSetDevice(int device) {
  cuda_spy.devices_set |= 1U << device;
  return __real_cudaSetDevice(device);
}

cudaError_t __wrap_cudaMemcpyAsync(void* target, const void* source, size_t bytes,
                                   cudaMemcpyKind kind, cudaStream_t stream) {
  cudaPointerAttributes memory{};
  if (kind == cudaMemcpyHostToDevice && cudaPointerGetAttributes(&memory, source) == cudaSuccess) {
    (memory.type == cudaMemoryTypeHost ? cuda_spy.pinned_upload_bytes
                                       : cuda_spy.pageable_upload_bytes) += bytes;
  }
  return __real_cudaMemcpyAsync(target, source, bytes, kind, stream);
}

cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const cudaError_t status = __real_cudaDeviceGetAttribute(value, attribute, device);
  if (attribute == cudaDevAttrMemoryPoolsSupported && cuda_spy.hides_pools) *value = 0;
  return status;
}

cudaError_t __wrap_cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  if (cuda_spy.hides_pools) return cudaErrorNotSupported;
  ++cuda_spy.pools_made;
  return __real_cudaMemPoolCreate(pool, properties);
}
}
// NOLINTEND(bugprone-reserved-identifier)
