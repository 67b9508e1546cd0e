// The engine's calls other than `evaluate`. Each is one file in this folder.
#pragma once

#include "bulkmetrics/analyses.hpp"
#include "evaluate.hpp"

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

/// A metric that is not in the catalogue. Its family tells them apart by `number`.
inline Metric own_metric(std::string name, i64 number, unsigned traits = 0) {
  return {std::move(name), MetricKind::Own, Source::Own, traits, 0, static_cast<double>(number)};
}

}  // namespace bulkmetrics::host
