#include "evaluate/delong.hpp"

#include <algorithm>
#include <cmath>

#include "aggregate/ranking.hpp"

namespace bulkmetrics::host {
namespace {

double variance_of_mean(double rows, double sum, double squares) {
  return rows < 2 ? kNaN : std::max(squares - sum * sum / rows, 0.0) / (rows * (rows - 1));
}

/// Computes each slice's standard error from the placements `a`, or from `a` - `b` if `b` is given.
std::vector<double> errors_of(SamplingDesign& design, const SampleSizes& sample_sizes,
                              const Array<double>& a, const View& b) {
  const Terms terms{.kind = TermKind::Moments,
                    .a = view_of(a.data(), a.size()),
                    .b = b,
                    .label = design.data.positive()};
  const SumTable table =
      sum_slices(design, design.by_slice(), {0, design.slicing.size}, terms, design.units({}), {})
          .to_host();
  std::vector<double> errors;
  for (i64 slice = 0; slice < design.slicing.size; ++slice) {
    const auto& sums = table.at(slice, 0, 0).of;
    errors.push_back(
        std::sqrt(variance_of_mean(sample_sizes.of_class(slice, 0).rows, sums[0], sums[1]) +
                  variance_of_mean(sample_sizes.of_class(slice, 1).rows, sums[2], sums[3])));
  }
  return errors;
}

}  // namespace

std::vector<DeLongErrors> delong_errors(PreparedData& data, const Slicing& slicing,
                                        const SampleSizes& sample_sizes) {
  SamplingDesign design(data, slicing, {.resamples = 0}, false);
  std::vector<DeLongErrors> errors(data.models.size());
  Array<double> baseline;
  for (std::size_t model = 0; model < errors.size(); ++model) {
    if (!data.models[model].scores) continue;
    kernels::RankRequest request =
        rank_request(design, data.models[model], kernels::Layout::PerColumn);
    request.keep_items = true;
    Array<double> placements = data.backend().placements(data.backend().rank(request));
    errors[model].own = errors_of(design, sample_sizes, placements, {});
    if (baseline.data() != nullptr) {
      errors[model].paired =
          errors_of(design, sample_sizes, placements, view_of(baseline.data(), data.rows));
    }
    if (model == 0) baseline = std::move(placements);
  }
  return errors;
}

}  // namespace bulkmetrics::host
