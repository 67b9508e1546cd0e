// Metrics as the caller names them. Their descriptors are in kernels/metrics.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/task.hpp"
#include "kernels/metrics/descriptor.hpp"

namespace bulkmetrics::host {

using kernels::Kind;
using kernels::Pass;
using kernels::Statistic;
using kernels::Trait;
using kernels::undefined;
using kernels::Value;
using enum kernels::Trait;

/// What a metric is computed from.
enum class Source : u8 { Ranking, Confusion, Probability, Regression, Custom };

struct Metric {
  std::string name;  // The main name, with the parameter as the caller spelt it.
  const kernels::MetricInfo* info = nullptr;
  unsigned traits = 0;
  double parameter = 0;
  Statistic statistic = info != nullptr ? info->statistic : Statistic{};
  bool is_for_gate = false;  // No conclusion rests on it.

  template <class Descriptor>
  bool is() const {
    return info == &Descriptor::info;
  }
  bool is(Trait trait) const { return (traits & trait) != 0; }
  bool applies_to(Task task) const { return (info->tasks >> static_cast<unsigned>(task) & 1) != 0; }
  Source source() const;
};

/// Maps each other name of a metric to its main one.
const std::map<std::string, std::string>& metric_aliases();
/// The name in lower case, and with the main name in place of an alias.
std::string main_name(const std::string& name);

/// Throws `InputError` for an unknown name or a parameter out of range. If two metrics share a
/// name, the task decides between them.
Metric parse_metric(std::string_view given, Task task = Task::Binary);

inline bool is_one_metric(const std::string& name) { return name != "all" && name != "default"; }

/// The names of the metrics of one task, or of all.
std::vector<std::string> names_in(std::optional<Task> task);

/// Whether the name is that of a quantile of the errors, which needs all rows at once.
bool is_error_quantile(const std::string& name);

/// Returns false for an unknown name, and does not throw.
bool is_regression_metric(const std::string& name);

}  // namespace bulkmetrics::host
