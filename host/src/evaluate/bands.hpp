// Reads a model's curves off at evenly spaced points, with an interval at each.
#pragma once

#include <optional>
#include <string>

#include "evaluate/slicing_job.hpp"

namespace bulkmetrics::host {

/// The grid of gains has a point at every whole percent.
constexpr i64 kPercentPoints = 101;

struct WantedBands {
  bool bands = false;  // Of the ROC and PR curves.
  bool gains = false;  // They are only for the whole data of a binary task.
};

inline std::optional<std::string> class_of_curve(const PreparedData& data, i64 column) {
  return has_positive_class(data.task) ? std::nullopt : std::optional(data.classes[column]);
}

void add_bands(const SlicingJob& job, i32 model, const Bootstrap& settings, WantedBands wanted,
               Report& report);

}  // namespace bulkmetrics::host
