// What a metric that is the caller's own function is given.
#pragma once

#include <span>
#include <string>

#include "core/base.hpp"

namespace bulkmetrics::host {

/// Each row's count in each resample is held while the function runs, and may take this many bytes.
constexpr double kMaxFunctionBytes = 2e9;

/// One model's rows in one slice, and their weights in some resamples. All is in host memory, row
/// by row.
struct FunctionRows {
  std::string metric;
  std::string model;
  std::string slice;  // It is empty for the whole data.
  /// The classes that the labels and predictions number. It is empty if they are flags or
  /// quantities.
  std::span<const std::string> classes;
  i64 rows = 0;
  std::vector<double> labels{};   // A mean has none.
  std::vector<double> outputs{};  // The model's scores if it has any, and else its predictions.
  bool are_scores = false;
  std::vector<double> weights{};  // [resample][row]
};

}  // namespace bulkmetrics::host
