#include "analyses/numbers.hpp"

#include <cmath>
#include "core/text.hpp"

namespace bulkmetrics::host {

Scores numbers_in(const PreparedData& data, const Slicing& categories) {
  std::vector<double> table;
  table.reserve(categories.size);
  for (const SliceKey& key : categories.keys)
    table.push_back(key[0].second ? parse_number(*key[0].second) : kNaN);
  const View view =
      view_of(data.workspace.keep(look_up(data.backend(), categories.of_row, table)), data.rows);
  return {view, data.backend().column_stats(view)};
}

kernels::Distribution distribution_of(SamplingDesign& design, const Scores& numbers) {
  Backend& backend = design.data.backend();
  // The ranking requires labels but the distribution ignores them, so zeros will do.
  const Array<u8> zeros = backend.zeros(design.data.rows);
  return backend.distribution(backend.rank({.items = {.scores = numbers.view,
                                                      .positive = zeros.data(),
                                                      .slice = design.slicing.of_row.data(),
                                                      .slices = design.slicing.size},
                                            .stats = numbers.stats,
                                            .units = design.unweighted_units(),
                                            .weights = design.weights(),
                                            .total_units = design.data.total_rows,
                                            .keep_scores = true}));
}

std::vector<double> bin_edges(Backend& backend, const kernels::Distribution& of, i64 bins) {
  std::vector<double> edges = backend.quantiles(of, bins);
  for (i64 edge = 0; edge < std::ssize(edges); ++edge) {
    if ((edge + 1) % (bins - 1) != 0 && edges[edge] == edges[edge + 1])
      edges[edge] = std::nextafter(edges[edge], -kInfinity);
  }
  return edges;
}

}  // namespace bulkmetrics::host
