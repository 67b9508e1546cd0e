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
  RankingEvaluator(const EvaluatorContext& context, kernels::Layout layout);

  i64 cells_per_slice() const override { return items_like(design, layout).segments_per_slice(); }
  bool skips_classes() const override { return true; }
  std::unique_ptr<MetricEvaluator> without_weights(SamplingDesign& unweighted) override;

 protected:
  /// Sorts the scores for the values and the condensed resamples. With a design that has no
  /// resamples, or with buckets, the rows are sorted again if they must be drawn for after all.
  void rank(SamplingDesign& first, Buckets buckets = {});

  kernels::Layout layout;
  CondenseRule rule;
  std::shared_ptr<RankedScores> ranked;

 private:
  std::vector<Tallies> tally(Range slices, const Resampling& resampling) override;

  EvaluatorContext context_;
  std::shared_ptr<RankedScores> of_rows_;
  std::vector<kernels::StepMetric> steps_;
  bool ignores_weights_ = false;
};

/// It is only for a binary task whose rows need not keep their identity.
std::unique_ptr<MetricEvaluator> make_ranking_by_blocks(const EvaluatorContext& context);
std::unique_ptr<MetricEvaluator> make_ranking_by_buckets(const EvaluatorContext& context,
                                                         kernels::Layout layout);

}  // namespace bulkmetrics::host
