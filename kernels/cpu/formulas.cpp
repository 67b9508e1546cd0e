#include "stages/formulas.hpp"
#include "cpu/executor.hpp"
#include "stages/compiled_apart.hpp"
#include "stages/summary.hpp"

namespace bulkmetrics::kernels {

BM_COMPILE_FORMULAS(CpuExecutor);

}  // namespace bulkmetrics::kernels
