// Turning columns of labels, slices and ids into dense codes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "intake.hpp"

namespace bulkmetrics::host {

/// The distinct values of a column, in rising order of what is stored.
struct Distinct {
  std::vector<u64> ordinals;
  std::vector<std::optional<std::string>> names;  // Nothing stands for a missing value.
};

std::optional<std::string> name_of(u64 ordinal, const Staged& column);

/// Both throw if there are more than `limit`; `advice` then says what to do.
std::vector<u64> distinct_ordinals(Backend& backend, const Staged& column, i64 limit,
                                   const char* advice);
Distinct distinct_values(Backend& backend, const Staged& column, i64 limit, const char* advice);

/// Numbers by value and before text, text by bytes, and the missing value last.
bool natural_less(const std::optional<std::string>& a, const std::optional<std::string>& b);

/// A code from 0 for each row.
struct Codes {
  Array<i32> of_row;
  i64 size = 0;
};

Codes number_in_order(Backend& backend, const View& view, const Survey& survey,
                      const std::vector<u64>& ordinals);

/// Codes in the order of the values, for a column whose names are not needed.
Codes number_ids(Backend& backend, const Staged& column);

/// The pairs of two codings that occur, in order. Pair i is (first[i], second[i]).
struct Cross {
  Codes codes;
  std::vector<i32> first;
  std::vector<i32> second;
};

/// The cells that hold any row, as pairs of the inner code and all that comes before it.
std::optional<Cross> occupied(Backend& backend, const Cells& cells, i64 limit);

/// Null for `first` puts every row in its code 0. Gives nothing past `limit` pairs.
std::optional<Cross> cross(Backend& backend, const i32* first, const Codes& second, i64 limit);

}  // namespace bulkmetrics::host
