#include "prepare/input_summary.hpp"

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "prepare/clusters.hpp"

namespace bulkmetrics::host {
namespace {

ColumnStats as_float64(const ColumnStats& stats) {
  require_float64(stats);
  return {{kernels::ordinal_of(stats.min()), kernels::ordinal_of(stats.max()), 0, 1},
          DataType::Float64};
}

}  // namespace

void cover(std::optional<ColumnStats>& stats, const std::optional<ColumnStats>& other) {
  if (!other) return;
  if (!stats) {
    stats = other;
  } else if (stats->type == other->type) {
    stats->extent = stats->extent + other->extent;
  } else {
    stats = {as_float64(*stats).extent + as_float64(*other).extent, DataType::Float64};
  }
}

bool exceeds_float64(const ColumnStats& stats) {
  return !is_floating(stats.type) && (stats.min() <= -0x1p53 || stats.max() >= 0x1p53);
}

void require_float64(const ColumnStats& stats) {
  if (!exceeds_float64(stats)) return;
  throw InputError(
      "a column has integers too large for float64, and elsewhere nulls or another type",
      "convert it to one type");
}

void InputSummary::add(const InputSummary& other) {
  rows += other.rows;
  dropped_rows += other.dropped_rows;
  total_rows += other.total_rows;
  if (total_rows > kMaxRows) throw InputError("the counts add up to more than 2^53");
  labels.resize(std::max(labels.size(), other.labels.size()));
  for (std::size_t column = 0; column < other.labels.size(); ++column) {
    labels[column].insert(other.labels[column].begin(), other.labels[column].end());
    if (std::ssize(labels[column]) > kMaxClasses)
      throw InputError(cat("there are more than ", kMaxClasses, " classes"), kNumbersAdvice);
  }
  outputs.resize(std::max(outputs.size(), other.outputs.size()));
  for (std::size_t model = 0; model < other.outputs.size(); ++model)
    cover(outputs[model], other.outputs[model]);
  cover(weights, other.weights);
  for (const auto& [name, range] : other.ranges) cover(ranges[name], range);
  max_count = std::max(max_count, other.max_count);
  class_weights = class_weights + other.class_weights;
  times.add(other.times);
  vanished_slices.insert(other.vanished_slices.begin(), other.vanished_slices.end());
  if (clusters.size() <= kFewClusters)
    clusters.insert(other.clusters.begin(), other.clusters.end());
}

}  // namespace bulkmetrics::host
