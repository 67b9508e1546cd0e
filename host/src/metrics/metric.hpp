// Metrics as the caller names them. Their descriptors are in kernels/metrics.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/task.hpp"
#include "kernels/common/program.hpp"
#include "kernels/common/replicates.hpp"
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

  // The rest is for formulas and their parts.
  std::string text{};  // The formula, or what stands between a part's brackets.
  std::vector<Metric>
      parts{};  // The inputs of the arithmetic. A mean over groups has its formula here.
  kernels::Program arithmetic{};
  kernels::Limits values{};  // The least and the largest value, if it is the mean of a column.
  decltype(Options::function) function{};

  template <class Descriptor>
  bool is() const {
    return info == &Descriptor::info;
  }
  bool is(Trait trait) const { return (traits & trait) != 0; }
  bool applies_to(Task task) const { return (info->tasks >> static_cast<unsigned>(task) & 1) != 0; }
  Source source() const;

  /// Whether its parameter was given as a percentage.
  bool is_of_share() const { return name.ends_with('%'); }
  bool is_formula() const { return info->pass == Pass::Formula; }
  /// Whether it is the part `rows` of a formula.
  bool is_rows() const;
  /// What `parse_metric` makes it from again.
  std::string spelling() const { return is_formula() ? name + "=" + text : name; }
  /// The first of itself and its parts, at any depth, that passes the test. It is null if none
  /// does.
  const Metric* find(const std::function<bool(const Metric&)>& test) const;
  bool takes(Pass pass) const {
    return find([=](const Metric& each) { return each.info->pass == pass; }) != nullptr;
  }
  /// The sum that a formula divides by the rows, if it is just a mean.
  const Metric* averaged_sum() const;
  /// The built-in metric of a formula that has one, and besides that only `rows`.
  const Metric* sole_metric() const;
};

/// Whether an entry of `Options::metrics` is a formula.
inline bool spells_formula(std::string_view given) {
  return given.find_first_of("=(") != std::string_view::npos;
}

/// Reads "name=formula". A formula that the engine passes to its own tasks has no name.
Metric parse_formula_metric(std::string_view given, Task task);

/// The built-in metrics that are only formulas, and the formula of one of them.
std::vector<const kernels::MetricInfo*> built_in_formulas();
Metric with_built_in_formula(Metric metric, Task task);

/// Takes the place of a formula's descriptor if it is the mean of a term that is 0 or 1.
extern const kernels::MetricInfo kShareFormula;

/// The metric of a name in a report that these options made, with its direction.
Metric metric_named(const std::string& name, Task task, const Options& options);

/// Maps each other name of a metric to its main one.
const std::map<std::string, std::string>& metric_aliases();
/// The name in lower case, and with the main name in place of an alias. A formula stays as it is.
std::string main_name(const std::string& name);

/// Throws `InputError` for an unknown name or a parameter out of range. If two metrics share a
/// name, the task decides between them.
Metric parse_metric(std::string_view given, Task task = Task::Binary);

inline bool is_one_metric(const std::string& name) { return name != "all" && name != "default"; }

/// The names of the metrics of one task, or of all.
std::vector<std::string> names_in(std::optional<Task> task);

/// Returns false for an unknown name, and does not throw.
bool is_regression_metric(const std::string& name);

}  // namespace bulkmetrics::host
