// Writes a report as JSON, in the spelling of Python's `json` module.
#pragma once

#include "report/schema.hpp"

namespace bulkmetrics::host {

/// Appends the shortest digits that read back as the number, as Python's `repr` writes them.
void append_number(double number, std::string& text);

/// The report's fields and sections, after those in `head`, which is a JSON object.
std::string report_json(const Report& report, std::string head);

}  // namespace bulkmetrics::host
