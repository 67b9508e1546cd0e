#include "kernels/cuda/executor.cuh"
#include "kernels/stages/staged_backend.hpp"

namespace bulkmetrics::kernels {

std::unique_ptr<Backend> make_cuda_backend(int device, std::optional<void*> stream,
                                           Workers& workers) {
  return std::make_unique<StagedBackend<CudaExecutor>>(device, stream, workers);
}

}  // namespace bulkmetrics::kernels
