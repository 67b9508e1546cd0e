// Reads the condition of a gate, such as `diff.f1[country=*].low>0`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base.hpp"

namespace bulkmetrics::host {

/// A gate can count the slices that a search found as if they were a metric.
constexpr std::string_view kFoundSlices = "found_slices";

enum class Section : u8 { Results, Comparisons, Gaps, Folds };

/// A column or a selector such as `model`, and the values that it was given. "*" is every value.
struct ScopePart {
  std::string name;
  std::vector<std::string> values;
};

struct Condition {
  /// Throws `InputError` if the text is no condition.
  explicit Condition(std::string_view written);

  std::string text;
  Section section = Section::Results;
  std::string metric;
  std::string written_metric;  // In lower case. A formula may have the name of an alias.
  std::vector<ScopePart> scope;
  std::string field = "value";
  std::string sign;
  double bound = 0;

  /// An undefined number meets no bound.
  bool is_met_by(double number) const;
  /// The names in the scope that are no selectors.
  std::vector<std::string> slice_columns() const;
};

/// Whether the name picks records by something other than their slice.
bool is_selector(std::string_view name);

}  // namespace bulkmetrics::host
