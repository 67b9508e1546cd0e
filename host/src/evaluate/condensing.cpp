#include "evaluate/condensing.hpp"

#include <algorithm>

namespace bulkmetrics::host {
namespace {

/// Marks the cells, at [slice][cell], that only condensed records read.
Flags unneeded_cells(std::span<const ResultBatch> batches, i64 cells) {
  Flags unneeded(batches[0].slices.size() * cells, 1);
  for (const ResultBatch& batch : batches) {
    if (batch.metric().is(kNoInterval)) continue;
    for (i64 index = 0; index < batch.size(); ++index) {
      if (batch.condensed[index] != 0) continue;
      const i64 label = batch.estimand(index).label;
      const Range read = label >= 0 && cells > 1 ? Range{label, label + 1} : Range{0, cells};
      std::fill_n(unneeded.begin() + batch.slice_in_batch(index) * cells + read.begin, read.size(),
                  0);
    }
  }
  return unneeded;
}

}  // namespace

Flags records_to_condense(const ResultBatch& batch,
                          std::span<const std::unique_ptr<MetricEvaluator>> evaluators) {
  Flags condensed(batch.size(), 1);
  for (i32 model = 0; model < std::ssize(evaluators) && any(condensed); ++model) {
    if (!batch.has_results(model)) continue;
    const Flags possible = evaluators[model]->can_condense(batch.slices, batch.of_metric.estimands);
    std::ranges::transform(condensed, possible, condensed.begin(), std::bit_and<u8>{});
  }
  return condensed;
}

ResampledValues resample(MetricEvaluator& evaluator, std::span<const ResultBatch> batches,
                         const Resampling& resampling) {
  const Range slices = batches[0].slices;
  if (std::ranges::none_of(batches, any, &ResultBatch::condensed))
    return evaluator.resample(slices, resampling);

  Resampling of_rest = resampling;
  of_rest.skipped =
      unneeded_cells(batches, evaluator.skips_classes() ? evaluator.cells_per_slice() : 1);
  return [batches, of_rows = all(of_rest.skipped) ? nullptr : evaluator.resample(slices, of_rest),
          of_condensed = evaluator.resample_condensed(slices, resampling)](
             std::span<const Estimand> estimands) {
    const ResultBatch& batch = *std::ranges::find_if(batches, [&](const ResultBatch& each) {
      return each.metric().find([&](const Metric& part) { return &part == estimands[0].metric; }) !=
             nullptr;
    });
    if (!any(batch.condensed)) return of_rows(estimands);
    Array<double> values = of_condensed(estimands);
    if (!all(batch.condensed))
      batch.job.data.backend().keep_or_replace(values, batch.condensed, of_rows(estimands));
    return values;
  };
}

}  // namespace bulkmetrics::host
