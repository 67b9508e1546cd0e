#pragma once

#include "core/backends.hpp"
#include "core/problem.hpp"

namespace bulkmetrics::host {

using ColumnList = std::vector<const Column*>;

/// Chooses the device for a job, and records that choice in the job's report.
class Runner : public Backends {
 public:
  using Job = std::function<Report(const Session&)>;
  using Backends::Backends;

  static Runner& of(Engine& engine) { return *engine.runner_; }

  /// Checks the options, and runs the job on the GPU that holds any of the columns, or else through
  /// `run_on_host_data`. It looks at `columns` and at those of each problem that is not null.
  Report run(std::initializer_list<const Problem*> problems, ColumnList columns,
             const Options& options, const Job& job);
  /// Runs a job on about this many values in host memory, on a GPU if that is faster.
  Report run_on_host_data(double values, const Options& options, const Job& job);
  /// Runs `use` on the device that holds the column.
  void run_beside(const Column& column, const ProgressListener& listener,
                  const std::function<void(const Session&)>& use);
  /// Runs the job on `device`, which is the number of a GPU or `kHost`.
  Report report_on(int device, const ProgressListener& listener, const Job& job);
};

}  // namespace bulkmetrics::host
