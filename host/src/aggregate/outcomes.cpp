// Tallies predicted classes against true classes.
#include "aggregate/outcomes.hpp"
#include "aggregate/cell_sums.hpp"

namespace bulkmetrics::host {
namespace {

/// If all slices' confusion matrices have more cells than this, summing the rows is cheaper.
constexpr i64 kMaxCountedCells = i64{1} << 22;

/// Sums each class's tn, fp, fn and tp, from multiclass rows or from the occupied cells of
/// matrices.
class OutcomeSums {
 public:
  OutcomeSums(SamplingDesign& design, const View& predictions)
      : design_(design), labels_(design.data.labels()), predictions_(predictions) {
    group(design.cells());
  }

  OutcomeSums(SamplingDesign& design, kernels::MatrixRows rows)
      : design_(design), cells_(std::move(rows)) {
    Backend& backend = design.data.backend();
    const i64 size = cells_.key.size();
    units_ = Units{cells_.key.data(), cells_.size.data(), cells_.weight.data()};
    labels_ = view_of(cells_.label.data(), size);
    predictions_ = view_of(cells_.prediction.data(), size);
    const Cells slices{.rows = size, .slice = cells_.slice.data(), .slices = design.slicing.size};
    if (has_class_numbers(design.data.task)) {
      group(slices);
    } else {
      flags_ = backend.within(labels_, 1, 1);

      by_label_ = backend.group(slices);
    }
  }

  Tallies tally(Range slices, const Resampling& resampling) {
    const Units units = units_ ? *units_ : design_.units(resampling);
    if (!has_class_numbers(design_.data.task)) {
      const Terms terms{.kind = TermKind::Confusion, .a = predictions_, .label = flags_.data()};
      return sum_slices(design_, by_label_, slices, terms, units, resampling);
    }
    // The two sums below are consistent because a row draws the same count in both.
    const Terms wrong_and_right{.kind = TermKind::Confusion,
                                .a = view_of(flags_.data(), labels_.rows)};
    Tallies outcomes = sum_slices(design_, by_label_, slices, wrong_and_right, units, resampling);
    const Tallies alarms =
        sum_slices(design_, by_prediction_, slices, wrong_and_right, units, resampling);
    design_.data.backend().class_outcomes(outcomes.sums, alarms.sums, outcomes.width,
                                          outcomes.resamples);
    return outcomes;
  }

 private:
  void group(Cells cells) {
    Backend& backend = design_.data.backend();
    flags_ = backend.rows_equal(labels_, predictions_, nullptr);
    cells.outer_cells = design_.data.columns();
    cells.outer = labels_;
    by_label_ = backend.group(cells);
    cells.outer = predictions_;
    by_prediction_ = backend.group(cells);
  }

  SamplingDesign& design_;
  kernels::MatrixRows cells_;
  View labels_;
  View predictions_;
  std::optional<Units> units_;  // Those of the cells.

  Grouping by_label_;  // In a binary task it is by slice alone.
  Grouping by_prediction_;
  Array<u8> flags_;  // Marks correct multiclass predictions, or positive binary cells.
};

template <class Source>
RowSums sums_of(SamplingDesign& design, Source rows) {
  return std::bind_front(&OutcomeSums::tally,
                         std::make_shared<OutcomeSums>(design, std::move(rows)));
}

/// Whether counts tell all about the rows, and this many matrices for each slice are few enough.
bool can_count(const SamplingDesign& design, i64 matrices, i64 max_cells) {
  const i64 classes = std::ssize(design.data.classes);
  return !has_flag_per_class(design.data.task) && design.class_weights() &&
         design.slicing.size * classes * classes <=
             std::min(max_cells, kMaxCountedCells) / matrices;
}

/// A cluster's rows share one draw, so those in one cell of its matrix act as one heavier row.
kernels::MatrixRows count_by_cluster(SamplingDesign& design, ModelData& model) {
  const PreparedData& data = design.data;
  Backend& backend = data.backend();
  const Clusters& clusters = *design.clusters;
  const bool is_whole = design.slicing.is_whole();
  const Pairs pairs =
      is_whole ? Pairs{} : cross(backend, design.slicing.of_row, design.slicing.size, clusters);
  Cells cells = matrix_cells(design, model);
  cells.slice = (is_whole ? clusters.of_row : pairs.of_row).data();
  cells.slices = is_whole ? clusters.size : pairs.size();
  kernels::MatrixRows rows = backend.matrix_rows(backend.count(cells, nullptr), cells.outer_cells,
                                                 *design.class_weights());

  const Array<i32> matrix = std::move(rows.slice);
  rows.key = is_whole ? look_up(backend, matrix, clusters.keys)
                      : look_up(backend, look_up(backend, matrix, pairs.second), clusters.keys);
  rows.slice = is_whole ? Array<i32>() : look_up(backend, matrix, pairs.first);
  rows.weight = backend.product(view_of(rows.weight), view_of(rows.size), 1);
  rows.size = {};
  return rows;
}

}  // namespace

Cells matrix_cells(SamplingDesign& design, ModelData& model) {
  Cells cells = design.cells(design.data.stored_labels, std::ssize(design.data.classes));
  cells.inner = design.data.stored_predictions(model);
  cells.inner_cells = cells.outer_cells;
  return cells;
}

RowSums sum_outcomes(SamplingDesign& design, ModelData& model) {
  const PreparedData& data = design.data;
  const bool by_cluster = design.clusters && design.is_resampled() &&
                          design.bootstrap.scheme == Scheme::Poisson &&
                          can_count(design, design.clusters->size, data.rows);
  if (by_cluster) return sums_of(design, count_by_cluster(design, model));
  if (has_class_numbers(data.task)) return sums_of(design, data.predictions(model));
  const Terms terms{.kind = TermKind::Confusion,
                    .a = data.predictions(model),
                    .label = data.positive(),
                    .columns = data.columns(),
                    .known = data.known};
  return std::bind_front(&CellSums::tally,
                         std::make_shared<CellSums>(design, design.cells(), terms));
}

bool collapses_outcomes(const SamplingDesign& design) {
  return (!design.is_resampled() || design.may_collapse()) &&
         can_count(design, 1, kMaxCountedCells);
}

RowSums sum_outcomes_by_cell(Aggregator& aggregator, SamplingDesign& design, ModelData& model) {
  const PreparedData& data = design.data;
  if (!collapses_outcomes(design)) return aggregator.sum(design, model, {SumKind::Outcomes});
  return sums_of(design,
                 data.backend().matrix_rows(aggregator.confusion_counts(design, model),
                                            std::ssize(data.classes), *design.class_weights()));
}

}  // namespace bulkmetrics::host
