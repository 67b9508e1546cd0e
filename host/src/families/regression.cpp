#include "families/family.hpp"

namespace bulkmetrics::host {
namespace {

Value r2_of(const Sums& spread) {
  const auto [weight, squared_errors, deviations, squared_deviations] = spread.of;
  if (weight <= 0) return undefined(kNoWeight);
  // Of constant targets, rounding leaves a variation that is a tiny share of their deviations.
  const double variation = squared_deviations - deviations * deviations / weight;
  if (variation <= 1e-12 * squared_deviations) return undefined("the targets do not vary");
  return {1 - squared_errors / variation};
}

class RegressionFamily final : public Family {
 public:
  explicit RegressionFamily(const Context& context)
      : errors_(sum_rows(context.design, context.model, {SumKind::Errors})) {
    bool needs_r2 = false;
    for (const Metric* metric : context.metrics)
      (metric->kind == MetricKind::R2 ? needs_r2 : needs_errors_) = true;
    if (!needs_r2) return;
    const SumTable observed = errors_->tally({0, context.design.slicing.size}, {});
    spreads_ = sum_rows(context.design, context.model, spread_about_means(observed));
  }

  i64 cells_per_slice() const override { return 2; }

  Formula tally(Range slices, const Resampling& resampling) override {
    return [errors = needs_errors_ ? errors_->tally(slices, resampling) : SumTable{},
            spreads = spreads_ ? spreads_->tally(slices, resampling) : SumTable{}](
               const Target& target, i64 slice, i64 lane) {
      const MetricKind kind = target.metric->kind;
      Value value;
      if (kind == MetricKind::R2) {
        value = r2_of(spreads.at(slice, 0, lane));
      } else {
        const Sums& sums = errors.at(slice, 0, lane);
        value = ratio(sums.of[kind == MetricKind::Mae ? 1 : 2], sums.of[0], kNoWeight);
        if (kind == MetricKind::Rmse) value.number = std::sqrt(value.number);
      }
      return finite(value);
    };
  }

 private:
  std::unique_ptr<RowSums> errors_;
  std::unique_ptr<RowSums> spreads_;
  bool needs_errors_ = false;
};

}  // namespace

std::unique_ptr<Family> make_regression(const Context& context) {
  return std::make_unique<RegressionFamily>(context);
}

}  // namespace bulkmetrics::host
