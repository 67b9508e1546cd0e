// Suggests what a misspelt name was meant to be.
#pragma once

#include <string>
#include <vector>

namespace bulkmetrics::host {

/// Names the nearest known name if a slip of the keys explains the difference, or else lists some.
std::string suggestion(const std::string& name, const std::vector<std::string>& known);

}  // namespace bulkmetrics::host
