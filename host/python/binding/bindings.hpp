// The parts of the module `bulkmetrics._core`. Each is bound in a file of its own.
#pragma once

#include "binding/table.hpp"

namespace bulkmetrics::python {

/// Binds what takes rows in batches: the accumulator, streamed files, and Dask.
void bind_batches(nb::module_& module, nb::class_<Engine>& engine);
/// Binds the tasks' names and traits.
void bind_tasks(nb::module_& module);

/// Binds the options and their choices.
void bind_options(nb::module_& module);

/// Binds the report, and the conditions that are checked against it.
void bind_report(nb::module_& module);
/// Binds what `bulkmetrics doctor` needs: facts about the machine, and the reference's values.
void bind_doctor(nb::module_& module);
/// Binds `Engine.sample`, which finds a few distinct values of a column for inferring the task.
void bind_sample(nb::class_<Engine>& engine);
/// Binds `Engine.count_grid`, which counts the pixels of images by their label and prediction.
void bind_grids(nb::class_<Engine>& engine);

/// Converts the report to a dict shaped like its JSON, with NumPy arrays for lists of numbers.
nb::dict document_of(const Report& report);
nb::dict verdict_of(const Report& report);
nb::list keys_of(const std::vector<SliceKey>& keys);
/// Reads from such a dict what gates and the verdict need. It leaves out the figures.
Report report_of(const nb::dict& document);

/// The names of `Analysis` in a report.
constexpr std::array<std::string_view, 7> kAnalyses = {
    "evaluation",       "threshold",     "drift", "learning_curve",
    "validation_curve", "bias_variance", "leaks"};

}  // namespace bulkmetrics::python
