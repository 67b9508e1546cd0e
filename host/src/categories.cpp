#include "categories.hpp"

#include <cmath>
#include <numeric>

#include "bulkmetrics/errors.hpp"
#include "text.hpp"

namespace bulkmetrics::host {
namespace {

/// Infinity for text that is no number.
double sort_value(const std::string& text) { return std::fmin(parse_number(text), kInfinity); }

}  // namespace

std::optional<std::string> name_of(u64 ordinal, const Staged& column) {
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

std::vector<u64> distinct_ordinals(Backend& backend, const Staged& column, i64 limit,
                                   const char* advice) {
  const Survey& survey = column.survey;
  if (survey.extent.low == survey.extent.high) return {survey.extent.low};
  if (survey.is_zeros_and_ones()) return {survey.extent.low, survey.extent.high};
  std::optional<std::vector<u64>> ordinals = backend.distinct(column.view, survey, limit);
  if (!ordinals) {
    throw InputError(cat(column.describe(), " has more than ", limit, " distinct values"), advice);
  }
  return std::move(*ordinals);
}

Codes number_in_order(Backend& backend, const View& view, const Survey& survey,
                      const std::vector<u64>& ordinals) {
  std::vector<i32> codes(ordinals.size());
  std::iota(codes.begin(), codes.end(), 0);
  return {backend.encode(view, survey, ordinals, codes), std::ssize(codes)};
}

Distinct distinct_values(Backend& backend, const Staged& column, i64 limit, const char* advice) {
  Distinct values{distinct_ordinals(backend, column, limit, advice), {}};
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

Codes number_ids(Backend& backend, const Staged& column) {
  return number_in_order(backend, column.view, column.survey,
                         distinct_ordinals(backend, column, kMostCodes, ""));
}

std::optional<Cross> occupied(Backend& backend, const Cells& cells, i64 limit) {
  const Array<i64> numbers = backend.cell_numbers(cells);
  const View view = view_of(numbers.data(), cells.rows);
  const Survey survey = backend.survey(view);
  const std::optional<std::vector<u64>> ordinals = backend.distinct(view, survey, limit);
  if (!ordinals) return std::nullopt;
  Cross pairs{number_in_order(backend, view, survey, *ordinals), {}, {}};
  for (const u64 ordinal : *ordinals) {
    const auto cell = static_cast<i64>(ordinal - kernels::kWideZero);
    pairs.first.push_back(static_cast<i32>(cell / cells.inner_cells));
    pairs.second.push_back(static_cast<i32>(cell % cells.inner_cells));
  }
  return pairs;
}

std::optional<Cross> cross(Backend& backend, const i32* first, const Codes& second, i64 limit) {
  const i64 rows = second.of_row.size();
  return occupied(backend,
                  {.rows = rows,
                   .slice = first,
                   .inner = view_of(second.of_row.data(), rows),
                   .inner_cells = second.size},
                  limit);
}

}  // namespace bulkmetrics::host
