#pragma once

#include "bulkmetrics/errors.hpp"
#include "core/session.hpp"
#include "evaluate/plan.hpp"

namespace bulkmetrics::host {

/// Prepares the problem's rows in memory, plans what the options ask for, and computes it.
Report evaluate(const Session& session, const Problem& problem, const Options& options);

/// Computes the planned results in every slicing. Only the aggregator reads the rows, so `data`
/// need not hold them.
Report evaluate(const Session& session, PreparedData& data, Aggregator& aggregator,
                const Plan& plan, const Options& options);
/// The same for data whose rows are in memory.
Report evaluate(const Session& session, PreparedData& data, const Plan& plan,
                const Options& options);

/// A report with the data's task, models and warnings, and no slice or result.
Report empty_report(const PreparedData& data);

/// Adds the numbers, findings and warnings of a report on the same models; warnings get the prefix.
void append(Report part, std::string_view prefix, Report& report);

/// Runs `work` on one of a call's two inputs, and adds that input's name to any `InputError`.
template <class Work>
auto on_input(int input, const char* name, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    throw InputError(std::string("in the ") + name + " data, " + error.problem(), error.advice(),
                     error.row(), input);
  }
}

}  // namespace bulkmetrics::host
