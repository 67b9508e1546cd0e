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
  return all;
}

std::string_view without_mark(std::string_view stem) { return stem.substr(0, stem.find('@')); }

/// Returns the parameter in `name` (0 if the metric takes none), or nothing if it is no match.
std::optional<double> match(std::string_view name, const MetricInfo& info) {
  if (!info.parameter) return name == info.name ? std::optional(0.0) : std::nullopt;
  const kernels::Parameter& parameter = *info.parameter;
  const bool marked = info.name.ends_with('@');
  if (name.starts_with(info.name)) {
    const double number = parse_number(name.substr(info.name.size()));
    if (parameter.accepted(number)) return number;
    if (!marked && std::isnan(number)) return std::nullopt;
  } else if (name != without_mark(info.name)) {
    return std::nullopt;
  } else if (parameter.optional) {
    return parse_number(parameter.typical);
  }
  throw InputError(cat("metric ", quote(name), " needs ", parameter.meaning),
                   cat("write it like ", info.name, parameter.typical));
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
      return Source::Regression;
    case Pass::Custom:
      return Source::Custom;
  }
  throw std::logic_error("an unknown pass");
}

Metric parse_metric(std::string_view given, Task task) {
  const std::string name = main_name(std::string(given));
  std::optional<Metric> found;
  for (const MetricInfo* info : named_metrics()) {
    const std::optional<double> parameter = match(name, *info);
    if (parameter && !(found && found->applies_to(task)))
      found = {name, info, info->traits, *parameter};
  }
  if (found) return *found;
  std::string known;
  for (const std::string& other : metric_names()) known += other + ", ";
  throw InputError(cat("there is no metric ", quote(name)),
                   cat("`metrics` takes ", known, "or all"));
}

bool is_regression_metric(const std::string& name) {
  return std::ranges::any_of(named_metrics(), [&](const MetricInfo* info) {
    return info->tasks == kernels::kRegression && without_mark(info->name) == without_mark(name);
  });
}

}  // namespace bulkmetrics::host

std::vector<std::string> bulkmetrics::metric_names() {
  std::vector<std::string> names;
  for (const kernels::MetricInfo* info : host::named_metrics()) {
    const auto& parameter = info->parameter;
    if (parameter && parameter->optional) names.emplace_back(host::without_mark(info->name));
    names.push_back(host::cat(info->name, parameter ? parameter->typical : ""));
  }
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}
