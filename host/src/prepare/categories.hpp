// Turning columns of labels, slices and ids into dense codes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "prepare/validator.hpp"

namespace bulkmetrics::host {

/// The distinct values of a column, in rising order of what is stored.
struct Distinct {
  std::vector<u64> ordinals;
  std::vector<std::optional<std::string>> names;  // Nothing stands for a missing value.
};

std::optional<std::string> name_of(u64 ordinal, const CheckedColumn& column);

/// Both throw if there are more than `limit`; `advice` then says what to do.
Array<u64> distinct_ordinals(Backend& backend, const CheckedColumn& column, i64 limit = kMaxCodes,
                             const char* advice = "");
Distinct distinct_values(Backend& backend, const CheckedColumn& column, i64 limit,
                         const char* advice);

/// Numbers by value and before text, text by bytes, and the missing value last.
bool natural_less(const std::optional<std::string>& a, const std::optional<std::string>& b);

/// A code from 0 for each row.
struct Codes {
  Array<i32> of_row;
  i64 size = 0;
};

/// Replaces the element `ordinals[i]` by `codes[i]`.
Array<i32> encode(Backend& backend, const View& view, const ColumnStats& stats,
                  const std::vector<u64>& ordinals, const std::vector<i32>& codes);

/// Codes in the order of the values, for a column whose names are not needed. `ordinals` are its
/// distinct ones.
Codes number_ids(Backend& backend, const CheckedColumn& column, const Array<u64>& ordinals);

/// The pairs of two codings that occur. An absent `first` puts every row in its code 0.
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

/// The rows, each taken `count` times (null: once).
i64 count_rows(Backend& backend, i64 rows, const i64* count);

}  // namespace bulkmetrics::host
