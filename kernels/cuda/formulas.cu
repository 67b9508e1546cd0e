#include "cuda/executor.cuh"
#include "stages/compiled_apart.hpp"
#include "stages/formulas.hpp"
#include "stages/summary.hpp"

namespace bulkmetrics::kernels {

BM_COMPILE_FORMULAS(CudaExecutor);

}  // namespace bulkmetrics::kernels
