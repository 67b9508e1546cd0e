// Declares the fields of a stored report. Its JSON, its CSV and Python's dicts and tables are all
// written by walking these fields, and a stored report is checked and read by them.
#pragma once

#include "report/fields.hpp"

namespace bulkmetrics::host {

/// Later releases may add fields under the same number, but never change or remove one.
constexpr i64 kSchema = 1;

/// The report's own fields and sections. A section's fields are in the order of its table.
const std::vector<Field>& report_fields();
const Field& report_field(std::string_view name);

}  // namespace bulkmetrics::host
