#include "census.hpp"

#include <algorithm>

namespace bulkmetrics::host {
namespace {

Amount alike(double rows, double weight) { return {rows, rows * weight, rows * weight * weight}; }

}  // namespace

Census::Census(Design& design)
    : width_(std::max<i64>(std::ssize(design.data.classes), 1)),
      totals_(design.slicing.size),
      classes_(design.slicing.size * width_) {
  const Data& data = design.data;
  Backend& backend = data.backend();
  const bool multilabel = data.task == Task::Multilabel;
  if (multilabel) {
    const std::vector<Sums> sums =
        backend.sum(design.by_slice(), {0, design.slicing.size},
                    {.label = data.positive(), .columns = width_}, {.size = data.count}, {});
    for (std::size_t cell = 0; cell < sums.size(); ++cell) {
      classes_[cell] = alike(sums[cell].of[3], 1);
      totals_[cell / width_] = alike(sums[cell].of[0], 1);
    }
  } else {
    const std::vector<i64> rows = backend.count(
        data.task == Task::Regression ? design.cells() : design.cells(data.labels, width_),
        data.count);
    const bool by_class = data.weights && data.weights->of_class;
    for (std::size_t cell = 0; cell < rows.size(); ++cell) {
      classes_[cell] = alike(static_cast<double>(rows[cell]),
                             by_class ? (*data.weights->of_class)[cell % 2] : 1);
    }
  }
  if (data.weights && !data.weights->of_class) weigh(design);
  for (std::size_t cell = 0; !multilabel && cell < classes_.size(); ++cell) {
    totals_[cell / width_] = totals_[cell / width_] + classes_[cell];
  }
  if (data.clusters && design.is_resampled()) count_clusters(design);
}

void Census::weigh(Design& design) {
  const Data& data = design.data;
  const Array<double> scaled = data.backend().product(data.weights->given, {}, data.weights->scale);
  Terms terms{.kind = TermKind::Moments,
              .a = view_of(scaled.data(), data.rows),
              .label = data.positive(),
              .columns = data.labels.columns};
  terms.a.column_stride = 0;  // Every class of a multilabel row has the row's weight.
  const Grouping& grouping =
      data.task == Task::Multiclass ? design.by_slice_and_label() : design.by_slice();
  const std::vector<Sums> sums = data.backend().sum(grouping, {0, std::ssize(grouping.offsets) - 1},
                                                    terms, {.size = data.count}, {});

  const auto set = [](Amount& amount, double weight, double squares) {
    amount = {amount.rows, weight, squares};
  };
  for (std::size_t cell = 0; cell < sums.size(); ++cell) {
    const auto [negatives, negative_squares, positives, positive_squares] = sums[cell].of;
    if (data.task == Task::Binary) {
      set(classes_[2 * cell], negatives, negative_squares);
      set(classes_[2 * cell + 1], positives, positive_squares);
    } else if (data.task == Task::Multilabel) {
      set(classes_[cell], positives, positive_squares);
      set(totals_[cell / width_], negatives + positives, negative_squares + positive_squares);
    } else {
      set(classes_[cell], negatives, negative_squares);
    }
  }
}

void Census::count_clusters(const Design& design) {
  const Data& data = design.data;
  const bool by_class = data.task == Task::Binary || data.task == Task::Multiclass;
  Cells cells = by_class ? design.cells(data.labels, width_) : design.cells();
  std::vector<double> of_cell(cells.size());
  cells.inner = view_of(data.clusters->of_row.data(), data.rows);
  cells.inner_cells = data.clusters->size;
  const Array<i64> numbers = data.backend().cell_numbers(cells);
  const View view = view_of(numbers.data(), data.rows);
  const auto occupied = data.backend().distinct(view, data.backend().survey(view), data.rows);
  for (const u64 ordinal : occupied.value_or(std::vector<u64>()))
    ++of_cell[(ordinal - kernels::kWideZero) / cells.inner_cells];

  clusters_.assign(design.slicing.size, kInfinity);
  for (std::size_t cell = 0; cell < of_cell.size(); ++cell) {
    double& fewest = clusters_[cell / cells.outer_cells];
    if (of_cell[cell] > 0) fewest = std::min(fewest, of_cell[cell]);
  }
}

double Census::smallest_class(i64 slice) const {
  double smallest = total(slice).effective();
  for (i64 label = 0; label < width_; ++label) {
    const double rows = of_class(slice, label).effective();
    if (rows > 0) smallest = std::min(smallest, rows);
  }
  return smallest;
}

double Census::evidence(i64 slice) const {
  return std::min(smallest_class(slice), clusters(slice));
}

}  // namespace bulkmetrics::host
