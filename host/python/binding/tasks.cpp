// Tells Python what the engine knows about each task.
#include "binding/bindings.hpp"
#include "evaluate/support.hpp"

namespace bulkmetrics::python {
namespace {

/// A task that is not known yet has none of the traits.
struct TaskTraits {
  std::optional<Task> task;
};

}  // namespace

void bind_tasks(nb::module_& module) {
  nb::enum_<Task> names(module, "Task");
  for (std::size_t index = 0; index < host::kTasks; ++index)
    names.value(host::name_of(static_cast<Task>(index)), static_cast<Task>(index));

  using host::Mode;
  nb::enum_<Mode>(module, "Mode")
      .value("in_memory", Mode::InMemory)
      .value("out_of_core", Mode::OutOfCore)
      .value("cluster", Mode::Cluster)
      .value("batches", Mode::Batches)
      .value("sums", Mode::Sums);
  module.def("supports", [](Task task, const std::string& metric, Mode mode) {
    return host::supports(task, host::parse_metric(metric, task), mode);
  });

  nb::class_<TaskTraits> traits(module, "TaskTraits");
  traits.def(
      "__init__",
      [members = nb::object(names.attr("__members__"))](TaskTraits* self, nb::handle name) {
        const nb::object task = members.attr("get")(name);
        new (self) TaskTraits{nb::cast<std::optional<Task>>(task)};
      },
      "name"_a.none());
  const auto add = [&](const char* name, auto trait) {
    traits.def_prop_ro(name, [trait](const TaskTraits& self) {
      return self.task ? trait(*self.task) : decltype(trait(Task{})){};
    });
  };
  add("has_classes", host::has_classes);
  add("has_class_numbers", host::has_class_numbers);
  add("has_flag_per_class", host::has_flag_per_class);
  add("has_one_class_per_row", host::has_one_class_per_row);
  add("has_positive_class", host::has_positive_class);
  add("needs_labels", host::needs_labels);
  add("predicts_numbers", host::predicts_numbers);
  add("ranks_items", host::ranks_items);
  add("predicts_labels", [](Task task) { return host::info_of(task).predicts_labels; });
  add("arguments", [](Task task) { return host::info_of(task).arguments; });
  add("reduced_groups", [](Task task) -> std::string {
    const auto& reduction = host::info_of(task).reduction;
    return reduction ? reduction->plural : "";
  });
}

}  // namespace bulkmetrics::python
