// Decides what can be evaluated in which way of running.
#pragma once

#include "core/problem.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics::host {

enum class Mode : u8 {
  InMemory,
  OutOfCore,  // The rows are read in blocks, within a memory limit.
  Cluster,    // The blocks lie on other machines.
  Batches,    // An accumulator is given the rows, and keeps what it needs of them.
  Sums,       // An accumulator keeps only sums.
};

bool supports(Task task, const Metric& metric, Mode mode);

/// Names the first metric or option that keeps the job from running in this mode, if there is one.
std::optional<std::string> obstacle_to(Mode mode, const Problem& problem, const Options& options);

}  // namespace bulkmetrics::host
