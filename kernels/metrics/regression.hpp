// Metrics of predicted numbers.
#pragma once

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

  /// 1 less the share of the targets' variation that `unexplained` is.
  BM_INLINE Value share_explained(double unexplained) const {
    if (weight <= 0) return no_weight();
    // Constant targets can leave a tiny variation through rounding, so the test is relative.
    const double variation = squared_deviations - deviations * deviations / weight;
    if (variation <= 1e-12 * squared_deviations) return undefined("the targets do not vary");
    return if_finite(1 - unexplained / variation);
  }
};

struct RelativeErrors {
  static constexpr TermKind kTerms = TermKind::RelativeErrors;
  double weight;
  double relative;  // The sum of |error| / |target|. It is NaN if some target is 0.
  double absolute;
  double absolute_targets;
};

struct SignedErrors {
  static constexpr TermKind kTerms = TermKind::SignedErrors;
  double weight;
  double over;  // The errors of the predictions that are too high.
  double under;
  double squared;
};

/// Each sum is NaN if some row is outside its domain.
struct LogErrors {
  static constexpr TermKind kTerms = TermKind::LogErrors;
  double weight;
  double squared;
  double poisson;
  double gamma;

  BM_INLINE Value mean_within(double sum, const char* domain) const {
    return std::isnan(sum) ? undefined(domain) : mean(sum, weight);
  }
};

/// The defaults suit an error: lower is better, and a few outliers can make up most of it.
template <class Tally>
constexpr MetricInfo regression_info(std::string_view name, unsigned traits = kLoss | kUnbounded,
                                     ValueRange range = kNotNegative,
                                     Statistic statistic = kRowMean,
                                     std::optional<Parameter> parameter = {}) {
  return {name,  Pass::Regression, kRegression, traits,       statistic,
          range, parameter,        {},          Tally::kTerms};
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

  BM_INLINE static Value value(const Tally& of) { return of.share_explained(of.squared_errors); }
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

/// The mean of the prediction less the target, which is the bias of a forecast.
struct MeanError {
  using Tally = SignedErrors;
  static constexpr MetricInfo info =
      regression_info<Tally>("mean_error", kNoDirection | kUnbounded, kAnyNumber);

  BM_INLINE static Value value(const Tally& of) { return mean(of.over - of.under, of.weight); }
};

struct PinballLoss {
  using Tally = SignedErrors;
  static constexpr MetricInfo info =
      regression_info<Tally>("pinball@", kLoss | kUnbounded, kNotNegative, kRowMean,
                             Parameter{"0.9", {0, 1}, "a quantile from 0 to 1"});

  BM_INLINE static Value value(const Tally& of, double quantile) {
    return mean(quantile * of.under + (1 - quantile) * of.over, of.weight);
  }
};

/// Like R2, but a constant offset of the predictions costs nothing. That takes five sums, so its
/// first cell is the `Spread` and its second the `SignedErrors`.
struct ExplainedVariance {
  using Tally = Spread;
  static constexpr MetricInfo info = regression_info<SignedErrors>("explained_variance", kUnbounded,
                                                                   {-kInfinity, 1}, {Kind::Smooth});

  BM_INLINE static Value of_slice(const SliceTallies<Tally>& cells) {
    const auto errors = named<SignedErrors>(cells.first[cells.stride]);
    const double offset = errors.over - errors.under;
    const Value share =
        cells[0].share_explained(max(errors.squared - offset * offset / errors.weight, 0.0));
    // Beyond this ratio, rounding in the offset's square would reach the result's seventh digit.
    const bool is_lost = offset * offset / errors.weight > 1e8 * cells[0].squared_deviations;
    return is_lost && !std::isnan(share.number)
               ? undefined("the predictions' offset is too large to take out")
               : share;
  }
};

struct RootMeanSquaredLogError {
  using Tally = LogErrors;
  static constexpr MetricInfo info = regression_info<Tally>("rmsle");

  BM_INLINE static Value value(const Tally& of) {
    Value error = of.mean_within(of.squared, "some labels or predictions are -1 or less");
    error.number = std::sqrt(error.number);
    return error;
  }
};

struct PoissonDeviance {
  using Tally = LogErrors;
  static constexpr MetricInfo info = regression_info<Tally>("poisson_deviance");

  BM_INLINE static Value value(const Tally& of) {
    return of.mean_within(of.poisson,
                          "some labels are negative, or some predictions are 0 or less");
  }
};

struct GammaDeviance {
  using Tally = LogErrors;
  static constexpr MetricInfo info = regression_info<Tally>("gamma_deviance");

  BM_INLINE static Value value(const Tally& of) {
    return of.mean_within(of.gamma, "some labels or predictions are 0 or less");
  }
};

/// No resample exceeds the largest error, so resamples say nothing about it.
struct MaxError {
  using Tally = RowValues;
  static constexpr MetricInfo info{"max_error",    Pass::ErrorQuantiles,
                                   kRegression,    kLoss | kNoInterval | kOnlyByName,
                                   {Kind::Chosen}, kNotNegative};
};

struct MedianAbsoluteError {
  using Tally = RowValues;
  static constexpr MetricInfo info{"median_absolute_error", Pass::ErrorQuantiles, kRegression,
                                   kLoss | kOnlyByName,     {Kind::Chosen},       kNotNegative};
};

/// The mean of any value that an analysis has for each row.
struct RowMean {
  using Tally = RowValues;
  static constexpr MetricInfo info{"", Pass::Custom, 0, 0, kRowMean, kAnyNumber};

  BM_INLINE static Value value(const Tally& of) { return mean(of.sum, of.weight); }
};

using RegressionMetrics =
    Descriptors<MeanAbsoluteError, MeanSquaredError, RootMeanSquaredError, RSquared,
                MeanAbsolutePercentageError, WeightedAbsolutePercentageError, MeanError,
                PinballLoss, ExplainedVariance, RootMeanSquaredLogError, PoissonDeviance,
                GammaDeviance, MaxError, MedianAbsoluteError, RowMean>;

}  // namespace bulkmetrics::kernels
