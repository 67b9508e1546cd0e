// Evaluates the metrics that sweep a model's sorted scores.
#pragma once

#include "aggregate/ranking.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

/// The ROC area needs no steps of its own, but has the slopes of a partial area without a bound.
kernels::StepMetric steps_of(const Metric& metric, const SamplingDesign& design);

std::vector<Tallies> tallies_of(kernels::RocSweep sweep, i64 width, const Resampling& resampling);

/// Resamples every row, or every run of rows that collapse. Its subclasses can also condense them.
class RankingEvaluator : public TallyEvaluator {
 public:
  RankingEvaluator(SamplingDesign& design, std::span<const Metric* const> metrics,
                   kernels::Layout layout, std::shared_ptr<RankedScores> ranked);

  i64 cells_per_slice() const override { return items_like(design, layout).segments_per_slice(); }
  bool skips_classes() const override { return true; }
  std::unique_ptr<MetricEvaluator> without_weights(SamplingDesign& unweighted) override;

 protected:
  kernels::Layout layout;
  std::shared_ptr<RankedScores> ranked;

 private:
  std::vector<Tallies> tally(Range slices, const Resampling& resampling) override;

  std::span<const Metric* const> metrics_;
  std::vector<kernels::StepMetric> steps_;
  bool ignores_weights_ = false;
};

}  // namespace bulkmetrics::host
