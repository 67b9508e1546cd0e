// Finding the few values of a column that tell its task, on the device that holds it.
#pragma once

#include "binding/table.hpp"

namespace bulkmetrics::python {

void bind_sample(nb::class_<Engine>& engine);

}  // namespace bulkmetrics::python
