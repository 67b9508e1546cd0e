// Declares the fields of a stored report. Its JSON, its CSV and Python's dicts and tables are all
// written by walking these fields, and a stored report is checked and read by them.
#pragma once

#include <functional>
#include <span>
#include <variant>

#include "core/task.hpp"

namespace bulkmetrics::host {

/// Later releases may add fields under the same number, but never change or remove one.
constexpr i64 kSchema = 1;

/// The value of a field that this record leaves out.
struct Absent {};

/// A list of numbers or, if it has `columns`, a matrix stored row by row.
struct NumberList {
  std::span<const double> values;
  std::size_t columns = 0;
};

/// What one field of one record holds. An undefined number is null.
using FieldValue =
    std::variant<Absent, std::nullptr_t, bool, i64, double, std::string, const SliceKey*,
                 NumberList, Names, std::vector<i64>, std::span<const SliceKey>>;

enum class FieldType : u8 {
  Flag,
  Integer,
  Number,
  Text,
  Slice,
  Numbers,
  List,
  Record,   // It has `fields` of its own, unless its value is absent.
  Section,  // Its value is the number of its records, which each have its `fields`.
};

struct Field {
  const char* name;
  FieldType type;
  std::function<FieldValue(const Report& report, i64 record)> get;
  /// Only a plain member of its record has this.
  std::function<void(Report& report, i64 record, const FieldValue& value)> set{};
  bool is_required = true;  // Every release has written it in every record.
  unsigned tables = ~0U;    // Bit i is set if the section's table has this column in analysis i.
  std::vector<Field> fields{};

  bool is_column(Analysis analysis) const {
    return (tables >> static_cast<unsigned>(analysis) & 1) != 0;
  }
};

/// The report's own fields and sections. A section's fields are in the order of its table.
const std::vector<Field>& report_fields();
const Field& report_field(std::string_view name);

}  // namespace bulkmetrics::host
