#include "accumulator/held_rows.hpp"

#include <algorithm>
#include <cmath>

#include "core/label_key.hpp"
#include "core/text.hpp"
#include "core/uploads.hpp"
#include "kernels/devices.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Accepted;

/// The rows may take one part in this many of a card. A model that is being trained needs the rest.
constexpr i64 kPartsOfCard = 16;
constexpr i64 kLeastBytes = i64{1} << 20;
constexpr Accepted kNothing{.low = 1, .high = 0};
constexpr Accepted kFinite{-std::numeric_limits<double>::max(), std::numeric_limits<double>::max()};

/// Accepts the classes so far, if they are a run of whole numbers or are -1 and 1.
Accepted known_classes(const Batch& shape, const std::vector<std::string>& classes) {
  if (has_flag_per_class(shape.task)) return shape.positive ? kNothing : Accepted{0, 1, true};
  std::set<double> numbers;
  for (const std::string& name : classes) {
    const double number = parse_number(label_key(name));
    if (number != std::floor(number)) return kNothing;
    numbers.insert(number);
  }
  if (numbers == std::set{-1.0, 1.0}) return {.low = -1, .high = 1, .whole = true, .except = 0};
  if (numbers.empty() ||
      *numbers.rbegin() - *numbers.begin() + 1 != static_cast<double>(numbers.size()))
    return kNothing;
  return {*numbers.begin(), *numbers.rbegin(), true};
}

/// A metric of probabilities may need the scores to stay within 0 and 1.
Accepted scores_like(const std::optional<ColumnStats>& so_far, bool logits) {
  const bool are_probabilities = !logits && so_far && so_far->min() >= -kProbabilitySlack &&
                                 so_far->max() <= 1 + kProbabilitySlack;
  return are_probabilities ? Accepted{-kProbabilitySlack, 1 + kProbabilitySlack} : Accepted{};
}

}  // namespace

std::optional<int> HeldRows::gpu_of(Batch batch) {
  const std::vector<Column*> columns = batch.columns();
  const auto is_plain = [&](const Column* column) {
    const i64 element = size_of(column->type);
    return column->device == columns[0]->device && !column->categories &&
           column->size == columns[0]->size && column->data != nullptr &&
           reinterpret_cast<std::uintptr_t>(column->data) % element == 0 &&
           column->stride % element == 0;
  };
  if (columns.empty() || columns[0]->device == kHost || !std::ranges::all_of(columns, is_plain))
    return std::nullopt;
  return columns[0]->device;
}

View HeldRows::Matrix::rows(Range range) const {
  return dense(dense(memory.get(), type, 0, columns).address(range.begin, 0), type, range.size(),
               columns);
}

std::vector<HeldRows::Matrix> HeldRows::matrices_of(Batch& batch) {
  std::vector<Matrix> matrices;
  const Column* last = nullptr;
  for (const Column* column : batch.columns()) {
    if (last == nullptr || column != last + 1 || column->type != last->type)
      matrices.push_back({0, column->type});
    ++matrices.back().columns;
    last = column;
  }
  return matrices;
}

Batch HeldRows::part(Range range) const {
  Batch batch = shape_;
  const std::vector<Column*> columns = batch.columns();
  for (std::size_t place = 0; const Matrix& matrix : matrices_) {
    const View view = matrix.rows(range);
    for (i64 index = 0; index < view.columns; ++index) {
      Column& column = *columns[place++];
      column = Column(view.address(0, index), view.rows, view.type, gpu_).named(column.name);
      column.stride = view.row_stride;
    }
  }
  return batch;
}

bool HeldRows::is_like(Batch batch) const {
  const auto agree = [](const Matrix& a, const Matrix& b) {
    return a.columns == b.columns && a.type == b.type;
  };
  return gpu_of(batch) == gpu_ && std::ranges::equal(matrices_of(batch), matrices_, agree);
}

bool HeldRows::append(Workspace& workspace, Batch batch, std::optional<i64> memory_limit) {
  Backend& backend = workspace.backend();
  if (rows_ == 0) {
    *this = {};
    shape_ = batch.shape();
    gpu_ = workspace.device();
    matrices_ = matrices_of(batch);
    most_bytes_ = std::min(kernels::describe_card(gpu_).bytes / kPartsOfCard,
                           memory_limit.value_or(kernels::kNoLimit) / 4);
  }
  const i64 row_bytes = batch.bytes_per_row();
  appended_ = {rows_, rows_ + batch.size()};
  if (appended_.end > capacity_) {
    // The old rows and their copy are both held for a moment.
    const i64 room = std::min(most_bytes_, backend.free_bytes() / 2) / row_bytes;
    if (appended_.end > room) return false;
    const i64 capacity = std::min(std::max(2 * appended_.end, kLeastBytes / row_bytes), room);
    std::vector<Matrix> larger = matrices_;
    for (Matrix& matrix : larger) {
      const View before = matrix.rows({0, rows_});
      matrix.memory = kernels::allocate_on_device(capacity * matrix.columns * size_of(matrix.type));
      backend.copy(before, nullptr, matrix.rows({0, rows_}));
    }
    matrices_ = std::move(larger);  // Freeing the old memory waits for the copies.
    capacity_ = capacity;
  }
  const std::vector<Column*> columns = batch.columns();
  for (std::size_t place = 0; const Matrix& matrix : matrices_) {
    const std::span<const Column> own(columns[place], matrix.columns);
    backend.copy(stage(workspace, own), nullptr, matrix.rows(appended_));
    place += own.size();
  }
  return true;
}

bool HeldRows::are_unsurprising(Backend& backend, const Checked& checked,
                                const Options& options) const {
  const InputSummary& so_far = checked.metadata.input_summary;
  if (so_far.rows == 0) return false;
  Batch batch = part(appended_);
  const Accepted outcomes =
      has_classes(batch.task) ? known_classes(batch, checked.classes) : kFinite;
  std::map<const Column*, Accepted> of_first;  // Any other column may hold any finite number.
  if (!batch.labels.empty()) {
    Accepted& labels = of_first[batch.labels.data()] = outcomes;
    if (options.ignore_label && !has_flag_per_class(batch.task))
      labels.also = parse_number(label_key(*options.ignore_label));
  }
  for (std::size_t model = 0; model < batch.models.size(); ++model) {
    of_first[batch.models[model].scores.list.data()] =
        scores_like(so_far.outputs[model], batch.logits);
    of_first[batch.models[model].predictions.list.data()] =
        has_samples(batch.problem(), batch.models[model]) ? kNothing : outcomes;
  }
  if (batch.rows.weight) of_first[&*batch.rows.weight] = {0, kFinite.high};
  if (batch.rows.count) of_first[&*batch.rows.count] = {0, so_far.max_count, true};

  std::vector<kernels::ColumnTest> tests;
  const std::vector<Column*> columns = batch.columns();
  for (std::size_t place = 0; const Matrix& matrix : matrices_) {
    const View view = matrix.rows(appended_);
    const auto own = of_first.find(columns[place]);
    // A list of columns whose types differ is several matrices, of which only the first is known.
    const bool is_rest = place > 0 && columns[place] == columns[place - 1] + 1;
    Accepted accepted = is_rest ? kNothing : own != of_first.end() ? own->second : kFinite;
    accepted.nan = options.missing == Missing::Drop;
    tests.push_back({dense(view.data, view.type, view.size()), accepted});
    place += matrix.columns;
  }
  return backend.count_rejected(tests) == 0;
}

}  // namespace bulkmetrics::host
