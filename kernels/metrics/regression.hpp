// Metrics of predicted numbers.
#pragma once

#include <tuple>

#include "kernels/metrics/descriptor.hpp"

namespace bulkmetrics::kernels {

struct Errors {
  static constexpr TermKind kTerms = TermKind::Errors;
  double weight;
  double absolute;
  double squared;
  double targets;
};

/// The sums for R2. Deviations are those of the targets from a number near their mean.
struct Spread {
  static constexpr TermKind kTerms = TermKind::Spread;
  double weight;
  double squared_errors;
  double deviations;
  double squared_deviations;
};

struct RelativeErrors {
  static constexpr TermKind kTerms = TermKind::RelativeErrors;
  double weight;
  double relative;  // The sum of |error| / |target|. It is NaN if some target is 0.
  double absolute;
  double absolute_targets;
};

/// The defaults suit an error: lower is better, and a few outliers can make up most of it.
template <class Tally>
constexpr MetricInfo regression_info(std::string_view name, unsigned traits = kLoss | kUnbounded,
                                     ValueRange range = kNotNegative,
                                     Statistic statistic = kRowMean) {
  return {name, Pass::Regression, kRegression, traits, statistic, range, {}, {}, Tally::kTerms};
}

struct MeanAbsoluteError {
  using Tally = Errors;
  static constexpr MetricInfo info = regression_info<Tally>("mae");

  BM_INLINE static Value value(const Tally& of) { return mean(of.absolute, of.weight); }
};

struct MeanSquaredError {
  using Tally = Errors;
  static constexpr MetricInfo info = regression_info<Tally>("mse");

  BM_INLINE static Value value(const Tally& of) { return mean(of.squared, of.weight); }
};

struct RootMeanSquaredError {
  using Tally = Errors;
  static constexpr MetricInfo info = regression_info<Tally>("rmse");

  BM_INLINE static Value value(const Tally& of) {
    Value error = MeanSquaredError::value(of);
    error.number = std::sqrt(error.number);
    return error;
  }
};

struct RSquared {
  using Tally = Spread;
  static constexpr MetricInfo info =
      regression_info<Tally>("r2", kUnbounded, {-kInfinity, 1}, {Kind::Smooth});

  BM_INLINE static Value value(const Tally& of) {
    if (of.weight <= 0) return no_weight();
    // Constant targets can leave a tiny variation through rounding, so the test is relative.
    const double variation = of.squared_deviations - of.deviations * of.deviations / of.weight;
    if (variation <= 1e-12 * of.squared_deviations) return undefined("the targets do not vary");
    return if_finite(1 - of.squared_errors / variation);
  }
};

/// The value is a fraction, so 0.05 is 5%.
struct MeanAbsolutePercentageError {
  using Tally = RelativeErrors;
  static constexpr MetricInfo info = regression_info<Tally>("mape");

  BM_INLINE static Value value(const Tally& of) {
    if (std::isnan(of.relative)) return undefined("some labels are 0; use wape, which allows that");
    return mean(of.relative, of.weight);
  }
};

/// The total error over the total size of the targets.
struct WeightedAbsolutePercentageError {
  using Tally = RelativeErrors;
  static constexpr MetricInfo info = regression_info<Tally>("wape");

  BM_INLINE static Value value(const Tally& of) {
    if (of.weight <= 0) return no_weight();
    if (of.absolute_targets <= 0) return undefined("every label is 0");
    return if_finite(std::isfinite(of.absolute_targets) ? of.absolute / of.absolute_targets : kNaN);
  }
};

/// The mean of any value that an analysis has for each row.
struct RowMean {
  using Tally = RowValues;
  static constexpr MetricInfo info{"", Pass::Custom, 0, 0, kRowMean, {-kInfinity, kInfinity}};

  BM_INLINE static Value value(const Tally& of) { return mean(of.sum, of.weight); }
};

using RegressionMetrics =
    std::tuple<MeanAbsoluteError, MeanSquaredError, RootMeanSquaredError, RSquared,
               MeanAbsolutePercentageError, WeightedAbsolutePercentageError, RowMean>;

}  // namespace bulkmetrics::kernels
