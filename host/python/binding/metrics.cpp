// Tells Python about metrics and formulas, and calls the metrics that are Python's functions.
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "binding/bindings.hpp"
#include "evaluate/relative.hpp"
#include "formulas/parser.hpp"
#include "metrics/function.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics::python {
namespace {

/// What a formula needs from a call.
struct FormulaNeeds {
  explicit FormulaNeeds(const std::string& spelling) {
    const host::Metric formula = host::parse_formula_metric(spelling, Task::Binary);
    name = formula.name;
    has_groups = formula.takes(host::Pass::GroupMeans);
    for (const host::Operand& operand : host::parse_formula(formula.text).names) {
      if (operand.kind == host::OperandKind::Column)
        columns.emplace_back(operand.text, operand.is_quoted);
      if (operand.kind == host::OperandKind::Metric)
        metrics.push_back(host::main_name(operand.text));
    }
  }

  std::string name;
  bool has_groups;
  std::vector<std::pair<std::string, bool>> columns;  // Each name, and whether it is quoted.
  Names metrics;
};

nb::bytes bytes_of(const std::vector<double>& numbers) {
  return nb::bytes(numbers.data(), numbers.size() * sizeof(double));
}

/// The relative change and its limits, from a value and its limits and standard error, and those of
/// the two models.
std::tuple<double, double, double> relative_change(double value, double low, double high,
                                                   double std_error, double own_error,
                                                   double baseline, double baseline_error) {
  Comparison change;
  std::tie(change.value, change.low, change.high, change.std_error) =
      std::tie(value, low, high, std_error);
  host::set_relative(own_error, baseline, baseline_error, change);
  return {change.relative, change.relative_low, change.relative_high};
}

}  // namespace

/// The engine copies its options without the GIL, so the callback is only borrowed. Its call keeps
/// it alive.
decltype(Options::function) function_of(nb::handle callback) {
  return [callback](const host::FunctionRows& rows) {
    const nb::gil_scoped_acquire lock;
    return nb::cast<std::vector<double>>(
        callback(rows.metric, rows.model, rows.slice,
                 Names(rows.classes.begin(), rows.classes.end()), rows.rows, bytes_of(rows.labels),
                 bytes_of(rows.outputs), rows.are_scores, bytes_of(rows.weights)));
  };
}

void bind_metrics(nb::module_& module) {
  module.def("metric_names", metric_names);
  module.def("metrics_of_task", [](Task task) { return host::names_in(task); });
  module.def("metric_aliases", host::metric_aliases);
  module.def("main_name", host::main_name);
  module.def("spells_formula",
             [](const std::string& given) { return host::spells_formula(given); });
  module.def("is_regression_metric", host::is_regression_metric);
  module.def("is_loss",
             [](const std::string& name) { return host::parse_metric(name).is(host::kLoss); });
  module.def("direction_of", [](const std::string& name, Task task) {
    const host::Metric metric = host::parse_metric(name, task);
    return metric.is(host::kNoDirection) ? "" : metric.is(host::kLoss) ? "lower" : "higher";
  });
  module.def("relative_change", relative_change);
  module.attr("function_text") = std::string(host::kFunctionText);
  nb::class_<FormulaNeeds>(module, "FormulaNeeds")
      .def(nb::init<const std::string&>())
      .def_ro("name", &FormulaNeeds::name)
      .def_ro("has_groups", &FormulaNeeds::has_groups)
      .def_ro("columns", &FormulaNeeds::columns)
      .def_ro("metrics", &FormulaNeeds::metrics);
}

}  // namespace bulkmetrics::python
