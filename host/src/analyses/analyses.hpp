// The engine's calls other than `evaluate`. Each is one file in this folder.
#pragma once

#include "bulkmetrics/analyses.hpp"
#include "evaluate/evaluate.hpp"
#include "prepare/prepare.hpp"

namespace bulkmetrics::host {

/// `test` may be null.
Report best_threshold(const Session& session, const Problem& problem, const Problem* test,
                      const ThresholdGoal& goal, const Options& options);

Report drift(const Session& session, const Drift& input, const Options& options);

/// `analysis` is one of the two curves.
Report trial_curve(const Session& session, const Trials& trials, Analysis analysis,
                   const Options& options);

Report bias_variance(const Session& session, const Problem& problem, const Options& options);

Report find_leaks(const Session& session, const Problem& problem, const Options& options);

/// For a metric whose values its family works out by itself.
inline constexpr kernels::MetricInfo kWithoutDescriptor{"", Pass::Custom};

/// A metric that only an analysis has. Its family tells them apart by `number`.
inline Metric custom_metric(std::string name, const kernels::MetricInfo& info, i64 number,
                            unsigned traits) {
  return {std::move(name), &info, traits, static_cast<double>(number)};
}

}  // namespace bulkmetrics::host
