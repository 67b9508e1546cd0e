// Evaluates a threshold's cost and metrics, both on the rows that chose it and on held-out rows.
#pragma once

#include <map>

#include "analyses/analyses.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

enum class ReadoutKind : u8 { Threshold, Cost, DefaultCost, Saving, Confusion };

/// One number that is reported about a threshold, such as its cost or its recall.
struct Readout {
  ReadoutKind kind;
  bool out_of_bag = false;
  Metric metric{};        // This is used only when `kind` is `Confusion`.
  bool is_fixed = false;  // Its resamples keep the threshold, and do not choose one anew.
};

/// The readouts that a call reports. Each metric's `parameter` is its readout's index in `list`.
struct Readouts {
  ThresholdGoal goal;
  std::vector<Readout> list{};
  std::vector<Metric> metrics{};

  void add(const std::string& name, Readout readout, unsigned traits = 0) {
    if (readout.out_of_bag) traits |= kNoInterval;
    // At a fixed threshold, a proportion is one like any other.
    const bool is_plain = readout.is_fixed && readout.metric.statistic.kind == Kind::Proportion;
    if (is_plain) traits |= readout.metric.traits & kBinomial;
    metrics.push_back(custom_metric(name, kWithoutDescriptor, std::ssize(list), traits));
    metrics.back().statistic = is_plain ? readout.metric.statistic : Statistic{Kind::Chosen};
    list.push_back(std::move(readout));
  }

  /// Adds the cost, saving and confusion metrics for the choosing, out-of-bag or test rows.
  void add_all(const std::string& prefix, bool out_of_bag, const std::vector<Metric>& confusion,
               bool has_default, const std::function<bool(const Metric&)>& is_fixed) {
    add(prefix + "cost", {ReadoutKind::Cost, out_of_bag}, kLoss | kPrevalence);
    if (has_default && !out_of_bag)
      add(prefix + "default_cost", {ReadoutKind::DefaultCost}, kLoss | kPrevalence);
    if (has_default) add(prefix + "saving", {ReadoutKind::Saving, out_of_bag}, kPrevalence);
    for (const Metric& metric : confusion)
      add(prefix + metric.name, {ReadoutKind::Confusion, out_of_bag, metric, is_fixed(metric)},
          metric.traits & kPrevalence);
  }
};

inline double cost_of(const ThresholdGoal& goal, double fp, double fn) {
  return goal.cost_fp * fp + goal.cost_fn * fn;
}

/// Returns `total - part`, or 0 if that is only rounding from summing weights in another order.
inline double rest_of(double total, double part) {
  return total - part > 1e-14 * total ? total - part : 0;
}

/// The thresholds that were found, by model and slice. NaN flags no row, even if its score is +inf.
using Thresholds = std::map<std::pair<std::string, SliceKey>, double>;

/// Makes an evaluator that chooses a threshold anew in every resample.
std::unique_ptr<MetricEvaluator> make_choosing(const EvaluatorContext& context,
                                               const Readouts& readouts,
                                               const kernels::Objective& objective,
                                               bool out_of_bag);

/// Makes an evaluator that applies the `chosen` thresholds unchanged to every test resample.
std::unique_ptr<MetricEvaluator> make_testing(const EvaluatorContext& context,
                                              const Readouts& readouts, const Thresholds& chosen);

}  // namespace bulkmetrics::host
