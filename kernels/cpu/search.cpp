#include "kernels/stages/search.hpp"

#include "kernels/cpu/executor.hpp"
#include "kernels/stages/compiled_apart.hpp"

namespace bulkmetrics::kernels {

BM_COMPILE_SEARCH(CpuExecutor);

}  // namespace bulkmetrics::kernels
