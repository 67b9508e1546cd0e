// Counts the pairs of label and prediction in each image, so that pixels need not become rows.
#include "binding/bindings.hpp"
#include "binding/tensors.hpp"
#include "core/uploads.hpp"
#include "prepare/input_summary.hpp"

namespace bulkmetrics::python {
namespace {

using host::i64;

/// Counting pays only if there are this many pixels for each count, or few counts in all.
constexpr double kPixelsPerCount = 8;
constexpr double kFewCounts = 1 << 16;

/// The image, label, prediction and count of each pair that occurs, one after another.
using Pairs = std::vector<i64>;

std::optional<Pairs> count_on(const host::Session& session, const Block& labels,
                              const Block& predictions, i64 images) {
  host::Backend& backend = session.workspace.backend();
  kernels::GridRequest request{stage(session.workspace, labels.columns),
                               stage(session.workspace, predictions.columns), images};
  const kernels::ColumnStats of_labels = backend.column_stats(request.labels);
  const kernels::ColumnStats of_predictions = backend.column_stats(request.predictions);
  const auto span_of = [](const kernels::ColumnStats& stats) {
    return stats.max() - stats.min() + 1;
  };
  const double counts = static_cast<double>(images) * span_of(of_labels) * span_of(of_predictions);
  if (counts > std::max(static_cast<double>(request.labels.rows) / kPixelsPerCount, kFewCounts) ||
      host::exceeds_float64(of_labels) || host::exceeds_float64(of_predictions))
    return std::nullopt;
  request.label_ordinals = {of_labels.extent.low, static_cast<i64>(span_of(of_labels))};
  request.prediction_ordinals = {of_predictions.extent.low,
                                 static_cast<i64>(span_of(of_predictions))};

  Pairs pairs;
  const i64 width = request.prediction_ordinals.size;
  const i64 height = request.label_ordinals.size;
  for (i64 cell = 0; const i64 count : backend.count_grid(request).to_host()) {
    if (count > 0) {
      pairs.insert(pairs.end(), {cell / width / height,
                                 cell / width % height + static_cast<i64>(of_labels.min()),
                                 cell % width + static_cast<i64>(of_predictions.min()), count});
    }
    ++cell;
  }
  return pairs;
}

std::optional<nb::bytes> count_grid(Engine& engine, const Block& labels, const Block& predictions,
                                    i64 images) {
  const Column& label = labels.columns[0];
  const Column& prediction = predictions.columns[0];
  if (is_floating(label.type) || is_floating(prediction.type) || label.size == 0)
    return std::nullopt;
  std::optional<Pairs> pairs;
  run_beside(engine, label.device == kHost ? prediction : label, [&](const host::Session& session) {
    pairs = count_on(session, labels, predictions, images);
  });
  if (!pairs) return std::nullopt;
  return nb::bytes(pairs->data(), pairs->size() * sizeof(i64));
}

}  // namespace

void bind_grids(nb::class_<Engine>& engine) {
  engine.def("count_grid", count_grid, "labels"_a, "predictions"_a, "images"_a);
}

}  // namespace bulkmetrics::python
