#include "kernels/cpu/executor.hpp"
#include "kernels/stages/staged_backend.hpp"

namespace bulkmetrics::kernels {

std::unique_ptr<Backend> make_cpu_backend(Workers& workers) {
  return std::make_unique<StagedBackend<CpuExecutor>>(workers);
}

}  // namespace bulkmetrics::kernels
