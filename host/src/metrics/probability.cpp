// Evaluates the metrics that read scores as probabilities.
#include "core/text.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

class NoProbabilities final : public HostEvaluator {
 public:
  using HostEvaluator::HostEvaluator;

  i64 cells_per_slice() const override { return 1; }

 private:
  ValueAt tally(Range /*slices*/, const Resampling& /*resampling*/) override {
    return [](const Estimand& /*estimand*/, i64 /*slice*/, i64 /*resample*/) {
      return undefined("the scores are not in [0, 1]; if they are logits, say so with `logits`");
    };
  }
};

class LossEvaluator final : public SumEvaluator {
 public:
  LossEvaluator(const EvaluatorContext& context)
      : SumEvaluator(context), model_(context.model), warnings_(context.warnings) {
    add_tables(context);
  }

 private:
  std::vector<Tallies> tally(Range slices, const Resampling& resampling) override {
    std::vector<Tallies> losses = SumEvaluator::tally(slices, resampling);
    if (const i64 rows = losses[0].unnormalised_rows; rows > 0 && slices.begin == 0) {
      warnings_.push_back({"probabilities_do_not_sum",
                           cat("the class scores of ", quote(model_.name), " do not sum to 1 in ",
                               counted(rows, "row"), "; they are used as they are")});
    }
    return losses;
  }

  const ModelData& model_;
  std::vector<Warning>& warnings_;
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_probability(const EvaluatorContext& context) {
  if (!context.design.data.has_probabilities(context.model))
    return std::make_unique<NoProbabilities>(context);
  if (context.metrics[0]->info->pass == Pass::Calibration) return make_sums(context);
  return std::make_unique<LossEvaluator>(context);
}

}  // namespace bulkmetrics::host
