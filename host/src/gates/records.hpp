// Finds the numbers of a report that a condition names.
#pragma once

#include <map>

#include "bulkmetrics/report.hpp"
#include "gates/condition.hpp"

namespace bulkmetrics::host {

/// What a report shows in place of its own names.
struct ShownNames {
  std::map<std::string, std::string> classes{};  // By label, for those that have a name.
  std::string mean{};                            // The column of the values, if there is one.
};

/// A result, a comparison, a gap or a summary over folds, in one shape.
struct Record {
  i32 model;
  i32 quantity;
  double number;  // The field that the condition names.
  const std::string* note = nullptr;
  const Slice* slice = nullptr;  // A gap and a summary over folds have none.
  std::optional<i32> baseline{};
  const Gap* gap = nullptr;
  i64 folds = 0;  // The number of folds that gave a value.
};

struct NamedRecords {
  std::vector<Record> records;
  /// The models and slices that the condition covers, but for which the report has no record.
  std::vector<i32> lacking_models;
  std::vector<SliceKey> lacking_slices;
};

/// Throws `InputError` if the condition names something that the report never had.
NamedRecords records_named(const Condition& condition, const Report& report,
                           const ShownNames& names);

/// The columns of a gap, in sorted order.
std::vector<std::string> columns_of(const Gap& gap);

/// In drift the baseline is the reference data, and not a model.
std::string name_of_baseline(const Report& report, i32 baseline);

}  // namespace bulkmetrics::host
