// Log loss, the Brier score, normalised entropy and the calibration error.
#include "families/family.hpp"
#include "text.hpp"

namespace bulkmetrics::host {
namespace {

class NoProbabilities final : public Family {
 public:
  i64 cells_per_slice() const override { return 1; }

  Formula tally(Range /*slices*/, const Resampling& /*resampling*/) override {
    return [](const Target& /*target*/, i64 /*slice*/, i64 /*lane*/) {
      return undefined("the scores are not in [0, 1]; if they are logits, say so with `logits`");
    };
  }
};

double surprise(double weight, double total) {
  return weight > 0 ? -weight * std::log(weight / total) : 0;
}

/// `entropy` is the total log loss of predicting the class shares.
Value loss_metric(MetricKind kind, const Sums& sums, double entropy) {
  if (kind == MetricKind::NormalizedEntropy)
    return ratio(sums.of[1], entropy, "only one class occurs");
  return ratio(sums.of[kind == MetricKind::LogLoss ? 1 : 2], sums.of[0], kNoWeight);
}

/// For binary and multilabel tasks.
class FlagLosses final : public Family {
 public:
  explicit FlagLosses(const Context& context)
      : columns_(context.design.data.columns()),
        sums_(sum_rows(context.design, context.model, {SumKind::FlagLosses})) {}

  i64 cells_per_slice() const override { return columns_; }

  Formula tally(Range slices, const Resampling& resampling) override {
    return [table = sums_->tally(slices, resampling)](const Target& target, i64 slice, i64 lane) {
      const auto sums_at = [&](i64 column) { return table.at(slice, column, lane); };
      return over_columns(target, table.width, sums_at, [&](const Sums& sums) {
        const double total = sums.of[0];
        const double positives = sums.of[3];
        const double entropy = surprise(positives, total) + surprise(total - positives, total);
        return Part{loss_metric(target.metric->kind, sums, entropy), positives};
      });
    };
  }

 private:
  i64 columns_;
  std::unique_ptr<RowSums> sums_;
};

class ClassLosses final : public Family {
 public:
  ClassLosses(const Context& context, std::vector<Warning>& warnings)
      : columns_(context.design.data.columns()),
        model_(context.model),
        warnings_(warnings),
        sums_(sum_rows(context.design, context.model, {SumKind::ClassLosses})) {}

  i64 cells_per_slice() const override { return columns_; }

  Formula tally(Range slices, const Resampling& resampling) override {
    SumTable table = sums_->tally(slices, resampling);
    if (table.unnormalised_rows > 0 && slices.begin == 0) {
      warnings_.push_back(
          {"probabilities_do_not_sum",
           cat("the class scores of ", quote(model_.name), " do not sum to 1 in ",
               counted(table.unnormalised_rows, "row"), "; they are used as they are")});
    }
    return [table = std::move(table)](const Target& target, i64 slice, i64 lane) {
      Sums total;
      for (i64 label = 0; label < table.width; ++label)
        total = total + table.at(slice, label, lane);
      double entropy = 0;
      for (i64 label = 0; label < table.width; ++label) {
        entropy += surprise(table.at(slice, label, lane).of[0], total.of[0]);
      }
      if (table.width == 2) total.of[2] /= 2;  // Two columns give the binary Brier score.
      return loss_metric(target.metric->kind, total, entropy);
    };
  }

 private:
  i64 columns_;
  const ModelData& model_;
  std::vector<Warning>& warnings_;
  std::unique_ptr<RowSums> sums_;
};

class CalibrationFamily final : public Family {
 public:
  explicit CalibrationFamily(const Context& context) : metrics_(context.metrics) {
    for (const Metric* metric : metrics_) {
      binnings_.push_back(sum_rows(context.design, context.model,
                                   {SumKind::Calibration, static_cast<i32>(metric->parameter)}));
      bins_ += static_cast<i64>(metric->parameter);
    }
  }

  i64 cells_per_slice() const override { return bins_; }

  Formula tally(Range slices, const Resampling& resampling) override {
    std::vector<SumTable> tables;
    tables.reserve(binnings_.size());
    for (const auto& bins : binnings_) tables.push_back(bins->tally(slices, resampling));
    return [this, tables = std::move(tables)](const Target& target, i64 slice, i64 lane) {
      const SumTable& table = tables[place_of(metrics_, target)];
      double gaps = 0;
      double total = 0;
      for (i64 bin = 0; bin < table.width; ++bin) {
        const auto [weight, expected, observed, unused] = table.at(slice, bin, lane).of;
        gaps += std::abs(expected - observed);
        total += weight;
      }
      return ratio(gaps, total, kNoWeight);
    };
  }

 private:
  std::span<const Metric* const> metrics_;
  std::vector<std::unique_ptr<RowSums>> binnings_;
  i64 bins_ = 0;
};

}  // namespace

std::unique_ptr<Family> make_probability(const Context& context, std::vector<Warning>& warnings) {
  const Data& data = context.design.data;
  if (!data.has_probabilities(context.model)) return std::make_unique<NoProbabilities>();
  if (data.task == Task::Multiclass) return std::make_unique<ClassLosses>(context, warnings);
  return std::make_unique<FlagLosses>(context);
}

std::unique_ptr<Family> make_calibration(const Context& context) {
  if (!context.design.data.has_probabilities(context.model))
    return std::make_unique<NoProbabilities>();
  return std::make_unique<CalibrationFamily>(context);
}

}  // namespace bulkmetrics::host
