#include "runtime/images.hpp"

#include <algorithm>
#include <numeric>

#include "bulkmetrics/errors.hpp"
#include "bulkmetrics/images.hpp"
#include "core/text.hpp"
#include "core/uploads.hpp"
#include "prepare/input_summary.hpp"
#include "storage/batch.hpp"

namespace bulkmetrics {
namespace host {
namespace {

/// Counting pays only if there are this many pixels for each count, or few counts in all.
constexpr double kPixelsPerCount = 8;
constexpr double kFewCounts = 1 << 16;

std::optional<PixelPairs> count_on(Workspace& workspace, const Column& labels,
                                   const Column& predictions, i64 images) {
  Backend& backend = workspace.backend();
  kernels::GridRequest request{stage(workspace, {&labels, 1}), stage(workspace, {&predictions, 1}),
                               images};
  const ColumnStats of_labels = backend.column_stats(request.labels);
  const ColumnStats of_predictions = backend.column_stats(request.predictions);
  const auto span_of = [](const ColumnStats& stats) { return stats.max() - stats.min() + 1; };
  const double counts = static_cast<double>(images) * span_of(of_labels) * span_of(of_predictions);
  if (counts > std::max(static_cast<double>(request.labels.rows) / kPixelsPerCount, kFewCounts) ||
      counts / static_cast<double>(images) > UINT32_MAX || exceeds_float64(of_labels) ||
      exceeds_float64(of_predictions))
    return std::nullopt;
  request.label_ordinals = {of_labels.extent.low, static_cast<i64>(span_of(of_labels))};
  request.prediction_ordinals = {of_predictions.extent.low,
                                 static_cast<i64>(span_of(of_predictions))};

  PixelPairs pairs;
  const i64 width = request.prediction_ordinals.size;
  const i64 height = request.label_ordinals.size;
  for (i64 cell = 0; const i64 count : backend.count_grid(request).to_host()) {
    if (count > 0) {
      pairs.push_back({cell / width / height,
                       cell / width % height + static_cast<i64>(of_labels.min()),
                       cell % width + static_cast<i64>(of_predictions.min()), count});
    }
    ++cell;
  }
  return pairs;
}

/// A column like `like` that the batch owns, with these rows of `from`.
Column gathered(Backend& cpu, const Column& like, const View& from, const std::vector<i64>& rows,
                Batch& batch) {
  Column column = batch.allocate(like.type, std::ssize(rows)).named(like.name);
  column.categories = like.categories;
  cpu.copy(from, rows.data(), view_of_column(column));
  return column;
}

/// Replaces the pixels by their counts where that is possible, and returns each row's image.
std::vector<i64> count_pixels(Runner& runner, i64 images, bool can_count, Batch& batch) {
  const std::optional<PixelPairs> pairs =
      can_count ? count_pixel_pairs(runner, batch.labels[0], batch.models[0].predictions.list[0],
                                    images, {})
                : std::nullopt;
  std::vector<i64> image_of(pairs ? pairs->size() : batch.size());
  if (!pairs) {
    for (i64 row = 0; i64 & image : image_of) image = row++ / (std::ssize(image_of) / images);
    if (can_count) add_counts(batch);  // An accumulator's batches must all have counts, or none.
    return image_of;
  }
  std::iota(image_of.begin(), image_of.end(), 0);
  const View table = dense(pairs->data(), DataType::Int64, std::ssize(*pairs), 4);
  runner.run_on(kHost, {}, [&](const Session& session) {
    batch.rows.count = Column(image_of);
    for (i64 part = 1; Column * column :
                       {&batch.labels[0], &batch.models[0].predictions.list[0], &*batch.rows.count})
      *column =
          gathered(session.workspace.cpu(), *column, column_of(table, part++), image_of, batch);
  });
  std::ranges::transform(*pairs, image_of.begin(), [](const auto& pair) { return pair[0]; });
  return image_of;
}

void split_into_images(Runner& runner, i64 images, i64 first, Batch& batch) {
  const i64 pixels = batch.size();
  if (images <= 0 || pixels == 0 || pixels % images != 0)
    throw InputError(
        cat(counted(pixels, "row"), " are not ", counted(images, "image"), " of one size"));
  std::vector<i64> numbers(images);
  std::iota(numbers.begin(), numbers.end(), first);
  std::optional<Column>& unit = info_of(batch.task).reduction ? batch.group : batch.rows.cluster;
  if (!unit || unit->size == 0) unit = Column(numbers).named("the first axis");

  std::vector<Column*> by_image;
  const std::vector<Column*> all = batch.columns();
  std::size_t outputs = batch.labels.size();
  for (const Model& model : batch.models)
    outputs += model.scores.list.size() + model.predictions.list.size();
  for (Column* column : std::span(all).subspan(outputs)) {
    if (column->size != images) continue;
    if (column->device != kHost)
      throw InputError("a column with a value for each image is on a GPU", "copy it to the host");
    by_image.push_back(column);
  }
  const bool can_count = has_one_class_per_row(batch.task) && outputs == 2 && !batch.rows.count &&
                         batch.models[0].scores.list.empty() &&
                         by_image.size() + outputs == all.size();
  const std::vector<i64> image_of = count_pixels(runner, images, can_count, batch);
  runner.run_on(kHost, {}, [&](const Session& session) {
    for (Column* column : by_image)
      *column =
          gathered(session.workspace.cpu(), *column, view_of_column(*column), image_of, batch);
  });
}

}  // namespace

std::optional<PixelPairs> count_pixel_pairs(Runner& runner, const Column& labels,
                                            const Column& predictions, i64 images,
                                            const ProgressListener& listener) {
  std::optional<PixelPairs> pairs;
  if (is_floating(labels.type) || is_floating(predictions.type) || labels.size == 0 ||
      labels.size != predictions.size)
    return pairs;
  runner.run_beside(labels.device == kHost ? predictions : labels, listener,
                    [&](const Session& session) {
                      pairs = count_on(session.workspace, labels, predictions, images);
                    });
  return pairs;
}

}  // namespace host

Images::Images(Engine& engine, const Input& pixels, std::int64_t count, std::int64_t first) {
  const auto batch = std::make_shared<host::Batch>(host::problem_of(pixels));
  host::split_into_images(host::Runner::of(engine), count, first, *batch);
  input_ = host::info_of(batch->task).to_input(batch->problem());
  storage_ = batch;
}

}  // namespace bulkmetrics
