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
      : design_(context.design),
        errors_{
            .kind = TermKind::Errors, .a = context.model.predictions, .b = design_.data.labels} {
    for (const Metric* metric : context.metrics)
      (metric->kind == MetricKind::R2 ? needs_r2_ : needs_errors_) = true;
    if (!needs_r2_) return;
    // Deviations from each slice's mean keep their digits when the targets are far from 0.
    std::vector<double> means;
    for (const Sums& sums : sum(errors_, {0, design_.slicing.size}, {}).sums) {
      means.push_back(sums.of[0] > 0 ? sums.of[3] / sums.of[0] : 0);
    }
    centres_ = {design_.data.backend().memory(), means};
  }

  i64 cells_per_slice() const override { return 2; }

  Formula tally(Range slices, const Resampling& resampling) override {
    const Terms spread{
        .kind = TermKind::Spread, .a = errors_.a, .b = errors_.b, .centres = centres_.data()};
    return [errors = needs_errors_ ? sum(errors_, slices, resampling) : SumTable{},
            spreads = needs_r2_ ? sum(spread, slices, resampling) : SumTable{}](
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
  SumTable sum(const Terms& terms, Range slices, const Resampling& resampling) {
    return sum_slices(design_, design_.by_slice(), slices, terms, design_.units(), resampling);
  }

  Design& design_;
  Terms errors_;
  bool needs_errors_ = false;
  bool needs_r2_ = false;
  Array<double> centres_;
};

}  // namespace

std::unique_ptr<Family> make_regression(const Context& context) {
  return std::make_unique<RegressionFamily>(context);
}

}  // namespace bulkmetrics::host
