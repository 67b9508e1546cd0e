// Rows that came from a GPU and wait there, so that a batch costs no copy to the host.
#pragma once

#include <memory>

#include "accumulator/saved.hpp"

namespace bulkmetrics::host {

/// What the checks of earlier rows have shown of the rows that may follow them.
struct Checked {
  Metadata metadata;
  std::vector<std::string> classes{};
};

class HeldRows {
 public:
  /// The GPU that holds all columns of the batch, if they are plain numbers in good order.
  static std::optional<int> gpu_of(Batch batch);

  i64 rows() const { return rows_; }
  /// Its columns last until rows are next added.
  Batch batch() const { return part({0, rows_}); }
  /// Whether the batch has the same types and GPU as the rows so far.
  bool is_like(Batch batch) const;

  /// Copies a batch to the end, or returns false if the rows would then take more than their share
  /// of the GPU's memory, or of the limit. They count only once they are accepted.
  bool append(Workspace& workspace, Batch batch, std::optional<i64> memory_limit);
  /// Whether the appended rows are sure to pass every check, which takes a single wait to tell.
  bool are_unsurprising(Backend& backend, const Checked& checked, const Options& options) const;
  void accept() { rows_ = appended_.end; }

 private:
  /// Neighbouring columns of one role and type, such as class scores, lie as one matrix.
  struct Matrix {
    i64 columns;
    DataType type;
    std::shared_ptr<void> memory{};

    View rows(Range range) const;
  };

  static std::vector<Matrix> matrices_of(Batch& batch);
  Batch part(Range range) const;

  Batch shape_;
  int gpu_ = kHost;
  std::vector<Matrix> matrices_;
  i64 capacity_ = 0;
  i64 most_bytes_ = 0;
  i64 rows_ = 0;
  Range appended_;
};

}  // namespace bulkmetrics::host
