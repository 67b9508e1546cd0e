#include "kernels/cuda/executor.cuh"
#include "kernels/stages/blocks.hpp"
#include "kernels/stages/choose.hpp"
#include "kernels/stages/compiled_apart.hpp"
#include "kernels/stages/curve.hpp"
#include "kernels/stages/influences.hpp"
#include "kernels/stages/sums.hpp"
#include "kernels/stages/sweep.hpp"

namespace bulkmetrics::kernels {

BM_COMPILE_SWEEPS(CudaExecutor);

}  // namespace bulkmetrics::kernels
