// A field of a stored report, and the helpers with which schema.cpp declares one in a line.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <variant>

#include "core/option_fields.hpp"
#include "core/task.hpp"

namespace bulkmetrics::host {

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

using Fields = std::vector<Field>;

template <class T>
constexpr FieldType field_type_of() {
  if constexpr (requires(T value) { value.has_value(); }) {
    return field_type_of<typename T::value_type>();
  }
  if (std::is_same_v<T, bool>) return FieldType::Flag;
  if (std::is_integral_v<T>) return FieldType::Integer;
  if (std::is_floating_point_v<T>) return FieldType::Number;
  if (std::is_enum_v<T> || std::is_same_v<T, std::string>) return FieldType::Text;
  if (std::is_same_v<T, SliceKey>) return FieldType::Slice;
  return std::is_same_v<T, std::vector<double>> ? FieldType::Numbers : FieldType::List;
}

/// The result may refer to `member`. NaN and empty text become null, unless the text is optional.
template <class T>
FieldValue field_value_of(const T& member) {
  constexpr FieldType kType = field_type_of<T>();
  if constexpr (requires { member.has_value(); }) {
    if (!member) return nullptr;
    if constexpr (std::is_same_v<T, std::optional<std::string>>) return *member;
    return field_value_of(*member);
  } else if constexpr (std::is_enum_v<T>) {
    return name_of_choice(member);
  } else if constexpr (kType == FieldType::Text) {
    return member.empty() ? FieldValue(nullptr) : member;
  } else if constexpr (kType == FieldType::Number) {
    return std::isnan(member) ? FieldValue(nullptr) : member;
  } else if constexpr (kType == FieldType::Integer) {
    return static_cast<i64>(member);
  } else if constexpr (kType == FieldType::Slice) {
    return &member;
  } else if constexpr (kType == FieldType::Numbers) {
    return NumberList{member};
  } else {
    return member;
  }
}

/// Stores a flag, a number or a text. The name of a choice that this release lacks is skipped.
template <class T>
void assign_field(const FieldValue& value, T& member) {
  if constexpr (requires { member.has_value(); }) {
    assign_field(value, member.emplace());
  } else if constexpr (std::is_enum_v<T>) {
    const auto* name = std::ranges::find(kChoices<T>, std::get<std::string>(value));
    if (name != kChoices<T>.end()) member = static_cast<T>(name - kChoices<T>.begin());
  } else if constexpr (field_type_of<T>() == FieldType::Integer) {
    member = static_cast<T>(std::get<i64>(value));
  } else if constexpr (field_type_of<T>() <= FieldType::Text) {
    member = std::get<T>(value);
  }
}

/// Declares the fields of the records in one of the report's lists.
template <class Record>
struct RecordsIn {
  std::vector<Record> Report::*list;

  template <class T, class Base>
  Field operator()(const char* name, T Base::*member) const {
    return {name, field_type_of<T>(),
            [of = list, member](const Report& report, i64 record) {
              return field_value_of((report.*of)[record].*member);
            },
            [of = list, member](Report& report, i64 record, const FieldValue& value) {
              assign_field(value, (report.*of)[record].*member);
            }};
  }

  Field section(const char* name, const std::vector<Fields>& parts) const {
    Field field{name, FieldType::Section, [of = list](const Report& report, i64 /*record*/) {
                  return std::ssize(report.*of);
                }};
    for (const Fields& part : parts)
      field.fields.insert(field.fields.end(), part.begin(), part.end());
    return field;
  }
};

/// A field of another list's record, whose place `index` holds. It is null if there is none.
inline Field via(const Field& index, Field field, const char* name = nullptr) {
  field.get = [index = index.get, get = field.get](const Report& report, i64 record) {
    const FieldValue place = index(report, record);
    const i64* other = std::get_if<i64>(&place);
    return other != nullptr && *other >= 0 ? get(report, *other) : nullptr;
  };
  field.set = nullptr;
  if (name != nullptr) field.name = name;
  return field;
}

/// Marks a field or a section that the first release did not write.
inline Field added_later(Field field) {
  field.is_required = false;
  return field;
}

/// Marks a field that stored reports may lack, and that only these analyses' tables have.
inline Field detail(Field field, std::initializer_list<Analysis> tables = {}) {
  field.tables = 0;
  for (const Analysis analysis : tables) field.tables |= 1U << static_cast<unsigned>(analysis);
  return added_later(std::move(field));
}

/// Passes the field's value through `change`.
inline Field changed(Field field, FieldValue (*change)(const Report& report, FieldValue value)) {
  field.get = [get = field.get, change](const Report& report, i64 record) {
    return change(report, get(report, record));
  };
  return field;
}

/// A detail that a record leaves out if it is null, false, 0 or empty.
inline Field if_set(Field field, std::initializer_list<Analysis> tables = {}) {
  const auto unless_unset = [](const Report& /*report*/, FieldValue value) -> FieldValue {
    const bool* flag = std::get_if<bool>(&value);
    const i64* count = std::get_if<i64>(&value);
    const NumberList* list = std::get_if<NumberList>(&value);
    const bool is_unset = std::holds_alternative<std::nullptr_t>(value) ||
                          (flag != nullptr && !*flag) || (count != nullptr && *count == 0) ||
                          (list != nullptr && list->values.empty());
    return is_unset ? Absent{} : std::move(value);
  };
  return detail(changed(std::move(field), unless_unset), tables);
}

}  // namespace bulkmetrics::host
