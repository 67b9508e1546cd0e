// Gives each row a loss: the value of a metric on that row alone, turned so that more is worse.
#pragma once

#include <string>
#include <vector>

#include "core/problem.hpp"
#include "metrics/metric.hpp"
#include "prepare/data.hpp"

namespace bulkmetrics::host {

/// Gives the entry of `options.metrics` that is the first mean over rows, or else the task's usual
/// one.
std::string searched_metric(const PreparedData& data, const Options& options);

struct RowLosses {
  /// A row that the metric does not count, such as a negative in a recall, has NaN.
  Array<double> losses;
  /// For calibration: the variance of each loss if the probabilities are right. The mean loss is
  /// then 0.
  Array<double> variances{};
};

/// With a baseline, the loss is the model's less the baseline's.
RowLosses row_losses(PreparedData& data, const Metric& metric, ModelData& model,
                     ModelData* baseline);

/// The terms of the calibration ratio, for each row.
struct CalibrationTerms {
  CalibrationTerms(const PreparedData& data, const ModelData& model);

  /// Each row's probability less its label, in units of about its standard deviation, so that a
  /// slice's base rate does not count against it. A slice must be further off than the whole data's
  /// `ratio`, and than 1.
  RowLosses residuals(double ratio, bool is_too_high) const;

  const PreparedData& data;
  Array<double> probabilities;
  Array<double> labels;
};

}  // namespace bulkmetrics::host
