// Seeded random data for classification and regression, in the forms that the engine and the
// reference take.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bulkmetrics/bulkmetrics.hpp"
#include "reference.hpp"

namespace bulkmetrics::test {

enum class Weighting : std::uint8_t { None, ByClass, Any };

struct Shape {
  Task task = Task::Binary;
  std::size_t rows = 100;
  std::size_t classes = 3;  // Of multiclass and multilabel tasks.
  bool logits = false;
  bool ties = false;
  Weighting weighting = Weighting::None;
  bool counts = false;
  int slices = 0;
  int clusters = 0;
  unsigned seed = 1;
  bool groups = false;  // Of a binary task. Without clusters, they are what is resampled.
};

/// Each task, with and without ties, weights, counts and logits.
std::vector<Shape> shapes(std::size_t rows, int slices);

std::string describe(const Shape& shape);

struct Sample {
  explicit Sample(const Shape& shape);

  /// The input lasts as long as the call.
  Report with_input(const std::function<Report(const Input&)>& use) const;
  Report evaluate(Engine& engine, const Options& options) const;

  /// The sample made of these rows, in this order.
  Sample take(const std::vector<std::size_t>& rows) const;
  std::vector<std::size_t> rows_in(const Slice& slice) const;

  /// The table that has each row `count` times, and each of those `draws[row]` times if given.
  reference::Table expanded(const Slice& slice, const std::vector<std::int64_t>& draws = {}) const;

  Shape shape;
  reference::Table table;
  std::vector<std::int64_t> counts;
  std::vector<int> slices;
  std::vector<int> clusters;
  /// If not empty, the scores of a second model, row by row.
  std::vector<double> rival;
};

/// One column's scores. Their labels hold for binary and multilabel tasks.
std::vector<reference::Point> points_of(const reference::Table& table, std::size_t column = 0);

reference::Query query_of(const Report& report, const Estimate& estimate);
std::string describe(const Report& report, const Estimate& estimate);

}  // namespace bulkmetrics::test
