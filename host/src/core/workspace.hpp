// The back end of one evaluation, and the arrays that live as long as it does.
#pragma once

#include <memory>

#include <utility>
#include <vector>

#include "bulkmetrics/column.hpp"
#include "core/base.hpp"

namespace bulkmetrics::host {

class Workspace {
 public:
  /// `device` is that of `backend`. `cpu` gathers scattered host columns for upload.
  Workspace(Backend& backend, int device, Backend& cpu)
      : backend_(backend), device_(device), cpu_(cpu) {}

  Backend& backend() const { return backend_; }
  int device() const { return device_; }
  Backend& cpu() const { return cpu_; }

  /// Returns an empty workspace on the same back end, for arrays that should be freed sooner.
  Workspace fresh() const { return {backend_, device_, cpu_}; }

  /// Keeps an array alive as long as this workspace.
  template <class T>
  T* keep(Array<T> array) {
    auto owner = std::make_shared<Array<T>>(std::move(array));
    kept_.push_back(owner);
    return owner->data();
  }

  /// Returns the view itself if it has this type, and otherwise a converted copy.
  View as_type(const View& view, DataType type);

  /// Allocates a dense matrix for the caller to fill.
  View allocate(DataType type, i64 rows, i64 columns);

 private:
  Backend& backend_;
  int device_;
  Backend& cpu_;
  std::vector<std::shared_ptr<void>> kept_;
};

inline View dense(const void* data, DataType type, i64 rows, i64 columns = 1) {
  return {data, type, rows, columns, columns * size_of(type), size_of(type)};
}

/// The smallest type of integers that holds this range.
DataType narrowest_type(double low, double high);

inline View rows_of(View view, Range rows) {
  view.data = view.address(rows.begin, 0);
  view.rows = rows.size();
  return view;
}

inline View column_of(View matrix, i64 column) {
  matrix.data = matrix.address(0, column);
  matrix.columns = 1;
  return matrix;
}

}  // namespace bulkmetrics::host
