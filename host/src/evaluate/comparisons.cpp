#include "evaluate/comparisons.hpp"

#include <cmath>

namespace bulkmetrics::host {

void fill_comparisons(const ResultBatch& batch, i32 model, const Variation& own,
                      const Variation& baseline, const std::vector<double>* delong) {
  std::vector<Evidence> evidence(batch.size());
  batch.for_each([&](i64 index) {
    const Result& result = batch.result(model, index);
    const Result& first = batch.result(0, index);
    Comparison& comparison = batch.comparison(model, index);
    evidence[index] = paired(own.evidence[index], baseline.evidence[index]);
    comparison = {{result.model, result.slice, result.quantity,
                   kernels::difference_of(result.value, first.value)}};
    if (own.evidence[index].parts != baseline.evidence[index].parts)
      comparison.note = "the two means are over different classes";
    if (std::isnan(comparison.value))
      comparison.note = (std::isnan(result.value) ? result : first).note;
  });

  const auto minus = [&](const Array<double>& a, const Array<double>& b) {
    return a.data() != nullptr ? batch.job.data.backend().differences(a, b) : Array<double>();
  };
  set_comparison_intervals(batch, model,
                           {std::move(evidence), minus(own.bootstrap, baseline.bootstrap),
                            minus(own.jackknife, baseline.jackknife), delong});
}

void adjust_p_values(Report& report) {
  std::vector<std::vector<Comparison*>> families(2 * report.quantities.size());
  // The whole data's tests are a family of their own, so that adding slices does not weaken them.
  for (Comparison& comparison : report.comparisons) {
    const bool is_whole = report.slices[comparison.slice].key.empty();
    families[2 * comparison.quantity + (is_whole ? 0 : 1)].push_back(&comparison);
  }
  for (const std::vector<Comparison*>& family : families) {
    std::vector<double> p_values;
    p_values.reserve(family.size());
    for (const Comparison* comparison : family) p_values.push_back(comparison->p_value);
    p_values = holm(p_values);
    for (std::size_t test = 0; test < family.size(); ++test)
      family[test]->p_adjusted = p_values[test];
  }
}

}  // namespace bulkmetrics::host
