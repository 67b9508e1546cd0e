// The parts of the module `bulkmetrics._core`. Each is bound in a file of its own.
#pragma once

#include "binding/table.hpp"

namespace bulkmetrics::python {

/// Binds what takes rows in batches: the accumulator, streamed files, and Dask.
void bind_batches(nb::module_& module, nb::class_<Engine>& engine);
/// Binds what `bulkmetrics doctor` needs: facts about the machine, and the reference's values.
void bind_doctor(nb::module_& module);
/// Binds the search for the few values of a column that tell its task.
void bind_sample(nb::class_<Engine>& engine);

/// The report in the shape of its JSON, with NumPy arrays for runs of numbers.
nb::dict document_of(const Report& report);

}  // namespace bulkmetrics::python
