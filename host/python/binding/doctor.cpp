#include "binding/bindings.hpp"

#include <array>

#include "kernels/backend.hpp"
#include "kernels/common/draws.hpp"
#include "kernels/cpu/isa.hpp"
#include "kernels/devices.hpp"
#include "reference.hpp"

namespace bulkmetrics::python {
namespace {

using kernels::i64;
using Numbers = std::vector<double>;

const char* instruction_set() {
  constexpr std::array<const char*, 3> kNames = {"baseline", "AVX2", "AVX-512"};
  return kNames.at(static_cast<std::size_t>(kernels::detect_isa()));
}

/// Counts how often each row is drawn in one Poisson resample, without SIMD and without a GPU.
std::vector<i64> poisson_counts(i64 rows, std::uint64_t seed, i64 resample) {
  constexpr i64 kLanes = 8;  // One call of `draws` covers this many resamples.
  const kernels::PoissonTables& tables = kernels::poisson_tables();
  const kernels::Draw draw{
      .seed = seed, .entries = tables.entries.data(), .tables = tables.tables.data()};
  const kernels::PoissonDraws<kernels::ScalarSource> draws{
      {draw.entries}, draw, resample - resample % kLanes};
  std::vector<i64> counts(rows);
  for (i64 row = 0; row < rows; ++row) {
    std::array<std::int32_t, kLanes> lanes{};
    const i64 base = draws({static_cast<kernels::u64>(row), 1}, lanes.data());
    counts[row] = base + lanes.at(resample % kLanes);
  }
  return counts;
}

/// Each row is (labels, scores, weight, group), and each query is (metric, average, class).
Numbers reference_values(Task task, std::size_t columns, bool logits,
                         const std::vector<std::tuple<Numbers, Numbers, double, int>>& rows,
                         const std::vector<std::tuple<std::string, std::string, int>>& queries) {
  reference::Table table{static_cast<reference::Task>(task), columns, logits};
  for (const auto& [labels, scores, weight, group] : rows)
    table.rows.push_back({labels, scores, weight, group});
  Numbers values;
  values.reserve(queries.size());
  for (const auto& [metric, average, column] : queries)
    values.push_back(
        reference::evaluate(table, {metric, average, static_cast<std::size_t>(column)}));
  return values;
}

}  // namespace

void bind_doctor(nb::module_& module) {
  nb::class_<kernels::CudaBuild>(module, "CudaBuild")
      .def_ro("version", &kernels::CudaBuild::version)
      .def_ro("architectures", &kernels::CudaBuild::architectures);
  nb::class_<kernels::Card>(module, "Card")
      .def_ro("name", &kernels::Card::name)
      .def_ro("architecture", &kernels::Card::architecture)
      .def_ro("multiprocessors", &kernels::Card::multiprocessors)
      .def_ro("bytes", &kernels::Card::bytes);
  module.attr("compiler") = BM_COMPILER;
  module.def("instruction_set", instruction_set);
  module.def("cuda_build", kernels::cuda_build);
  module.def("cuda_problem", [] { return kernels::cuda_status().problem; });
  module.def("driver_version", kernels::driver_version);
  module.def("describe_card", kernels::describe_card);
  module.def("poisson_counts", poisson_counts);
  module.def("reference_values", reference_values);
}

}  // namespace bulkmetrics::python
