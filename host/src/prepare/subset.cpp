#include "prepare/subset.hpp"

namespace bulkmetrics::host {

PreparedData subset_of(const PreparedData& data, const Array<i64>& rows, const i64* count,
                       Workspace& workspace) {
  Backend& backend = data.backend();
  const auto take = [&](const View& all) {
    if (all.data == nullptr) return all;
    const View some = workspace.allocate(all.type, rows.size(), all.columns);
    backend.copy(all, rows.data(), some);
    return some;
  };
  const auto take_array = [&]<class T>(const Array<T>& all) {
    Array<T> some(backend.memory(), rows.size());
    backend.copy(view_of(all), rows.data(), view_of(some));
    return some;
  };

  PreparedData subset{
      .workspace = workspace,
      .task = data.task,
      .rows = rows.size(),
      .logits = data.logits,
      .is_masked = data.is_masked,
      .known = static_cast<const u8*>(take(view_of(data.known, data.rows, data.columns())).data),
      .classes = data.classes,
      .stored_labels = {take(data.stored_labels.view), data.stored_labels.table},
      .weights = data.weights,
      .count = static_cast<const i64*>(take(view_of(count, data.rows)).data),
      .has_counts = data.has_counts,
      .max_count = data.max_count,
      .ranges = data.ranges,
      .unit = data.unit};
  subset.total_rows = count_rows(backend, subset.rows, subset.count);
  subset.slicings.push_back({{}, {SliceKey{}}, 1});
  if (data.weights) subset.weights->given = take(data.weights->given);
  if (const auto& all = data.clusters)
    subset.clusters = {{take_array(all->of_row), all->size}, backend.integers(view_of(all->keys))};
  if (const auto& all = data.groups) {  // Every group must have a row, so they are renumbered.
    Pairs used = cross(backend, {}, 1, {take_array(all->of_row), all->size});
    subset.groups = {{std::move(used.of_row), used.size()},
                     backend.look_up(used.second, all->keys)};
  }
  if (data.keys.data() != nullptr) subset.keys = take_array(data.keys);
  for (const ModelData& model : data.models) {
    ModelData& own = subset.models.emplace_back(
        ModelData{.name = model.name,
                  .scores = model.scores,
                  .predictions = {take(model.predictions.view), model.predictions.table},
                  .threshold = model.threshold,
                  .predicts = model.predicts,
                  .predicted = model.predicted});
    if (own.scores) own.scores->view = take(model.scores->view);
    if (!data.is_reduced()) {
      for (const auto& [name, values] : model.columns) own.columns[name] = take(values);
    }
    for (const auto& [name, values] : model.group_values) own.group_values[name] = take(values);
  }
  return subset;
}

}  // namespace bulkmetrics::host
