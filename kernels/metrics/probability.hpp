// Metrics of scores read as probabilities.
#pragma once

#include "kernels/metrics/descriptor.hpp"

namespace bulkmetrics::kernels {

/// The loss sums of one binary column or, in a multiclass task, of all rows or those of a class.
struct Losses {
  double weight;
  double log_loss;
  double squared_error;
  double positives;  // A multiclass task does not use this.

  BM_INLINE double support() const { return positives; }
};

BM_INLINE Value infinite_loss() { return undefined("the logits rule out the label of some row"); }

struct LogLoss {
  using Tally = Losses;
  static constexpr MetricInfo info{"log_loss",   Pass::Losses,
                                   kClassifiers, kLoss | kPrevalence | kUnbounded,
                                   kRowMean,     kNotNegative};

  BM_INLINE static Value value(const Tally& of) {
    return std::isfinite(of.log_loss) ? mean(of.log_loss, of.weight) : infinite_loss();
  }
  BM_INLINE static Value of_slice(const SliceTallies<Tally>& classes) {
    return value(classes.sum());
  }
};

struct BrierScore {
  using Tally = Losses;
  static constexpr MetricInfo info{"brier",  Pass::Losses, kClassifiers, kLoss | kPrevalence,
                                   kRowMean, kNotNegative};

  BM_INLINE static Value value(const Tally& of) { return mean(of.squared_error, of.weight); }

  BM_INLINE static Value of_slice(const SliceTallies<Tally>& classes) {
    return value(classes.sum());
  }
};

/// The log loss divided by that of always predicting the shares of the classes.
struct NormalizedEntropy {
  using Tally = Losses;
  static constexpr MetricInfo info{"normalized_entropy", Pass::Losses,
                                   kClassifiers,         kLoss | kPrevalence | kUnbounded,
                                   kOfBothClasses,       kNotNegative};

  BM_INLINE static Value value(const Tally& of) {
    return over_entropy(of.log_loss, surprise(of.positives, of.weight) +
                                         surprise(of.weight - of.positives, of.weight));
  }

  BM_INLINE static Value of_slice(const SliceTallies<Tally>& classes) {
    const Tally all = classes.sum();
    double entropy = 0;
    for (i64 label = 0; label < classes.size; ++label)
      entropy += surprise(classes[label].weight, all.weight);
    return over_entropy(all.log_loss, entropy);
  }

 private:
  BM_INLINE static double surprise(double weight, double total) {
    return weight > 0 ? -weight * std::log(weight / total) : 0;
  }

  BM_INLINE static Value over_entropy(double log_loss, double entropy) {
    if (!std::isfinite(log_loss)) return infinite_loss();
    return ratio(log_loss, entropy, undefined("only one class occurs"));
  }
};

/// The sums over the rows whose probabilities lie in one bin.
struct CalibrationBin {
  double weight;
  double expected;  // The weighted sum of the probabilities.
  double observed;  // The weight of the rows in which the predicted event happened.
  double unused;
};

struct CalibrationError {
  using Tally = CalibrationBin;
  static constexpr MetricInfo info{
      "ece@",
      Pass::Calibration,
      kBinary | kMulticlass,
      kLoss | kPrevalence,
      {Kind::Distance},
      kNotNegative,
      Parameter{"15", {1, 1000, true}, "a whole number of bins up to 1000", 15}};

  BM_INLINE static Value of_slice(const SliceTallies<Tally>& bins) {
    double gaps = 0;
    for (i64 bin = 0; bin < bins.size; ++bin)
      gaps += std::abs(bins[bin].expected - bins[bin].observed);
    return mean(gaps, bins.sum().weight);
  }
};

/// The same with bins of equal weight, which tell small probabilities apart.
struct AdaptiveCalibrationError : CalibrationError {
  static constexpr MetricInfo info{
      "ace@",
      Pass::Calibration,
      kBinary | kMulticlass,
      kLoss | kPrevalence,
      {Kind::Distance},
      kNotNegative,
      Parameter{"15", {1, 256, true}, "a whole number of bins up to 256", 15}};
};

/// The predicted positives over the observed ones, from a single bin.
struct CalibrationRatio {
  using Tally = CalibrationBin;
  static constexpr MetricInfo info{"calibration_ratio",        Pass::Calibration, kBinary,
                                   kNoDirection | kPrevalence, kOfBothClasses,    kNotNegative};
  BM_INLINE static Value value(const Tally& of) {
    return ratio(of.expected, of.observed, no_positives());
  }
};

using ProbabilityMetrics = Descriptors<LogLoss, BrierScore, NormalizedEntropy, CalibrationError,
                                       AdaptiveCalibrationError, CalibrationRatio>;

}  // namespace bulkmetrics::kernels
