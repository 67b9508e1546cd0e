#include "evaluate/comparisons.hpp"

#include <cmath>

#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

/// The whole data's tests are a family of their own, so that adding slices does not weaken them.
i64 family_of(const Report& report, const Comparison& comparison) {
  return 2 * i64{comparison.quantity} + (report.slices[comparison.slice].key.empty() ? 0 : 1);
}

}  // namespace

void fill_comparisons(const ResultBatch& batch, i32 pair, const Variation& own,
                      const Variation& baseline, const std::vector<double>* delong) {
  const ModelPair models = batch.job.plan.pairs[pair];
  std::vector<Evidence> evidence(batch.size());
  batch.for_each([&](i64 index) {
    const Result& result = batch.result(models.model, index);
    const Result& first = batch.result(models.baseline, index);
    Comparison& comparison = batch.comparison(pair, index);
    evidence[index] = paired(own.evidence[index], baseline.evidence[index]);
    comparison = {{result.model, result.slice, result.quantity,
                   kernels::difference_of(result.value, first.value)}};
    comparison.baseline = models.baseline;
    if (own.evidence[index].parts != baseline.evidence[index].parts)
      comparison.note = "the two means are over different classes";
    if (std::isnan(comparison.value))
      comparison.note = (std::isnan(result.value) ? result : first).note;
  });

  const auto minus = [&](const Array<double>& a, const Array<double>& b) {
    return a.data() != nullptr ? batch.job.data.backend().differences(a, b) : Array<double>();
  };
  set_comparison_intervals(batch, pair,
                           {std::move(evidence), minus(own.bootstrap, baseline.bootstrap),
                            minus(own.jackknife, baseline.jackknife), delong});
}

void adjust_p_values(Report& report) {
  std::vector<std::vector<Comparison*>> families(2 * report.quantities.size());
  for (Comparison& comparison : report.comparisons)
    families[family_of(report, comparison)].push_back(&comparison);
  for (const std::vector<Comparison*>& family : families) {
    std::vector<double> p_values;
    p_values.reserve(family.size());
    for (const Comparison* comparison : family) p_values.push_back(comparison->p_value);
    p_values = holm(p_values);
    for (std::size_t test = 0; test < family.size(); ++test)
      family[test]->p_adjusted = p_values[test];
  }
}

void note_detectable_differences(double confidence, Report& report) {
  constexpr double kPower = 0.8;
  std::vector<double> tests(2 * report.quantities.size());
  for (const Comparison& comparison : report.comparisons)
    tests[family_of(report, comparison)] += std::isnan(comparison.p_value) ? 0 : 1;
  // A lone difference meets the strictest of Holm's bounds. The interval's width stands for the
  // standard error, since it allows for small data.
  std::vector<double> factors;
  factors.reserve(tests.size());
  for (const double count : tests) {
    const double bound = critical_z(1 - (1 - confidence) / std::max(count, 1.0));
    factors.push_back((bound + normal_quantile(kPower)) / (2 * critical_z(confidence)));
  }
  for (Comparison& comparison : report.comparisons) {
    if (!(comparison.p_adjusted >= 1 - confidence && comparison.high > comparison.low)) continue;
    const double least =
        factors[family_of(report, comparison)] * (comparison.high - comparison.low);
    append_note(
        comparison.note,
        cat("not significant; this data could detect a difference of about ", rounded(least, 2)));
  }
}

void keep_comparisons_with(i32 baseline, Report& report) {
  std::erase_if(report.comparisons, [&](const Comparison& each) {
    return each.model != baseline && each.baseline != baseline;
  });
  for (Comparison& comparison : report.comparisons) {
    if (comparison.baseline == baseline) continue;
    std::swap(comparison.model, comparison.baseline);
    comparison.value = 0 - comparison.value;
    comparison.low = 0 - std::exchange(comparison.high, 0 - comparison.low);
  }
}

}  // namespace bulkmetrics::host
