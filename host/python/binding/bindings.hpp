// The parts of the module `bulkmetrics._core`. Each is bound in a file of its own.
#pragma once

#include "binding/table.hpp"
#include "report/schema.hpp"

namespace bulkmetrics::python {

/// Binds what takes rows in batches: the accumulator, streamed files, and Dask.
void bind_batches(nb::module_& module, nb::class_<Engine>& engine);
/// Binds the tasks' names and traits.
void bind_tasks(nb::module_& module);

/// Binds the options and their choices.
void bind_options(nb::module_& module);

/// Binds what Python needs to know of metrics and formulas.
void bind_metrics(nb::module_& module);

/// Calls back into Python for the metrics that are functions.
decltype(Options::function) function_of(nb::handle callback);

/// Binds the report, and the conditions that are checked against it.
void bind_report(nb::module_& module);
/// Binds what `bulkmetrics doctor` needs: facts about the machine, and the reference's values.
void bind_doctor(nb::module_& module);
/// Binds `Engine.sample`, which finds a few distinct values of a column for inferring the task.
void bind_sample(nb::class_<Engine>& engine);
/// Converts the report to a dict shaped like its JSON, with NumPy arrays for lists of numbers. The
/// sections in `whole_only` leave out the records of slices.
nb::dict document_of(const Report& report, const Names& whole_only);
nb::dict decisions_of(const Report& report);
nb::dict dict_of(const SliceKey& key);
nb::list keys_of(std::span<const SliceKey> keys);
/// `as_cell` is given each distinct text and slice, and returns its cell.
std::string results_csv(const Report& report, const nb::callable& as_cell);
/// Reads from a report's dict what gates, the verdict and CSV need. It leaves out the figures.
Report report_of(const nb::dict& document);

}  // namespace bulkmetrics::python
