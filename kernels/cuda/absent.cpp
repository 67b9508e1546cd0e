// Takes the place of this folder in a build without nvcc.
#include "bulkmetrics/errors.hpp"
#include "kernels/backend.hpp"
#include "kernels/devices.hpp"

namespace bulkmetrics::kernels {

CudaStatus cuda_status() { return {0, "this build has no CUDA support"}; }

bool cuda_has_started(int /*device*/) { return false; }

void on_gpu(int /*device*/, const Poll& /*poll*/,
            const std::function<void(const Poll&)>& /*work*/) {
  throw DeviceError(cuda_status().problem);
}

std::unique_ptr<Backend> make_cuda_backend(int /*device*/, std::optional<void*> /*stream*/,
                                           Workers& /*workers*/) {
  throw DeviceError(cuda_status().problem);
}

std::optional<CudaBuild> cuda_build() { return std::nullopt; }
int driver_version() { return 0; }
Card describe_card(int /*device*/) { throw DeviceError(cuda_status().problem); }

std::optional<int> device_holding(const void* /*address*/) {
  throw DeviceError(cuda_status().problem);
}

void wait_for_stream(void* /*stream*/) { throw DeviceError(cuda_status().problem); }

std::shared_ptr<void> allocate_on_device(i64 /*bytes*/) {
  throw DeviceError(cuda_status().problem);
}

void write_nans(const View& /*valid*/, const View& /*target*/) {
  throw DeviceError(cuda_status().problem);
}

}  // namespace bulkmetrics::kernels
