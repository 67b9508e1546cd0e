#include "cuda/executor.cuh"
#include "stages/choose.hpp"
#include "stages/compiled_apart.hpp"
#include "stages/curve.hpp"
#include "stages/sums.hpp"
#include "stages/sweep.hpp"

namespace bulkmetrics::kernels {

BM_COMPILE_SWEEPS(CudaExecutor);

}  // namespace bulkmetrics::kernels
