#include "accumulator/reduce.hpp"

#include <algorithm>

#include "accumulator/retention.hpp"
#include "aggregate/score_summary.hpp"
#include "core/uploads.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

Column column_in(const Workspace& workspace, const View& view) {
  Column column(view.data, view.rows, view.type, workspace.device());
  column.stride = view.row_stride;
  return column;
}

template <class T>
Column stored_in(Batch& batch, const std::vector<T>& values) {
  Column column = batch.allocate(data_type_of<T>(), std::ssize(values));
  std::copy(values.begin(), values.end(), static_cast<T*>(const_cast<void*>(column.data)));
  return column;
}

ScoreSummary summarise(PreparedData& data, ModelData& model, const Batch& batch,
                       const Options& options) {
  ScoreSummary summary;
  std::map<SummaryPart, View> computed;
  for (const std::string& name : with_parts_of_formulas(options.metrics, data.task)) {
    const Metric metric = parse_metric(name, data.task);
    if (metric.source() == Source::Probability) summary.range = model.scores->stats;
    for (const SummaryPart part : summary_parts(batch, name)) {
      if (!computed.contains(part))
        computed.merge(
            summary_for(sum_query_of(metric, data.task).kind, data, model, data.workspace));
      const View& view = computed.at(part);
      for (auto& kept = summary.parts[part].list; std::ssize(kept) < view.columns;)
        kept.push_back(column_in(data.workspace, column_of(view, std::ssize(kept))));
    }
  }
  return summary;
}

}  // namespace

void keep_rows(Workspace& workspace, const i64* rows, i64 size, Batch& batch) {
  for (Column* column : batch.columns()) {
    const View kept = workspace.allocate(column->type, size, 1);
    workspace.backend().copy(stage(workspace, {column, 1}), rows, kept);
    Column taken = column_in(workspace, kept).named(column->name);
    taken.categories = std::move(column->categories);
    *column = std::move(taken);
  }
}

void keep_predictions(PreparedData& data, const Options& options, Batch& batch) {
  for (std::size_t index = 0; index < batch.models.size(); ++index) {
    Model& model = batch.models[index];
    if (model.scores.list.empty()) continue;
    model.name = data.models[index].name;
    model.scores = {};
    ModelData& prepared = data.models[index];
    if (has_class_numbers(data.task)) {
      batch.classes = data.classes;
      if (model.predictions.list.empty()) {
        model.predictions =
            column_in(data.workspace, data.predictions(prepared)).with_categories(data.classes);
      }
      if (const ScoreSummary summary = summarise(data, prepared, batch, options);
          !summary.parts.empty()) {
        batch.summaries.resize(batch.models.size());
        batch.summaries[index] = summary;
      }
    }
    if (!model.predictions.list.empty()) continue;
    const View& predicted = data.predictions(prepared);
    // Store predictions as scores of 0 and 1, since a class name may not have been seen yet.
    for (i64 column = 0; column < predicted.columns; ++column)
      model.scores.list.push_back(column_in(data.workspace, column_of(predicted, column)));
    model.threshold = 1;
  }
}

void merge_equal_rows(Workspace& workspace, Batch& batch) {
  Backend& backend = workspace.backend();
  add_counts(batch);
  const Array<i64> counts = backend.integers(stage(workspace, {&*batch.rows.count, 1}));
  const std::optional<Column> weight = std::exchange(batch.rows.weight, std::nullopt);
  batch.rows.count.reset();

  Codes kinds;
  for (const Column* column : batch.columns()) {
    const View view = stage(workspace, {column, 1});
    const CheckedColumn checked{"", {column, 1}, view, backend.column_stats(view)};
    Codes own = number_ids(backend, checked, distinct_ordinals(backend, checked));
    if (kinds.size > 0) {
      Pairs pairs = cross(backend, kinds.of_row, kinds.size, own);
      own = {std::move(pairs.of_row), pairs.size()};
    }
    kinds = std::move(own);
  }
  const Cells cells{.rows = batch.size(), .slice = kinds.of_row.data(), .slices = kinds.size};
  const Grouping grouping = backend.group(cells);
  const Array<i64> firsts = backend.integers(view_of(grouping.offsets.starts));
  if (grouping.rows.data() != nullptr)
    backend.copy(view_of(grouping.rows.data(), cells.rows), firsts.data(),
                 view_of(firsts.data(), kinds.size));
  keep_rows(workspace, firsts.data(), kinds.size, batch);

  const std::vector<i64> totals = backend.count(cells, counts.data()).to_host();
  batch.rows.count = stored_in(batch, totals);
  if (!weight) return;
  const std::vector<Sums> sums =
      backend
          .sum(grouping, {0, kinds.size}, {.a = stage(workspace, {&*weight, 1})},
               {.size = counts.data()}, {})
          .to_host();
  std::vector<double> means;
  means.reserve(sums.size());
  for (const Sums& each : sums) means.push_back(each.of[1] / each.of[0]);
  batch.rows.weight = stored_in(batch, means).named(weight->name);
}

}  // namespace bulkmetrics::host
