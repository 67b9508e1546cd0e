// Notices errors that follow each other from row to row, in data that names no time or clusters.
#pragma once

#include "prepare/data.hpp"

namespace bulkmetrics::host {

/// Errors are examined in so many rows from the start.
constexpr i64 kRowsToExamine = 2000;

/// The label of each of the first rows, and what the first models made of it.
class FirstRows {
 public:
  FirstRows() = default;
  /// It stays empty if the problem says how its rows depend on each other.
  FirstRows(const Problem& problem, const PreparedData& data);

  BM_FIELDS(labels_, outputs_)

  /// Appends those of the next block of rows.
  void add(const FirstRows& later);
  /// Adds a warning to `data` if the errors are plainly correlated.
  void warn_if_serial(PreparedData& data) const;

 private:
  std::vector<double> errors_of(const PreparedData& data, std::size_t model) const;

  std::vector<double> labels_;
  std::vector<std::vector<double>> outputs_;  // [model][row]
};

}  // namespace bulkmetrics::host
