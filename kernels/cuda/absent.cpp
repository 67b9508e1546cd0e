// Takes the place of this folder in a build without nvcc.
#include "backend.hpp"
#include "bulkmetrics/errors.hpp"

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

}  // namespace bulkmetrics::kernels
