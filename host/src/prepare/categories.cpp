#include "prepare/categories.hpp"

#include <cmath>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

/// Text that is not a number sorts as infinity, which puts it after the numbers.
double sort_value(const std::string& text) { return std::fmin(parse_number(text), kInfinity); }

}  // namespace

std::optional<std::string> name_of(u64 ordinal, const CheckedColumn& column) {
  const DataType type = column.view.type;
  const double number = kernels::number_of(ordinal, type);
  if (const auto& categories = column.categories()) {
    if (number < 0) return std::nullopt;
    return (*categories)[static_cast<std::size_t>(number)];
  }
  if (std::isnan(number)) return std::nullopt;
  if (type == DataType::Bool) return number != 0 ? "true" : "false";
  if (type == DataType::Float64) return shortest(number);
  if (is_floating(type)) return shortest(static_cast<float>(number));
  if (type == DataType::UInt64) return shortest(ordinal);
  return shortest(static_cast<i64>(ordinal - kernels::kWideZero));
}

Array<u64> distinct_ordinals(Backend& backend, const CheckedColumn& column, i64 limit,
                             const char* advice) {
  Array<u64> ordinals = backend.distinct(column.view, column.stats);
  if (ordinals.size() > limit) {
    throw InputError(cat(column.describe(), " has more than ", limit, " distinct values"), advice);
  }
  return ordinals;
}

Distinct distinct_values(Backend& backend, const CheckedColumn& column, i64 limit,
                         const char* advice) {
  const ColumnStats& stats = column.stats;
  Distinct values{column.distinct, {}};
  if (stats.extent.low == stats.extent.high) {
    values.ordinals = {stats.extent.low};
  } else if (stats.is_zeros_and_ones()) {
    values.ordinals = {stats.extent.low, stats.extent.high};
  } else if (values.ordinals.empty()) {
    values.ordinals = distinct_ordinals(backend, column, limit, advice).to_host();
  }
  values.names.reserve(values.ordinals.size());
  for (const u64 ordinal : values.ordinals) values.names.push_back(name_of(ordinal, column));
  return values;
}

bool natural_less(const std::optional<std::string>& a, const std::optional<std::string>& b) {
  if (!a || !b) return a && !b;
  const double x = sort_value(*a);
  const double y = sort_value(*b);
  return x != y ? x < y : *a < *b;
}

Array<i32> encode(Backend& backend, const View& view, const ColumnStats& stats,
                  const std::vector<u64>& ordinals, const std::vector<i32>& codes) {
  return backend.encode(view, stats, {backend.memory(), ordinals},
                        Array<i32>(backend.memory(), codes).data());
}

Codes number_ids(Backend& backend, const CheckedColumn& column, const Array<u64>& ordinals) {
  return {backend.encode(column.view, column.stats, ordinals, nullptr), ordinals.size()};
}

Pairs cross(Backend& backend, const Array<i32>& first, i64 first_size, const Codes& second) {
  return backend.occupied({.rows = second.of_row.size(),
                           .slice = first.data(),
                           .slices = first_size,
                           .inner = view_of(second.of_row),
                           .inner_cells = second.size});
}

i64 count_rows(Backend& backend, i64 rows, const i64* count) {
  return count != nullptr ? backend.count({.rows = rows}, count).fetch(0) : rows;
}

}  // namespace bulkmetrics::host
