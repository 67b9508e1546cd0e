// Choosing a back end, and keeping it between calls.
#pragma once

#include <map>

#include "bulkmetrics/engine.hpp"
#include "evaluate/evaluate.hpp"

namespace bulkmetrics::host {

using ColumnList = std::vector<const Column*>;

class Runner {
 public:
  using Task = std::function<Report(const Session&)>;
  using Listener = std::function<void(double)>;

  explicit Runner(const EngineOptions& options);

  static Runner& of(Engine& engine) { return *engine.runner_; }

  /// Checks the options, and runs a task on the problems and on any further `columns`.
  Report run(std::initializer_list<const Problem*> problems, ColumnList columns,
             const Options& options, const Task& task);
  /// For data in host memory, with about this many values.
  Report run_on_host_data(double values, const Options& options, const Task& task);
  /// `device` is a GPU or `kHost`.
  Report run_on(int device, const Listener& listener, const Task& task);

  void release_scratch();

 private:
  const kernels::CudaStatus& cuda();
  void require_gpu(int device);
  Backend& backend_of(int device);

  EngineOptions options_;
  kernels::Workers workers_;
  std::unique_ptr<Backend> cpu_;
  std::optional<kernels::CudaStatus> cuda_;
  std::map<int, std::unique_ptr<Backend>> gpus_;
};

}  // namespace bulkmetrics::host
