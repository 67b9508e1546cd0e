#include "metrics/metric.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "kernels/metrics/catalogue.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::MetricInfo;

/// The metrics that can be asked for by name.
std::vector<const MetricInfo*> named_metrics() {
  std::vector<const MetricInfo*> all;
  kernels::for_each_descriptor([&](auto descriptor) {
    if (!descriptor.info.name.empty()) all.push_back(&descriptor.info);
  });
  std::ranges::copy(built_in_formulas(), std::back_inserter(all));
  return all;
}

std::string_view without_mark(std::string_view stem) { return stem.substr(0, stem.find('@')); }

/// Returns the parameter in `name`, which is 0 if the metric takes none and NaN if it is absent or
/// out of range. Returns nothing if the name is another metric's.
std::optional<double> match(std::string_view name, const MetricInfo& info) {
  if (!info.parameter) return name == info.name ? std::optional(0.0) : std::nullopt;
  if (!name.starts_with(info.name))
    return name == without_mark(info.name) ? std::optional(info.parameter->usual.value_or(kNaN))
                                           : std::nullopt;
  name.remove_prefix(info.name.size());
  if (info.parameter->takes_share && name.ends_with('%')) {
    const double percent = parse_number(name.substr(0, name.size() - 1));
    return percent > 0 && percent <= 100 ? percent / 100 : kNaN;
  }
  const double number = parse_number(name);
  if (!info.name.ends_with('@') && std::isnan(number)) return std::nullopt;
  return info.parameter->accepted(number) ? number : kNaN;
}

}  // namespace

Source Metric::source() const {
  switch (info->pass) {
    case Pass::Ranking:
    case Pass::PairRanking:
    case Pass::GroupAuc:
    case Pass::TopK:
      return Source::Ranking;
    case Pass::AllRight:
    case Pass::Outcomes:
      return Source::Confusion;
    case Pass::Losses:
    case Pass::Calibration:
      return Source::Probability;
    case Pass::Regression:
    case Pass::ErrorQuantiles:
    case Pass::GroupValues:
      return Source::Regression;
    case Pass::Formula:
    case Pass::Terms:
    case Pass::TermQuantiles:
    case Pass::GroupMeans:
    case Pass::Function:
    case Pass::Custom:
      return Source::Custom;
  }
  throw std::logic_error("an unknown pass");
}

Metric parse_metric(std::string_view given, Task task) {
  if (spells_formula(given)) return parse_formula_metric(given, task);
  const std::string name = main_name(std::string(given));
  const auto& aliases = info_of(task).metric_aliases;
  const std::string meant = aliases.contains(name) ? aliases.at(name) : name;
  std::optional<Metric> found;
  for (const MetricInfo* info : named_metrics()) {
    const std::optional<double> parameter = match(meant, *info);
    if (!parameter) continue;
    const Metric metric{name, info, info->traits, *parameter};
    if (!found || (metric.applies_to(task) && !found->applies_to(task))) found = metric;
  }
  if (found && std::isnan(found->parameter)) {
    throw InputError(cat("metric ", quote(name), " needs ", found->info->parameter->meaning),
                     cat("write it like ", found->info->name, found->info->parameter->typical));
  }
  if (found)
    return found->is_formula() && found->applies_to(task) ? with_built_in_formula(*found, task)
                                                          : *found;
  std::string known;
  for (const std::string& other : names_in(task)) known += other + ", ";
  throw InputError(cat("there is no metric ", quote(name)),
                   cat("`metrics` takes ", known, "or all"));
}

Metric metric_named(const std::string& name, Task task, const Options& options) {
  for (const std::string& given : options.metrics) {
    if (!spells_formula(given)) continue;
    Metric formula = parse_formula_metric(given, task);
    if (formula.name != name && given != name) continue;
    if (const auto better = options.better.find(formula.name); better != options.better.end())
      formula.traits =
          (formula.traits & ~kNoDirection) | (better->second == Better::Lower ? kLoss : 0U);
    formula.function = options.function;
    return formula;
  }
  return parse_metric(name, task);
}

bool is_regression_metric(const std::string& name) {
  return std::ranges::any_of(named_metrics(), [&](const MetricInfo* info) {
    return info->tasks == kernels::kRegression && without_mark(info->name) == without_mark(name);
  });
}

std::vector<std::string> names_in(std::optional<Task> task) {
  std::vector<std::string> names;
  for (const MetricInfo* info : named_metrics()) {
    if (task && !Metric{.info = info}.applies_to(*task)) continue;
    const auto& parameter = info->parameter;
    if (parameter && parameter->usual) names.emplace_back(without_mark(info->name));
    std::string name = cat(info->name, parameter ? parameter->typical : "");
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }

  return names;
}

}  // namespace bulkmetrics::host

std::vector<std::string> bulkmetrics::metric_names() { return host::names_in(std::nullopt); }
