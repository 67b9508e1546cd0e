// Log loss, the Brier score, normalised entropy and the calibration error.
#include "families/probability.hpp"

#include <deque>

#include "text.hpp"

namespace bulkmetrics::host {
namespace {

/// Wide enough for probabilities stored in 16 bits or written with two decimals.
constexpr double kRowSumSlack = 0.03;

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
      : design_(context.design),
        terms_{.kind = TermKind::Probability,
               .a = context.model.scores->view,
               .label = design_.data.positive(),
               .logits = design_.data.logits,
               .columns = design_.data.columns()} {}

  i64 cells_per_slice() const override { return terms_.columns; }

  Formula tally(Range slices, const Resampling& resampling) override {
    return [table = sum_slices(design_, design_.by_slice(), slices, terms_, design_.units(),
                               resampling)](const Target& target, i64 slice, i64 lane) {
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
  Design& design_;
  Terms terms_;
};

class ClassLosses final : public Family {
 public:
  ClassLosses(const Context& context, std::vector<Warning>& warnings) : design_(context.design) {
    const Data& data = design_.data;
    losses_ = data.backend().class_losses(data.comparable_scores(context.model).view, data.logits,
                                          data.label());
    const kernels::Rejected off =
        data.backend().reject({view_of(losses_.total_probability.data(), data.rows),
                               {1 - kRowSumSlack, 1 + kRowSumSlack}});
    if (off.count == 0) return;
    warnings.push_back(
        {"probabilities_do_not_sum",
         cat("the class scores of ", quote(context.model.name), " do not sum to 1 in ",
             counted(off.count, "row"), "; they are used as they are")});
  }

  i64 cells_per_slice() const override { return design_.data.columns(); }

  Formula tally(Range slices, const Resampling& resampling) override {
    const i64 rows = design_.data.rows;
    const Terms terms{.a = view_of(losses_.log_loss.data(), rows),
                      .b = view_of(losses_.brier.data(), rows)};
    return
        [table = sum_slices(design_, design_.by_slice_and_label(), slices, terms, design_.units(),
                            resampling)](const Target& target, i64 slice, i64 lane) {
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
  Design& design_;
  kernels::ClassLosses losses_;
};

class CalibrationFamily final : public Family {
 public:
  explicit CalibrationFamily(const Context& context) : metrics_(context.metrics) {
    for (const Metric* metric : metrics_) {
      binnings_.emplace_back(context.design, context.model, static_cast<i32>(metric->parameter));
      bins_ += static_cast<i64>(metric->parameter);
    }
  }

  i64 cells_per_slice() const override { return bins_; }

  Formula tally(Range slices, const Resampling& resampling) override {
    std::vector<SumTable> tables;
    for (const ProbabilityBins& bins : binnings_) tables.push_back(bins.tally(slices, resampling));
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
  std::deque<ProbabilityBins> binnings_;
  i64 bins_ = 0;
};

}  // namespace

ProbabilityBins::ProbabilityBins(Design& design, ModelData& model, i32 bins) : design_(design) {
  const Data& data = design.data;
  Backend& backend = data.backend();
  terms_ = {.kind = TermKind::Calibration,
            .a = data.comparable_scores(model).view,
            .label = data.positive(),
            .logits = data.logits};
  if (data.task == Task::Multiclass) {
    kernels::TopClass top = backend.top_class(terms_.a, data.logits);
    correct_ = backend.rows_equal(data.labels, view_of(top.predicted.data(), data.rows));
    top_probability_ = std::move(top.probability);
    terms_ = {.kind = TermKind::Calibration,
              .a = view_of(top_probability_.data(), data.rows),
              .label = correct_.data()};
  }
  const Array<i32> bin_of_row = backend.probability_bins(terms_.a, terms_.logits, bins);
  grouping_ = backend.group(design.cells(view_of(bin_of_row.data(), data.rows), bins));
}

SumTable ProbabilityBins::tally(Range slices, const Resampling& resampling) const {
  return sum_slices(design_, grouping_, slices, terms_, design_.units(), resampling);
}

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
