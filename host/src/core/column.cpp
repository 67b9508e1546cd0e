#include "bulkmetrics/column.hpp"

#include <cstddef>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"

namespace bulkmetrics {
namespace {

Columns split(const Column& values, std::int64_t columns, bool by_rows) {
  if (columns < 1 || values.size % columns != 0) {
    throw InputError(host::cat(values.size, " values do not fill ", columns, " columns evenly"));
  }
  Column column = values;
  column.name.clear();
  column.size = values.size / columns;
  column.stride = values.stride * (by_rows ? columns : 1);
  const std::int64_t step = values.stride * (by_rows ? 1 : column.size);
  Columns parts;
  for (std::int64_t index = 0; index < columns; ++index) {
    column.data = static_cast<const std::byte*>(values.data) + index * step;
    parts.list.push_back(column);
  }
  return parts;
}

}  // namespace

Column Column::named(std::string new_name) const {
  Column column = *this;
  column.name = std::move(new_name);
  return column;
}

Column Column::with_categories(std::vector<std::string> names) const {
  Column column = *this;
  column.categories = std::move(names);
  return column;
}

Columns Columns::row_major(const Column& values, std::int64_t columns) {
  return split(values, columns, true);
}

Columns Columns::column_major(const Column& values, std::int64_t columns) {
  return split(values, columns, false);
}

}  // namespace bulkmetrics
