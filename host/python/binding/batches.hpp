#pragma once

#include "binding/table.hpp"

namespace bulkmetrics::python {

/// Binds what takes rows in batches: the accumulator, streamed files, and clusters.
void bind_batches(nb::module_& module, nb::class_<Engine>& engine);

}  // namespace bulkmetrics::python
