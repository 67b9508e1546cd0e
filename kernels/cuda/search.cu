#include "kernels/stages/search.hpp"

#include "kernels/cuda/executor.cuh"
#include "kernels/stages/compiled_apart.hpp"

namespace bulkmetrics::kernels {

BM_COMPILE_SEARCH(CudaExecutor);

}  // namespace bulkmetrics::kernels
