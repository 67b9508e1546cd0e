#pragma once

#include <nanobind/nanobind.h>

#include "bulkmetrics/report.hpp"

namespace bulkmetrics::python {

/// The report in the shape of its JSON, with NumPy arrays for runs of numbers.
nanobind::dict document_of(const Report& report);

}  // namespace bulkmetrics::python
