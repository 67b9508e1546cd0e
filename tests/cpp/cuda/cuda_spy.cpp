#include "cuda/cuda_spy.hpp"

#include <cuda_runtime.h>
#include <dlfcn.h>
#include <string_view>

using bulkmetrics::test::cuda_spy;
using bulkmetrics::test::has_own_context;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
extern "C" {

decltype(dlopen) __real_dlopen;
decltype(dlsym) __real_dlsym;
decltype(cudaSetDevice) __real_cudaSetDevice;
decltype(cudaMemcpyAsync) __real_cudaMemcpyAsync;
decltype(cudaDeviceGetAttribute) __real_cudaDeviceGetAttribute;
decltype(cudaMemPoolCreate) __real_cudaMemPoolCreate;

void* __wrap_dlopen(const char* name, int flags) {
  const bool is_driver = name != nullptr && std::string_view(name) == "libcuda.so.1";
  return has_own_context && is_driver ? &cuda_spy : __real_dlopen(name, flags);
}

/// The driver that stands in knows only of that context.
void* __wrap_dlsym(void* library, const char* name) {
  if (library != &cuda_spy) return __real_dlsym(library, name);
  const auto get_current = [](void** context) {
    *context = &cuda_spy;
    return 0;
  };
  return std::string_view(name) == "cuCtxGetCurrent" ? reinterpret_cast<void*>(+get_current)
                                                     : nullptr;
}

cudaError_t __wrap_cudaSetDevice(int device) {
  has_own_context = false;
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
  if (attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin && cuda_spy.shared_bytes > 0)
    *value = cuda_spy.shared_bytes;
  return status;
}

cudaError_t __wrap_cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* properties) {
  if (cuda_spy.hides_pools) return cudaErrorNotSupported;
  ++cuda_spy.pools_made;
  return __real_cudaMemPoolCreate(pool, properties);
}
}
// NOLINTEND(bugprone-reserved-identifier)
