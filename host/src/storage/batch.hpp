// Some rows of a problem, in a form that can be cut, joined and stored.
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
  /// Keeps the columns' data alive, unless that is the caller's.
  std::vector<Bytes> storage;

  BM_FIELDS(task, labels, models, rows, logits, classes, positive, group)

  Batch() = default;
  explicit Batch(const Problem& problem);

  /// It refers to this batch.
  Problem problem() const;
  /// In the order of `Problem::columns`.
  std::vector<Column*> columns();
  i64 size() const { return labels.empty() ? 0 : labels[0].size; }
  i64 bytes_per_row() const;

  /// Leaves only these rows. Throws if the columns differ in length.
  void narrow(Range range);
  /// The same without rows or names of categories.
  Batch shape() const;
  /// A column in host memory that the batch keeps, for the caller to fill.
  Column allocate(DataType type, i64 size);
};

inline View view_of_column(const Column& column) {
  return {column.data, column.type, column.size, 1, column.stride, size_of(column.type)};
}

/// Throws unless the two have the same columns with the same meaning.
void check_same_shape(const Batch& first, const Batch& other);

/// Gives each column of the shape a type that also holds those of the batch.
void widen(Batch& shape, Batch batch);

/// The batch in host memory, with integers in the fewest bytes that hold them.
Bytes pack(const Workspace& workspace, Batch batch);
Batch unpack(const Bytes& packed);

/// One batch from several in host memory. A column whose types differ gets one that holds them all.
Batch concatenate(Backend& cpu, std::vector<Batch> batches);

}  // namespace bulkmetrics::host
