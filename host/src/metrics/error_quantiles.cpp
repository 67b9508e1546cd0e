// The median and the largest of the absolute errors. A quantile is the highest threshold that flags
// a given share of the errors, so it comes from the sweep that chooses thresholds.
#include "aggregate/ranking.hpp"
#include "kernels/metrics/regression.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

/// The median is halfway between the errors that flag half of the weight, and just more than that.
constexpr double kJustOverHalf = 0.5 + 1e-12;

class QuantileEvaluator final : public HostEvaluator {
 public:
  explicit QuantileEvaluator(const EvaluatorContext& context)
      : HostEvaluator(context), metrics_(context.metrics) {
    const PreparedData& data = design.data;
    Backend& backend = data.backend();
    errors_ = backend.absolute_errors(context.model.predictions.view, data.labels());
    ones_ = backend.within(view_of(errors_), 0, kInfinity);
    ranking_ = backend.rank({.items = {.scores = view_of(errors_),
                                       .positive = ones_.data(),
                                       .slice = design.slicing.of_row.data(),
                                       .slices = design.slicing.size},
                             .stats = backend.column_stats(view_of(errors_)),
                             .units = design.unweighted_units(),
                             .weights = design.weights(),
                             .total_units = max_draws(data.total_rows, design.clusters.has_value()),
                             .keyed = design.is_resampled(),
                             .keep_scores = true});
  }

  i64 cells_per_slice() const override {
    return kernels::divide_up(sizeof(kernels::Choice), sizeof(Sums));
  }

 private:
  ValueAt tally(Range slices, const Resampling& resampling) override {
    std::map<const Metric*, std::vector<double>> values;
    for (const Metric* metric : metrics_) {
      if (metric->is(kNoInterval) && resampling.kind != DrawKind::Observed) continue;
      const bool is_median = metric->is<kernels::MedianAbsoluteError>();
      const std::vector<double> shares =
          is_median ? std::vector{0.5, kJustOverHalf} : std::vector{0.0};
      std::vector<double>& own = values[metric] =
          std::vector<double>(slices.size() * resampling.resamples);
      for (const double share : shares) {
        const std::vector<kernels::Choice> chosen = design.data.backend().choose(
            ranking_,
            {slices, resampling, {.kind = kernels::ObjectiveKind::Recall, .parameter = share}});
        for (std::size_t index = 0; index < own.size(); ++index)
          own[index] += chosen[index].threshold / static_cast<double>(shares.size());
      }
    }
    return [values = std::move(values), resamples = resampling.resamples](const Estimand& estimand,
                                                                          i64 slice, i64 resample) {
      return Value{values.at(estimand.metric)[slice * resamples + resample]};
    };
  }

  std::span<const Metric* const> metrics_;
  Array<double> errors_;
  Array<u8> ones_;
  kernels::Ranking ranking_;
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_error_quantiles(const EvaluatorContext& context) {
  return std::make_unique<QuantileEvaluator>(context);
}

}  // namespace bulkmetrics::host
