// What a threshold costs and achieves, on the rows that choose it and on others.
#pragma once

#include <map>

#include "analyses/analyses.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

enum class ReadoutKind : u8 { Threshold, Cost, DefaultCost, Saving, Confusion };

/// One number about a threshold.
struct Readout {
  ReadoutKind kind;
  bool out_of_bag = false;
  Metric metric{};  // Of the confusion matrix.
};

/// What a call reports. A metric's number is its place among the readouts.
struct Readouts {
  ThresholdGoal goal;
  std::vector<Readout> list{};
  std::vector<Metric> metrics{};

  void add(const std::string& name, Readout readout, unsigned traits = 0) {
    if (readout.out_of_bag) traits |= kNoInterval;
    metrics.push_back(
        custom_metric(name, kWithoutDescriptor, std::ssize(list), traits | kPercentile));
    list.push_back(std::move(readout));
  }

  /// All that can be said of a threshold on one kind of rows.
  void add_all(const std::string& prefix, bool out_of_bag, const std::vector<Metric>& confusion,
               bool has_default) {
    add(prefix + "cost", {ReadoutKind::Cost, out_of_bag}, kLoss | kPrevalence);
    if (has_default && !out_of_bag)
      add(prefix + "default_cost", {ReadoutKind::DefaultCost}, kLoss | kPrevalence);
    if (has_default) add(prefix + "saving", {ReadoutKind::Saving, out_of_bag}, kPrevalence);
    for (const Metric& metric : confusion)
      add(prefix + metric.name, {ReadoutKind::Confusion, out_of_bag, metric},
          metric.traits & kPrevalence);
  }
};

inline double cost_of(const ThresholdGoal& goal, double fp, double fn) {
  return goal.cost_fp * fp + goal.cost_fn * fn;
}

/// Sums of the same weights in two orders differ in their last bits, which is no row.
inline double rest_of(double total, double part) {
  return total - part > 1e-14 * total ? total - part : 0;
}

/// By model and slice, for those that have one. NaN flags nothing, not even an infinite score.
using Thresholds = std::map<std::pair<std::string, SliceKey>, double>;

/// Every resample chooses its own threshold.
std::unique_ptr<MetricEvaluator> make_choosing(const EvaluatorContext& context,
                                               const Readouts& readouts,
                                               const kernels::Objective& objective,
                                               bool out_of_bag);

/// The thresholds stay as they were chosen.
std::unique_ptr<MetricEvaluator> make_testing(const EvaluatorContext& context,
                                              const Readouts& readouts, const Thresholds& chosen);

}  // namespace bulkmetrics::host
