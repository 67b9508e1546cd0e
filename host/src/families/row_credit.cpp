// Metrics that are the mean of a credit for each row: top-k accuracy, and multilabel accuracy,
// for which a row needs all of its classes right.
#include "families/family.hpp"

namespace bulkmetrics::host {
namespace {

class RowCreditFamily final : public Family {
 public:
  explicit RowCreditFamily(const Context& context)
      : design_(context.design), metrics_(context.metrics) {
    const Data& data = design_.data;
    for (const Metric* metric : metrics_) {
      if (metric->kind == MetricKind::Accuracy) {
        all_right_ = data.backend().rows_equal(data.labels, data.predictions(context.model));
        credits_.push_back(view_of(all_right_.data(), data.rows));
      } else {
        shares_.push_back(data.backend().top_k_credit(context.model.scores->view, data.label(),
                                                      static_cast<i64>(metric->parameter)));
        credits_.push_back(view_of(shares_.back().data(), data.rows));
      }
    }
  }

  i64 cells_per_slice() const override { return 1; }

  Formula tally(Range slices, const Resampling& resampling) override {
    std::vector<SumTable> tables;
    tables.reserve(credits_.size());
    for (const View& credit : credits_) {
      tables.push_back(sum_slices(design_, design_.by_slice(), slices, {.a = credit},
                                  design_.units(), resampling));
    }
    return [this, tables = std::move(tables)](const Target& target, i64 slice, i64 lane) {
      const Sums& sums = tables[place_of(metrics_, target)].at(slice, 0, lane);
      return proportion(sums.of[1], sums.of[0], kNoWeight);
    };
  }

 private:
  Design& design_;
  std::span<const Metric* const> metrics_;
  Array<u8> all_right_;
  std::vector<Array<double>> shares_;
  std::vector<View> credits_;
};

}  // namespace

std::unique_ptr<Family> make_row_credit(const Context& context) {
  return std::make_unique<RowCreditFamily>(context);
}

}  // namespace bulkmetrics::host
