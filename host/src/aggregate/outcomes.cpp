// Tallies predicted classes against true classes.
#include "aggregate/outcomes.hpp"

namespace bulkmetrics::host {
namespace {

/// If all slices' confusion matrices have more cells than this, summing the rows is cheaper.
constexpr i64 kMaxCountedCells = i64{1} << 22;

/// Sums each class's tn, fp, fn and tp, from the rows or from the occupied confusion matrix cells.
class OutcomeSums {
 public:
  OutcomeSums(SamplingDesign& design, const View& predictions)
      : design_(design),
        labels_(design.data.labels()),
        predictions_(predictions),
        units_(design.units()) {
    if (design.data.task == Task::Multiclass) {
      group(design.cells());
    } else {
      by_slice_ = &design.by_slice();
    }
  }

  OutcomeSums(SamplingDesign& design, kernels::MatrixRows rows)
      : design_(design), cells_(std::move(rows)) {
    Backend& backend = design.data.backend();
    const i64 size = cells_.key.size();
    units_ = {cells_.key.data(), cells_.size.data(), cells_.weight.data()};
    labels_ = view_of(cells_.label.data(), size);
    predictions_ = view_of(cells_.prediction.data(), size);
    const Cells slices{.rows = size, .slice = cells_.slice.data(), .slices = design.slicing.size};
    if (design.data.task == Task::Multiclass) {
      group(slices);
    } else {
      flags_ = backend.within(labels_, 1, 1);
      labels_ = view_of(flags_.data(), size);
      by_label_ = backend.group(slices);
      by_slice_ = &by_label_;
    }
  }

  Tallies tally(Range slices, const Resampling& resampling) {
    if (by_slice_ != nullptr) {
      const Terms terms{.kind = TermKind::Confusion,
                        .a = predictions_,
                        .label = static_cast<const u8*>(labels_.data),
                        .columns = labels_.columns};
      return sum_slices(design_, *by_slice_, slices, terms, units_, resampling);
    }
    // The two sums below are consistent because a row draws the same count in both.
    const Terms wrong_and_right{.kind = TermKind::Confusion,
                                .a = view_of(flags_.data(), labels_.rows)};
    Tallies outcomes = sum_slices(design_, by_label_, slices, wrong_and_right, units_, resampling);
    const Tallies alarms =
        sum_slices(design_, by_prediction_, slices, wrong_and_right, units_, resampling);
    design_.data.backend().class_outcomes(outcomes.sums, alarms.sums, outcomes.width,
                                          outcomes.resamples);
    return outcomes;
  }

 private:
  void group(Cells cells) {
    Backend& backend = design_.data.backend();
    flags_ = backend.rows_equal(labels_, predictions_);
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
  Units units_;
  const Grouping* by_slice_ = nullptr;  // For binary and multilabel tasks.
  Grouping by_label_;
  Grouping by_prediction_;
  Array<u8> flags_;  // Marks correct multiclass predictions, or positive binary cells.
};

}  // namespace

RowSums sum_outcomes(SamplingDesign& design, ModelData& model) {
  return std::bind_front(&OutcomeSums::tally,
                         std::make_shared<OutcomeSums>(design, design.data.predictions(model)));
}

RowSums sum_outcomes_by_cell(Aggregator& aggregator, SamplingDesign& design, ModelData& model) {
  const PreparedData& data = design.data;
  const i64 classes = std::ssize(data.classes);
  const bool collapse = data.task != Task::Multilabel && design.class_weights() &&
                        (!design.is_resampled() || design.may_collapse()) &&
                        design.slicing.size * classes * classes <= kMaxCountedCells;
  if (!collapse) return aggregator.sum(design, model, {SumKind::Outcomes});
  kernels::MatrixRows cells = data.backend().matrix_rows(aggregator.confusion_counts(design, model),
                                                         classes, *design.class_weights());
  return std::bind_front(&OutcomeSums::tally,
                         std::make_shared<OutcomeSums>(design, std::move(cells)));
}

}  // namespace bulkmetrics::host
