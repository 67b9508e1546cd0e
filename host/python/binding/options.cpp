// Binds the options and their choices, from the lists in core/option_fields.hpp.
#include <nanobind/stl/map.h>
#include "binding/bindings.hpp"
#include "core/option_fields.hpp"

namespace bulkmetrics::python {
namespace {

/// By default all values of the enum are choices.
template <class Enum>
void bind_choices(nb::module_& module, const char* name, std::vector<Enum> choices = {}) {
  for (std::size_t index = 0, given = choices.size();
       given == 0 && index < host::kChoices<Enum>.size(); ++index)
    choices.push_back(static_cast<Enum>(index));
  nb::enum_<Enum> bound(module, name);
  for (const Enum choice : choices)
    bound.value(host::kChoices<Enum>.at(static_cast<std::size_t>(choice)).data(), choice);
}

template <class T>
nb::handle python_type_of(const T& value) {
  return nb::cast(value).type();
}

template <class T>
nb::handle python_type_of(const std::optional<T>& /*value*/) {
  return python_type_of(T{});
}

}  // namespace

void bind_options(nb::module_& module) {
  using enum Interval;
  bind_choices<Interval>(module, "Interval", {Auto, Percentile, Bca, Wilson, DeLong});
  bind_choices<Average>(module, "Average",
                        {Average::Macro, Average::Micro, Average::Weighted, Average::None});
  bind_choices<Compare>(module, "Compare");
  bind_choices<Gain>(module, "Gain");
  bind_choices<Better>(module, "Better");
  bind_choices<Scheme>(module, "Scheme");
  bind_choices<Condense>(module, "Condense");
  bind_choices<Missing>(module, "Missing");
  bind_choices<Simpler>(module, "Simpler");
  bind_choices<Device>(module, "Device");
  nb::class_<ForGates>(module, "ForGates")
      .def(nb::init<Names, std::vector<Names>, bool>(), "metrics"_a, "slicings"_a, "gaps"_a);

  nb::class_<Options>(module, "Options").def("__init__", [](Options* self, const nb::dict& values) {
    Options options;
    host::for_each_option(
        options, [&]<class T>(const char* name, T& member) { member = nb::cast<T>(values[name]); });
    if (values.contains("function")) options.function = function_of(values["function"]);
    new (self) Options(std::move(options));
  });
  nb::dict types;
  Options defaults;
  host::for_each_option(defaults, [&](const char* name, const auto& member) {
    types[name] = python_type_of(member);
  });
  module.attr("option_types") = types;
}

}  // namespace bulkmetrics::python
