#pragma once

#include <functional>

#include "bulkmetrics/errors.hpp"
#include "evaluate/plan.hpp"
#include "kernels/cpu/workers.hpp"

namespace bulkmetrics::host {

/// What one call of the engine runs on.
struct Session {
  Workspace& workspace;
  kernels::Workers& workers;
  /// Told the share of the work that is done.
  std::function<void(double)> advance;
  /// Gives the caller a chance to cancel.
  std::function<void()> poll;

  /// For the work between these two shares.
  Session part(double from, double to) const {
    return {workspace, workers,
            [outer = advance, from, to](double share) { outer(from + share * (to - from)); }, poll};
  }
};

Report evaluate(const Session& session, const Problem& problem, const Options& options);

/// The planned results in every slicing of the data.
Report evaluate(const Session& session, PreparedData& data, const Plan& plan,
                const Options& options);

/// A report with the data's task, models and warnings, and no slice or result.
Report empty_report(const PreparedData& data);

/// Adds the numbers, findings and warnings of a report on the same models; warnings get the prefix.
void append(Report part, std::string_view prefix, Report& report);

/// The comparisons of one quantity, over all slices and models, are one family of tests.
void adjust_p_values(Report& report);

/// Runs `work` on one of a call's two inputs, and has its errors say which.
template <class TaskContext>
auto on_input(int input, const char* name, const TaskContext& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(std::string("in the ") + name + " data, " + error.problem(), error.advice(),
                     error.row(), input);
  }
}

}  // namespace bulkmetrics::host
