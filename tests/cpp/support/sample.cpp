#include "support/sample.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>
#include <stdexcept>

namespace bulkmetrics::test {
namespace {

reference::Row random_row(const Shape& shape, std::size_t columns, std::mt19937& random) {
  std::normal_distribution<double> normal;
  reference::Row row;
  const std::size_t label = random() % columns;
  double total = 0;
  for (std::size_t column = 0; column < columns; ++column) {
    const bool has = shape.task == Task::Multiclass ? column == label : random() % 5 < 2;
    if (shape.task != Task::Multiclass) row.labels.push_back(has ? 1 : 0);
    row.scores.push_back(normal(random) + (has ? 0.7 : -0.5));
    total += std::exp(row.scores.back());
  }
  if (shape.task == Task::Multiclass) row.labels = {static_cast<double>(label)};
  if (shape.task == Task::Regression) row.labels = {row.scores[0] + normal(random)};
  for (double& score : row.scores) {
    if (!shape.logits && shape.task != Task::Regression) {
      score = std::exp(score) / (shape.task == Task::Multiclass ? total : 1 + std::exp(score));
    }
    if (shape.ties) score = std::round(score * 8) / 8;
  }
  if (shape.weighting == Weighting::ByClass) row.weight = row.labels[0] == 1 ? 0.7 : 9.1;
  if (shape.weighting == Weighting::Any)
    row.weight = random() % 9 == 0 ? 0 : std::exp(normal(random));
  return row;
}

template <class T>
std::vector<T> gather(const std::vector<T>& values, const std::vector<std::size_t>& rows) {
  std::vector<T> taken;
  taken.reserve(rows.size());
  for (const std::size_t row : rows) taken.push_back(values[row]);
  return taken;
}

}  // namespace

std::vector<Shape> shapes(std::size_t rows, int slices) {
  std::vector<Shape> all = {
      {.task = Task::Binary},
      {.task = Task::Binary, .ties = true, .weighting = Weighting::ByClass, .counts = true},
      {.task = Task::Binary, .logits = true, .ties = true, .weighting = Weighting::Any},
      {.task = Task::Multiclass, .ties = true, .counts = true},
      {.task = Task::Multiclass, .classes = 2, .logits = true, .weighting = Weighting::Any},
      {.task = Task::Multiclass, .classes = 9, .ties = true},
      {.task = Task::Multilabel, .logits = true},
      {.task = Task::Multilabel, .ties = true, .weighting = Weighting::Any, .counts = true},
      {.task = Task::Regression},
      {.task = Task::Regression, .weighting = Weighting::Any, .counts = true},
  };
  for (unsigned seed = 1; Shape & shape : all) {
    shape.rows = rows;
    shape.slices = slices;
    shape.seed = seed++;
    shape.groups = true;
  }
  return all;
}

std::string describe(const Shape& shape) {
  return "task " + std::to_string(static_cast<int>(shape.task)) + ", seed " +
         std::to_string(shape.seed);
}

Sample::Sample(const Shape& shape) : shape(shape) {
  std::mt19937 random(shape.seed);
  const bool wide = shape.task == Task::Multiclass || shape.task == Task::Multilabel;
  table = {static_cast<reference::Task>(shape.task), wide ? shape.classes : 1, shape.logits};
  for (std::size_t index = 0; index < shape.rows; ++index) {
    table.rows.push_back(random_row(shape, table.columns, random));
    counts.push_back(shape.counts ? 1 + static_cast<std::int64_t>(random() % 4) : 1);
    // The last slices are tiny, so that some of their metrics are undefined.
    slices.push_back(std::min(std::countr_zero(random()), std::max(shape.slices - 1, 0)));
    clusters.push_back(static_cast<int>(index % std::max(shape.clusters, 1)));
    table.rows.back().group = shape.clusters > 0 ? clusters.back() : static_cast<int>(random() % 7);
  }
}

Report Sample::evaluate(Engine& engine, const Options& options) const {
  return with_input([&](const Input& input) { return engine.evaluate(input, options); });
}

Report Sample::with_input(const std::function<Report(const Input&)>& use) const {
  std::vector<double> labels;
  std::vector<double> scores;
  std::vector<double> weights;
  std::vector<int> groups;
  for (const reference::Row& row : table.rows) {
    labels.insert(labels.end(), row.labels.begin(), row.labels.end());
    scores.insert(scores.end(), row.scores.begin(), row.scores.end());
    weights.push_back(static_cast<double>(row.weight));
    groups.push_back(row.group);
  }
  Rows rows;
  if (shape.weighting != Weighting::None) rows.weight = weights;
  if (shape.counts) rows.count = counts;
  if (shape.clusters > 0) rows.cluster = clusters;
  if (shape.slices > 0) rows.slices = {Column(slices).named("part")};
  const auto width = static_cast<std::int64_t>(table.columns);
  std::vector<Model> models = {{"first", Columns::row_major(scores, width)}};
  if (!rival.empty()) models.push_back({"second", Columns::row_major(rival, width)});
  switch (shape.task) {
    case Task::Binary:
      return use(Binary{labels,
                        models,
                        {},
                        shape.logits,
                        shape.groups ? std::optional<Column>(groups) : std::nullopt,
                        rows});
    case Task::Multiclass:
      return use(Multiclass{labels, models, {}, shape.logits, rows});
    case Task::Multilabel:
      return use(Multilabel{Columns::row_major(labels, width), models, {}, shape.logits, rows});
    case Task::Mean:
    case Task::Ranking:
      throw std::logic_error("a sample has no groups that share their slice");
    case Task::Regression:
      break;
  }
  for (Model& model : models) std::swap(model.scores, model.predictions);
  return use(Regression{labels, models, rows});
}

Sample Sample::take(const std::vector<std::size_t>& rows) const {
  Sample taken = *this;
  taken.table.rows = gather(table.rows, rows);
  taken.counts = gather(counts, rows);
  taken.slices = gather(slices, rows);
  taken.clusters = gather(clusters, rows);
  return taken;
}

std::vector<std::size_t> Sample::rows_in(const Slice& slice) const {
  std::vector<std::size_t> rows(slices.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::erase_if(rows, [&](std::size_t row) {
    return !slice.key.empty() && slice.key[0].second != std::to_string(slices[row]);
  });
  return rows;
}

reference::Table Sample::expanded(const Slice& slice,
                                  const std::vector<std::int64_t>& draws) const {
  std::vector<std::int64_t> repeats(counts.size());
  for (const std::size_t row : rows_in(slice))
    repeats[row] = counts[row] * (draws.empty() ? 1 : draws[row]);
  return reference::repeat(table, repeats);
}

std::vector<reference::Point> points_of(const reference::Table& table, std::size_t column) {
  std::vector<reference::Point> points;
  points.reserve(table.rows.size());
  for (const reference::Row& row : table.rows)
    points.push_back({row.scores[column], row.labels[column % row.labels.size()] == 1, row.weight});
  return points;
}

reference::Query query_of(const Report& report, const Estimate& estimate) {
  constexpr std::array<const char*, 4> kAverages = {"", "macro", "micro", "weighted"};
  const Quantity& quantity = report.quantities[estimate.quantity];
  return {quantity.metric, kAverages.at(static_cast<std::size_t>(quantity.average)),
          std::stoul(quantity.class_.value_or("0"))};
}

std::string describe(const Report& report, const Estimate& estimate) {
  const reference::Query query = query_of(report, estimate);
  return query.metric + " " + query.average + " class " + std::to_string(query.column) + " slice " +
         std::to_string(estimate.slice);
}

}  // namespace bulkmetrics::test
