// The one rule for when two spellings are the same label.
#pragma once

#include <string>
#include <string_view>

namespace bulkmetrics::host {

/// Two labels are equal if their keys are. "1", "1.0", "+1" and " TRUE" share a key, and so do
/// "yes" and "Yes". "1.1" and "1.10" do not, since they may be codes and not numbers.
std::string label_key(std::string_view label);

/// A key that also survives a change of the column's type: "yes" meets 1, and a fraction in float32
/// meets that in float64. It is for pairing up the values of two data sets that no equal label
/// pairs.
std::string loose_label_key(std::string_view label);

}  // namespace bulkmetrics::host
