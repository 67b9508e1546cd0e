// Binds the report, and the conditions that are checked against it.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>

#include "binding/bindings.hpp"
#include "core/option_fields.hpp"
#include "evaluate/verdict.hpp"
#include "evaluate/warnings.hpp"
#include "gates/gate.hpp"
#include "report/json.hpp"

namespace bulkmetrics::python {
namespace {

nb::dict check(const Report& report, std::string_view condition,
               std::optional<std::int64_t> min_rows,
               const std::map<std::string, std::string>& classes, const std::string& mean) {
  const GateOutcome outcome =
      host::judge(host::Condition(condition), report, min_rows, {classes, mean});
  nb::dict fields;
  fields["condition"] = outcome.condition;
  fields["passed"] = outcome.passed();
  fields["failures"] = outcome.failures;
  fields["exempt"] = keys_of(outcome.exempt);
  return fields;
}

}  // namespace

void bind_report(nb::module_& module) {
  using host::Condition;
  using host::Field;
  nb::class_<Field>(module, "Field")
      .def_ro("name", &Field::name)
      .def_ro("is_required", &Field::is_required)
      .def_ro("fields", &Field::fields)
      .def_prop_ro("type",
                   [](const Field& self) {
                     constexpr std::array kNames = {"flag", "integer", "number",
                                                    "text", "slice",   "numbers",
                                                    "list", "record",  "section"};
                     return kNames.at(static_cast<std::size_t>(self.type));
                   })
      .def("is_column", [](const Field& self, std::string_view analysis) {
        const auto& names = host::kChoices<Analysis>;
        return self.is_column(
            static_cast<Analysis>(std::ranges::find(names, analysis) - names.begin()));
      });
  module.attr("report_fields") = host::report_fields();
  module.attr("schema") = host::kSchema;
  nb::class_<Condition>(module, "Condition")
      .def(nb::init<std::string_view>())
      .def_ro("metric", &Condition::metric)
      .def_ro("written_metric", &Condition::written_metric)
      .def_prop_ro("slice_columns", &Condition::slice_columns)
      .def_prop_ro("is_of_gaps",
                   [](const Condition& self) { return self.section == host::Section::Gaps; });

  nb::class_<Report>(module, "Report")
      .def(nb::init<>())
      .def_static("of", report_of)
      .def("document", document_of)
      .def("json", host::report_json)
      .def("csv", results_csv)
      .def("warn_first",
           [](Report& report, const std::string& code, const std::string& message) {
             report.warnings.insert(report.warnings.begin(), {code, message});
           })
      .def("check", check, "condition"_a, "min_rows"_a.none(), "class_names"_a, "mean"_a)
      .def("decide_verdict",
           [](Report& report, double confidence) {
             host::decide_verdict(confidence, report);
             return decisions_of(report);
           })
      .def("note_vanished_slices",
           [](Report& report, const std::vector<SliceKey>& keys) {
             host::note_vanished_slices({keys.begin(), keys.end()}, report);
           })
      .def("reverse_thresholds",
           [](Report& report) {
             // The scores were negated, so that lower ones rank first.
             for (ModelSummary& model : report.models) {
               if (model.threshold) model.threshold = 0 - *model.threshold;
             }
             for (Curve& curve : report.curves) {
               for (double& threshold : curve.threshold) threshold = 0 - threshold;
             }
           })
      .def("set_backend",
           [](Report& report, const std::string& backend, const std::string& note,
              const Names& failures) {
             report.backend = backend;
             report.backend_note = note;
             for (const std::string& message : failures)
               report.warnings.push_back({"gpu_failed", message});
           })
      .def("add_632_estimates", add_632_estimates);
}

}  // namespace bulkmetrics::python
