// Metrics that are the mean of a credit for each row: top-k accuracy, and multilabel accuracy,
// for which a row needs all of its classes right.
#include "families/family.hpp"

namespace bulkmetrics::host {
namespace {

class RowCreditFamily final : public Family {
 public:
  explicit RowCreditFamily(const Context& context) : metrics_(context.metrics) {
    for (const Metric* metric : metrics_) {
      const SumKind kind = metric->kind == MetricKind::Accuracy ? SumKind::AllRight : SumKind::TopK;
      credits_.push_back(
          sum_rows(context.design, context.model, {kind, static_cast<i32>(metric->parameter)}));
    }
  }

  i64 cells_per_slice() const override { return 1; }

  Formula tally(Range slices, const Resampling& resampling) override {
    std::vector<SumTable> tables;
    tables.reserve(credits_.size());
    for (const auto& credit : credits_) tables.push_back(credit->tally(slices, resampling));
    return [this, tables = std::move(tables)](const Target& target, i64 slice, i64 lane) {
      const Sums& sums = tables[place_of(metrics_, target)].at(slice, 0, lane);
      return proportion(sums.of[1], sums.of[0], kNoWeight);
    };
  }

 private:
  std::span<const Metric* const> metrics_;
  std::vector<std::unique_ptr<RowSums>> credits_;
};

}  // namespace

std::unique_ptr<Family> make_row_credit(const Context& context) {
  return std::make_unique<RowCreditFamily>(context);
}

}  // namespace bulkmetrics::host
