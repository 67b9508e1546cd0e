// The median and the largest of the absolute errors, and the quantiles of formulas. A quantile is
// the highest threshold that flags a given share of the values, so it comes from the sweep that
// chooses thresholds.
#include <map>

#include "aggregate/ranking.hpp"
#include "aggregate/row_terms.hpp"
#include "kernels/metrics/regression.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

/// The median is halfway between the errors that flag half of the weight, and just more than that.
constexpr double kJustOverHalf = 0.5 + 1e-12;

class QuantileEvaluator final : public HostEvaluator {
 public:
  explicit QuantileEvaluator(const EvaluatorContext& context)
      : HostEvaluator(context), metrics_(context.metrics), undefined_rows_(design.slicing.size) {
    const PreparedData& data = design.data;
    Backend& backend = data.backend();
    if (is_of_term()) {
      take_term(context.model);
    } else {
      values_ = backend.absolute_errors(context.model.predictions.view, data.labels());
    }
    ones_ = backend.within(view_of(values_), -kInfinity, kInfinity);
    ranking_ = rank_numbers(design, view_of(values_), ones_.data());
  }

  i64 cells_per_slice() const override {
    return kernels::divide_up(sizeof(kernels::Choice), sizeof(Sums));
  }

 private:
  bool is_of_term() const { return metrics_[0]->info->pass == Pass::TermQuantiles; }

  /// A term is negated, so that its least values are flagged first. Any NaN is noted, and ranked as
  /// 0.
  void take_term(ModelData& model) {
    Backend& backend = design.data.backend();
    Workspace own = design.data.workspace.fresh();
    const Range rows{0, design.data.rows};
    const RowTerm term(design.data, model, metrics_[0]->text);
    const View values = term.values(rows, own);
    const Array<u8> defined = backend.within(values, -kInfinity, kInfinity);
    const std::vector<i64> counts =
        backend.count(design.cells(view_of(defined), 2), nullptr).to_host();
    for (i64 slice = 0; slice < design.slicing.size; ++slice)
      undefined_rows_[slice] = counts[2 * slice];
    values_ = backend.compute(parse_term("if(defined, -value, 0)").program,
                              {view_of(defined), values}, rows);
  }

  ValueAt tally(Range slices, const Resampling& resampling) override {
    std::map<const Metric*, std::vector<double>> values;
    for (const Metric* metric : metrics_) {
      if (metric->is(kNoInterval) && resampling.kind != DrawKind::Observed) continue;
      const std::vector<double> shares = metric->is<kernels::MedianAbsoluteError>()
                                             ? std::vector{0.5, kJustOverHalf}
                                             : std::vector{metric->parameter};
      const double part = (is_of_term() ? -1 : 1) / static_cast<double>(shares.size());
      std::vector<double>& own = values[metric] =
          std::vector<double>(slices.size() * resampling.resamples);
      for (const double share : shares) {
        const std::vector<kernels::Choice> chosen = design.data.backend().choose(
            ranking_,
            {slices, resampling, {.kind = kernels::ObjectiveKind::Recall, .parameter = share}});
        for (std::size_t index = 0; index < own.size(); ++index)
          own[index] += chosen[index].threshold * part;
      }
    }
    return [this, slices, values = std::move(values), resamples = resampling.resamples](
               const Estimand& estimand, i64 slice, i64 resample) {
      if (undefined_rows_[slices.begin + slice] > 0) return kernels::undefined_term();
      return Value{values.at(estimand.metric)[slice * resamples + resample]};
    };
  }

  std::span<const Metric* const> metrics_;
  std::vector<i64> undefined_rows_;  // Of each slice.
  Array<double> values_;
  Array<u8> ones_;
  kernels::Ranking ranking_;
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_quantiles(const EvaluatorContext& context) {
  return std::make_unique<QuantileEvaluator>(context);
}

}  // namespace bulkmetrics::host
