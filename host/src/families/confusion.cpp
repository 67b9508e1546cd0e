// Tallying predicted against true classes.
#include "families/confusion.hpp"

#include "families/confusion_formulas.hpp"

namespace bulkmetrics::host {
namespace {

/// Past this many cells in all slices' matrices, counting them costs more than it saves.
constexpr i64 kMostCountedCells = i64{1} << 22;

/// The outcomes of each class, at [slice][class][lane].
struct OutcomeTable {
  SumTable table;

  Outcomes at(i64 slice, i64 label, i64 lane) const {
    const auto [tn, fp, fn, tp] = table.at(slice, label, lane).of;
    return {tn, fp, fn, tp};
  }
};

/// Rows with a true and a predicted class: the data's own, or one for each occupied cell.
class Rows final : public RowSums {
 public:
  Rows(Design& design, const View& predictions)
      : design_(design),
        labels_(design.data.labels),
        predictions_(predictions),
        units_(design.units()) {
    if (design.data.task == Task::Multiclass) {
      group(design.cells());
    } else {
      by_slice_ = &design.by_slice();
    }
  }

  /// One row for each cell that `counts` has rows in. Its key is its rank within the slice.
  Rows(Design& design, const std::vector<i64>& counts, i64 classes) : design_(design) {
    std::vector<i32> slices;
    std::vector<i32> labels;
    std::vector<i32> predictions;
    std::vector<i64> keys;
    std::vector<i64> sizes;
    std::vector<double> weights;
    for (i64 cell = 0, rank = 0; cell < std::ssize(counts); rank += counts[cell++]) {
      if (cell % (classes * classes) == 0) {
        rank = 0;
        by_label_.offsets.push_back(std::ssize(keys));
      }
      if (counts[cell] == 0) continue;
      slices.push_back(static_cast<i32>(cell / classes / classes));
      labels.push_back(static_cast<i32>(cell / classes % classes));
      predictions.push_back(static_cast<i32>(cell % classes));
      keys.push_back(rank);
      sizes.push_back(counts[cell]);
      weights.push_back((*design.class_weights())[labels.back() == 1 ? 1 : 0]);
    }
    const i64 rows = std::ssize(keys);
    by_label_.offsets.push_back(rows);
    units_ = {upload(keys), upload(sizes), upload(weights)};
    predictions_ = view_of(upload(predictions), rows);
    if (design.data.task == Task::Multiclass) {
      labels_ = view_of(upload(labels), rows);
      group({.rows = rows, .slice = upload(slices), .slices = design.slicing.size});
    } else {
      labels_ = view_of(upload(std::vector<u8>(labels.begin(), labels.end())), rows);
      by_slice_ = &by_label_;
    }
  }

  SumTable tally(Range slices, const Resampling& resampling) override {
    if (by_slice_ != nullptr) {
      const Terms terms{.kind = TermKind::Confusion,
                        .a = predictions_,
                        .label = static_cast<const u8*>(labels_.data),
                        .columns = labels_.columns};
      return sum_slices(design_, *by_slice_, slices, terms, units_, resampling);
    }
    // A class's misses and hits lie among its own rows, its false alarms among those predicted as
    // it. Both passes draw the same count for a row.
    const Terms wrong_and_right{.kind = TermKind::Confusion,
                                .a = view_of(correct_.data(), labels_.rows)};
    SumTable table = sum_slices(design_, by_label_, slices, wrong_and_right, units_, resampling);
    const SumTable alarms =
        sum_slices(design_, by_prediction_, slices, wrong_and_right, units_, resampling);
    for (i64 slice = 0; slice < slices.size(); ++slice) {
      for (i64 lane = 0; lane < table.lanes; ++lane) combine(table, alarms, slice, lane);
    }
    return table;
  }

 private:
  template <class T>
  const T* upload(const std::vector<T>& values) {
    auto array = std::make_shared<Array<T>>(design_.data.backend().memory(), values);
    uploaded_.push_back(array);
    return array->data();
  }

