// A batch holds some rows of a problem in a form that can be split, joined and stored.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/problem.hpp"
#include "core/workspace.hpp"
#include "storage/bytes.hpp"

namespace bulkmetrics::host {

struct Batch {
  Task task = Task::Binary;
  std::vector<Column> labels;
  std::vector<Model> models;
  Rows rows;
  bool logits = false;
  std::vector<std::string> classes;
  std::optional<std::string> positive;
  std::optional<Column> group;
  std::vector<ScoreSummary> summaries;
  /// Keeps the columns' data alive, unless the caller owns that data.
  std::vector<Bytes> storage;

  BM_FIELDS(task, labels, models, rows, logits, classes, positive, group, AddedIn{4, summaries})

  Batch() = default;
  explicit Batch(const Problem& problem);

  /// The result refers to this batch, and so must not outlive it.
  Problem problem() const;
  /// Lists the columns in the same order as `Problem::columns`.
  std::vector<Column*> columns();
  i64 size() const { return labels.empty() ? problem().size() : labels[0].size; }
  i64 bytes_per_row() const;

  /// Keeps only the rows in `range`. Throws if the columns differ in length.
  void narrow(Range range);
  /// Returns a copy with the same columns and types, but with no rows and no category names.
  Batch shape() const;
  /// Allocates a column in host memory, which the batch owns and the caller fills.
  Column allocate(DataType type, i64 size);
};

inline View view_of_column(const Column& column) {
  return {column.data, column.type, column.size, 1, column.stride, size_of(column.type)};
}

/// Throws unless the two have the same columns with the same meaning.
void check_same_shape(const Batch& first, const Batch& other);

/// Gives the batch a count column of ones, unless it already has counts.
void add_counts(Batch& batch);

/// Widens the type of each column of `shape` so that it also holds the values in `batch`.
void widen(Batch& shape, Batch batch);

/// Serialises the batch to host memory, narrowing integer columns to save space.
Bytes pack(const Workspace& workspace, Batch batch);
Batch unpack(const Bytes& packed);
/// Rewrites a batch that was packed in an earlier format.
Bytes in_current_format(const Bytes& packed, i64 format);

/// Returns the id of each row of a cluster or group column in host memory, or NaN if it is missing.
std::vector<double> row_ids(Backend& cpu, const Column& column);

/// Joins batches in host memory into one. A column whose types differ gets one that holds them all.
Batch concatenate(Backend& cpu, std::vector<Batch> batches);

}  // namespace bulkmetrics::host
