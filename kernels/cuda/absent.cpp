// Takes the place of this folder in a build without nvcc.
#include "backend.hpp"
#include "bulkmetrics/errors.hpp"

namespace bulkmetrics::kernels {

CudaStatus cuda_status() { return {0, "this build has no CUDA support"}; }

std::unique_ptr<Backend> make_cuda_backend(int /*device*/, std::optional<void*> /*stream*/) {
  throw DeviceError(cuda_status().problem);
}

}  // namespace bulkmetrics::kernels
