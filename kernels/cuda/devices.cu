#include "kernels/devices.hpp"

#include "kernels/cuda/driver.hpp"
#include "kernels/cuda/error.hpp"

namespace bulkmetrics::kernels {
namespace {

/// Asks the driver, if the process has loaded it. The runtime would answer too, but only after
/// creating a context on the current GPU, which may not be the one that holds the address.
std::optional<int> ask_driver(const void* address) {
  const auto get_attribute = BM_DRIVER_FUNCTION(cuPointerGetAttribute);
  if (get_attribute == nullptr) return std::nullopt;
  int device = -1;
  const CUresult status = get_attribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                        reinterpret_cast<CUdeviceptr>(address));
  return status == CUDA_SUCCESS && device >= 0 ? std::optional(device) : std::nullopt;
}

__global__ void write_nans_kernel(View valid, View target) {
  const i64 threads = i64{gridDim.x} * blockDim.x;
  for (i64 index = i64{blockIdx.x} * blockDim.x + threadIdx.x; index < target.size();
       index += threads) {
    const i64 row = index / target.columns;
    const i64 column = index % target.columns;
    if (valid.number(row, column) != 0) continue;
    // A float of any width is NaN when all of its bits are set.
    auto* bytes = const_cast<std::byte*>(target.address(row, column));
    for (i64 byte = 0; byte < size_of(target.type); ++byte) bytes[byte] = std::byte{0xff};
  }
}

}  // namespace

std::optional<CudaBuild> cuda_build() { return CudaBuild{CUDART_VERSION, {__CUDA_ARCH_LIST__}}; }

int driver_version() {
  int version = 0;
  forgive(cudaDriverGetVersion(&version));
  return version;
}

Card describe_card(int device) {
  cudaDeviceProp properties{};
  BM_CUDA(cudaGetDeviceProperties(&properties, device));
  return {properties.name, 100 * properties.major + 10 * properties.minor,
          properties.multiProcessorCount, static_cast<i64>(properties.totalGlobalMem)};
}

std::optional<int> device_holding(const void* address) {
  if (const std::optional<int> device = ask_driver(address)) return device;
  cudaPointerAttributes attributes{};
  BM_CUDA(cudaPointerGetAttributes(&attributes, address));
  if (attributes.type == cudaMemoryTypeUnregistered) return std::nullopt;
  return attributes.device;
}

void wait_for_stream(void* stream) {
  BM_CUDA(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)));
}

std::shared_ptr<void> allocate_on_device(i64 bytes) {
  void* block = nullptr;
  BM_CUDA(cudaMalloc(&block, bytes));
  return {block, [](void* allocated) { forgive(cudaFree(allocated)); }};
}

void write_nans(const View& valid, const View& target) {
  constexpr i64 kThreads = 256;
  constexpr i64 kMaxBlocks = 4096;
  cudaLaunchConfig_t launch{};
  launch.gridDim = clamped<i64>(divide_up(target.size(), kThreads), 1, kMaxBlocks);
  launch.blockDim = kThreads;
  launch.stream = cudaStreamLegacy;
  BM_CUDA(cudaLaunchKernelEx(&launch, write_nans_kernel, valid, target));
}

}  // namespace bulkmetrics::kernels