  void group(Cells cells) {
    Backend& backend = design_.data.backend();
    correct_ = backend.rows_equal(labels_, predictions_);
    cells.outer_cells = design_.data.columns();
    cells.outer = labels_;
    by_label_ = backend.group(cells);
    cells.outer = predictions_;
    by_prediction_ = backend.group(cells);
  }

  static void combine(SumTable& table, const SumTable& alarms, i64 slice, i64 lane) {
    double total = 0;
    for (i64 label = 0; label < table.width; ++label) {
      total += table.at(slice, label, lane).of[0] + table.at(slice, label, lane).of[1];
    }
    for (i64 label = 0; label < table.width; ++label) {
      auto& cell = table.sums[(slice * table.width + label) * table.lanes + lane].of;
      const double fn = cell[0];
      const double tp = cell[1];
      const double fp = alarms.at(slice, label, lane).of[0];
      const double others = total - (fn + tp);
      // Sums of weights taken in two orders differ in their last bits, which is no true negative.
      cell = {others - fp > 1e-15 * total ? others - fp : 0, fp, fn, tp};
    }
  }

  Design& design_;
  std::vector<std::shared_ptr<void>> uploaded_;
  View labels_;
  View predictions_;
  Units units_;
  const Grouping* by_slice_ = nullptr;  // For flags.
  Grouping by_label_;
  Grouping by_prediction_;
  Array<u8> correct_;
};

class ConfusionFamily final : public Family {
 public:
  explicit ConfusionFamily(const Context& context) : design_(context.design) {
    const Data& data = design_.data;
    const i64 classes = std::ssize(data.classes);
    const bool collapse = data.task != Task::Multilabel && design_.class_weights() &&
                          (!design_.is_resampled() || design_.may_collapse()) &&
                          design_.slicing.size * classes * classes <= kMostCountedCells;
    rows_ = collapse
                ? std::make_unique<Rows>(design_, count_matrices(design_, context.model), classes)
                : sum_rows(design_, context.model, {SumKind::Outcomes});
  }

  i64 cells_per_slice() const override { return design_.data.columns(); }

  Formula tally(Range slices, const Resampling& resampling) override {
    OutcomeTable table{rows_->tally(slices, resampling)};
    if (resampling.kind == DrawKind::Observed) {
      totals_.clear();
      for (i64 slice = 0; slice < slices.size(); ++slice)
        totals_.push_back(table.at(slice, 0, 0).total());
    }
    return [this, table = std::move(table)](const Target& target, i64 slice, i64 lane) {
      const Metric& metric = *target.metric;
      const auto outcomes_at = [&](i64 label) { return table.at(slice, label, lane); };
      if (design_.data.task == Task::Multiclass && !metric.is(kOfOneClass)) {
        return matrix_metric(metric.kind, cells_per_slice(), outcomes_at);
      }
      Value value = over_columns(target, cells_per_slice(), outcomes_at, [&](const Outcomes& of) {
        return Part{class_metric(metric, of), of.tp + of.fn};
      });
      if (metric.is(kCount)) {
        // Counts are out of the observed total, which a Poisson resample does not keep.
        const double total = outcomes_at(0).total();
        value.number = design_.unscale(
            total == totals_[slice] ? value.number : value.number * totals_[slice] / total);
      }
      return value;
    };
  }

 private:
  Design& design_;
  std::unique_ptr<RowSums> rows_;
  std::vector<double> totals_;  // Of the slices last observed.
};

}  // namespace

std::unique_ptr<RowSums> sum_outcomes(Design& design, ModelData& model) {
  return std::make_unique<Rows>(design, design.data.predictions(model));
}

std::unique_ptr<Family> make_confusion(const Context& context) {
  return std::make_unique<ConfusionFamily>(context);
}

}  // namespace bulkmetrics::host
