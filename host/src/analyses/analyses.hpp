// Declares the engine's calls other than `evaluate`.
#pragma once

#include "bulkmetrics/analyses.hpp"
#include "evaluate/evaluate.hpp"
#include "prepare/prepare.hpp"

namespace bulkmetrics::host {

/// `test` holds rows on which to evaluate the chosen threshold, and may be null.
Report best_threshold(const Session& session, const Problem& problem, const Problem* test,
                      const ThresholdGoal& goal, const Options& options);

Report drift(const Session& session, const Drift& input, const Options& options);

/// `analysis` must be `LearningCurve` or `ValidationCurve`.
Report trial_curve(const Session& session, const Trials& trials, Analysis analysis,
                   const Options& options);

Report bias_variance(const Session& session, const Problem& problem, const Options& options);

Report find_leaks(const Session& session, const Problem& problem, const Options& options);

Report find_slices(const Session& session, const Problem& problem, const SliceSearch& size,
                   Options options);

/// Stands in for the descriptor of a metric whose evaluator computes the values itself.
inline constexpr kernels::MetricInfo kWithoutDescriptor{"", Pass::Custom};

/// Makes a metric private to one analysis, whose evaluator tells its metrics apart by `number`.
inline Metric custom_metric(std::string name, const kernels::MetricInfo& info, i64 number,
                            unsigned traits) {
  return {std::move(name), &info, traits, static_cast<double>(number)};
}

}  // namespace bulkmetrics::host
