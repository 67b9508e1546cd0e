#include "kernels/stages/formulas.hpp"
#include "kernels/cpu/executor.hpp"
#include "kernels/stages/compiled_apart.hpp"
#include "kernels/stages/compute.hpp"
#include "kernels/stages/summary.hpp"

namespace bulkmetrics::kernels {

BM_COMPILE_FORMULAS(CpuExecutor);

}  // namespace bulkmetrics::kernels
