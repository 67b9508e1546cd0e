// Turns a report into Python's dicts, and its results into CSV.
#include <unordered_map>

#include "binding/bindings.hpp"
#include "core/text.hpp"
#include "report/json.hpp"

namespace bulkmetrics::python {
namespace {

using host::Field;
using host::FieldType;
using host::FieldValue;

class DictWriter {
 public:
  DictWriter(const Report& report, Names whole_only)
      : report_(report), whole_only_(std::move(whole_only)) {}

  nb::dict record(const std::vector<Field>& fields, std::int64_t index) {
    nb::dict values;
    for (const Field& field : fields) {
      const FieldValue value = field.get(report_, index);
      if (std::holds_alternative<host::Absent>(value)) continue;
      nb::object& name = names_[field.name];
      if (!name.is_valid()) name = nb::str(field.name);
      values[name] = field.type == FieldType::Section
                         ? nb::object(section(field, std::get<std::int64_t>(value)))
                     : field.type == FieldType::Record ? record(field.fields, 0)
                                                       : std::visit(*this, value);
    }
    return values;
  }

  nb::object operator()(host::Absent /*value*/) { return nb::none(); }
  nb::object operator()(std::nullptr_t /*value*/) { return nb::none(); }
  nb::object operator()(std::span<const SliceKey> keys) { return keys_of(keys); }
  nb::object operator()(const SliceKey* key) { return dict_of(*key); }

  /// Equal texts share one Python string.
  nb::object operator()(const std::string& text) {
    nb::object& made = texts_[text];
    if (!made.is_valid()) made = nb::cast(text);
    return made;
  }

  nb::object operator()(const host::NumberList& list) {
    const std::array shape{list.values.size() / std::max<std::size_t>(list.columns, 1),
                           list.columns};
    return nb::ndarray<nb::numpy, const double>(list.values.data(), list.columns > 0 ? 2 : 1,
                                                shape.data())
        .cast(nb::rv_policy::copy);
  }

  template <class T>
  nb::object operator()(const T& value) {
    return nb::cast(value);
  }

 private:
  nb::list section(const Field& field, std::int64_t size) {
    const bool skips_slices = std::ranges::count(whole_only_, field.name) > 0;
    const auto slice = std::ranges::find(field.fields, FieldType::Slice, &Field::type);
    nb::list records;
    for (std::int64_t index = 0; index < size; ++index) {
      if (!skips_slices || std::get<const SliceKey*>(slice->get(report_, index))->empty())
        records.append(record(field.fields, index));
    }
    return records;
  }

  const Report& report_;
  Names whole_only_;
  std::unordered_map<const char*, nb::object> names_;
  std::unordered_map<std::string, nb::object> texts_;
};

}  // namespace

nb::dict dict_of(const SliceKey& key) {
  nb::dict values;
  for (const auto& [column, value] : key) values[nb::cast(column)] = value;
  return values;
}

nb::list keys_of(std::span<const SliceKey> keys) {
  nb::list dicts;
  for (const SliceKey& key : keys) dicts.append(dict_of(key));
  return dicts;
}

nb::dict document_of(const Report& report, const Names& whole_only) {
  return DictWriter(report, whole_only).record(host::report_fields(), 0);
}

nb::dict decisions_of(const Report& report) {
  return DictWriter(report, {}).record(host::report_field("decisions").fields, 0);
}

std::string results_csv(const Report& report, const nb::callable& as_cell) {
  std::vector<Field> columns = host::report_field("results").fields;
  std::erase_if(columns, [&](const Field& field) { return !field.is_column(report.analysis); });
  std::string csv;
  for (const Field& column : columns) csv.append(column.name) += ',';
  csv.back() = '\n';
  std::unordered_map<std::string, std::string> texts;
  std::pair<const SliceKey*, std::string> slice;  // The results of one slice are neighbours.
  const auto append = [&]<class T>(const T& value) {
    if constexpr (std::is_same_v<T, std::string>) {
      const auto [known, is_new] = texts.try_emplace(value);
      if (is_new) known->second = nb::cast<std::string>(as_cell(value));
      csv += known->second;
    } else if constexpr (std::is_same_v<T, const SliceKey*>) {
      if (value != slice.first) slice = {value, nb::cast<std::string>(as_cell(dict_of(*value)))};
      csv += slice.second;
    } else if constexpr (std::is_same_v<T, bool>) {
      csv += value ? "True" : "False";
    } else if constexpr (std::is_same_v<T, double>) {
      host::append_number(value, csv);
    } else if constexpr (std::is_integral_v<T>) {
      csv += host::shortest(value);
    }
    csv += ',';
  };
  for (std::int64_t record = 0; record < std::ssize(report.results); ++record) {
    for (const Field& column : columns) std::visit(append, column.get(report, record));
    csv.back() = '\n';
  }
  return csv;
}

}  // namespace bulkmetrics::python
