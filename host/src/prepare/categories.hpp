// Turns columns of labels, slices and ids into dense codes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "prepare/validator.hpp"

namespace bulkmetrics::host {

/// The distinct values of a column, in ascending order of the stored value.
struct Distinct {
  std::vector<u64> ordinals;
  std::vector<std::optional<std::string>> names;  // A missing value has no name.
};

std::optional<std::string> name_of(u64 ordinal, const CheckedColumn& column);

/// Both throw, with `advice` in the error, if the column has more than `limit` distinct values.
Array<u64> distinct_ordinals(Backend& backend, const CheckedColumn& column, i64 limit = kMaxCodes,
                             const char* advice = "");
Distinct distinct_values(Backend& backend, const CheckedColumn& column, i64 limit,
                         const char* advice);

/// Orders numbers by value, then text by its bytes, then the missing value.
bool natural_less(const std::optional<std::string>& a, const std::optional<std::string>& b);

/// Gives each row a code from 0 to `size` - 1.
struct Codes {
  Array<i32> of_row;
  i64 size = 0;
};

/// Replaces the element `ordinals[i]` by `codes[i]`.
Array<i32> encode(Backend& backend, const View& view, const ColumnStats& stats,
                  const std::vector<u64>& ordinals, const std::vector<i32>& codes);

/// Numbers a column's values in ascending order without looking up their names. `ordinals` must be
/// the column's distinct ordinals.
Codes number_ids(Backend& backend, const CheckedColumn& column, const Array<u64>& ordinals);

/// Finds the pairs of codes that occur together in a row. An empty `first` gives every row code 0.
Pairs cross(Backend& backend, const Array<i32>& first, i64 first_size, const Codes& second);

/// For each row, the entry of `table` at its code.
template <class T>
Array<T> look_up(Backend& backend, const Array<i32>& codes, const Array<T>& table) {
  const Array<i64> places = backend.integers(view_of(codes));
  Array<T> found(backend.memory(), codes.size());
  backend.copy(view_of(table), places.data(), view_of(found));
  return found;
}

template <class T>
Array<T> look_up(Backend& backend, const Array<i32>& codes, const std::vector<T>& table) {
  return look_up(backend, codes, Array<T>(backend.memory(), table));
}

/// Counts the rows, each taken `count` times, or once if `count` is null.
i64 count_rows(Backend& backend, i64 rows, const i64* count);

}  // namespace bulkmetrics::host
