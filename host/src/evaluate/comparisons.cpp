#include "evaluate/comparisons.hpp"

#include <cmath>

#include "evaluate/caveats.hpp"

namespace bulkmetrics::host {

void fill_comparisons(const ResultBatch& batch, i32 model, const Variation& own,
                      const Variation& baseline, const std::vector<double>* delong) {
  const auto comparison_at = [&](i64 index) -> Comparison& {
    return batch.comparison(model, index);
  };
  batch.for_each([&](i64 index) {
    const Result& result = batch.result(model, index);
    const Result& first = batch.result(0, index);
    Comparison& comparison = comparison_at(index);
    comparison = {{result.model, result.slice, result.quantity,
                   kernels::difference_of(result.value, first.value)}};
    if (own.defined_parts[index] != baseline.defined_parts[index])
      comparison.note = "the two means are over different classes";
    if (std::isnan(comparison.value))
      comparison.note = (std::isnan(result.value) ? result : first).note;
  });

  const auto minus = [&](const Array<double>& a, const Array<double>& b) {
    return a.data() != nullptr ? batch.job.data.backend().differences(a, b) : Array<double>();
  };
  set_intervals(batch, comparison_at,
                {own.defined_parts, minus(own.bootstrap, baseline.bootstrap),
                 minus(own.jackknife, baseline.jackknife), delong},
                -1);

  batch.for_each([&](i64 index) {
    Comparison& comparison = comparison_at(index);
    comparison.p_value = p_value_of(comparison.value, comparison.std_error);
    if (!std::isnan(comparison.p_value) && sample_size(batch, index, own) < kReliableTest)
      add_caveat(comparison, kUnreliablePValue);
    if (comparison.std_error == 0 && comparison.value != 0)
      append_note(comparison.note, "the difference has no spread, so it has no p-value");
  });
}

void adjust_p_values(Report& report) {
  std::vector<std::vector<Comparison*>> families(report.quantities.size());
  for (Comparison& comparison : report.comparisons)
    families[comparison.quantity].push_back(&comparison);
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
