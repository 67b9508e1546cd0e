// The one rule for when two spellings are the same label.
#pragma once

#include <string>
#include <string_view>

namespace bulkmetrics::host {

/// Two labels are equal if their keys are. "1", "1.0", "+1" and " TRUE" share a key, and so do
/// "yes" and "Yes". "1.1" and "1.10" do not, since they may be codes and not numbers.
std::string label_key(std::string_view label);

/// A key that also survives a change of the column's type: "yes" matches 1, and a float32 fraction
/// matches the same one in float64. It pairs the values of two data sets that `label_key` leaves
/// unpaired.
std::string loose_label_key(std::string_view label);

/// The same for labels that differ only in letter case, in any alphabet.
std::wstring caseless_label_key(std::string_view label);

}  // namespace bulkmetrics::host
