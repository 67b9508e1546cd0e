// What `bulkmetrics doctor` needs: facts about the machine, and the reference's values.
#pragma once

#include "binding/table.hpp"

namespace bulkmetrics::python {

void bind_doctor(nb::module_& module);

}  // namespace bulkmetrics::python
