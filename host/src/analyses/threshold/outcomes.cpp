#include "analyses/threshold/outcomes.hpp"

#include "aggregate/ranking.hpp"
#include "kernels/metrics/confusion.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Choice;
using kernels::ObjectiveKind;
using kernels::Outcomes;

constexpr const char* kUnmet = "no threshold meets the goal";

/// A threshold chosen on the same rows looks too good, by an amount that grows as the variance of
/// the noise to the power 2/3. A resample has twice that variance, so its best loss lies 2^(2/3) /
/// (2^(2/3) - 1) times as far from the population's best as from that of the observed rows.
constexpr double kOptimismPerBias = 2.7024;

Outcomes outcomes_of(const Sums& sums) { return kernels::named<Outcomes>(sums); }
Sums sums_of(const Outcomes& of) { return {{of.tn, of.fp, of.fn, of.tp}}; }

/// Computes a metric of one confusion matrix. Counts are rescaled to the total of `observed`.
Value confusion_metric(const Metric& metric, const Sums& outcomes, const Sums& observed,
                       double scale) {
  return value_on_host({.metric = metric.info,
                        .parameter = metric.parameter,
                        .tallies = &outcomes,
                        .observed = &observed,
                        .weight_scale = scale},
                       {}, 0);
}

/// The base of the evaluators that choose a threshold and that test it. Both count a threshold's
/// outcomes on the same resamples as the default threshold's, so that the saving is paired.
class ThresholdEvaluator : public HostEvaluator {
 public:
  i64 cells_per_slice() const override { return 2; }

  Flags can_condense(Range slices, std::span<const Estimand> estimands) override {
    return tiled(condensed_slices(slices), estimands.size());
  }
  ResampledValues resample_condensed(Range slices, const Resampling& resampling) override {
    return values_of(read_tallies(slices, resampling, true), slices, resampling);
  }
  i64 condensed_size(i64 /*slice*/) const override {
    return cells_per_slice() * rule.buckets().size / kBucketsPerTally;
  }

 protected:
  ThresholdEvaluator(const EvaluatorContext& context, const Readouts& readouts)
      : HostEvaluator(context),
        model(context.model),
        readouts(readouts),
        rule(context.condense_rule()) {}

  virtual Flags condensed_slices(Range slices) const = 0;
  virtual ValueAt read_tallies(Range slices, const Resampling& resampling, bool condensed) = 0;

  ValueAt tally(Range slices, const Resampling& resampling) final {
    return read_tallies(slices, resampling, false);
  }

  const Readout& readout_of(const Estimand& estimand) const {
    return readouts.list[static_cast<std::size_t>(estimand.metric->parameter)];
  }

  SumTable tally_flags(const View& flags, Range slices, const Resampling& resampling,
                       bool by_bucket = false) {
    const Terms terms{.kind = TermKind::Confusion, .a = flags, .label = design.data.positive()};
    const auto sum = [&](const Resampling& lanes) {
      return sum_slices(design, design.by_slice(), slices, terms, design.units(lanes), lanes);
    };
    if (!by_bucket) return sum(resampling).to_host();
    const Tallies buckets =
        sum(Resampling::by_bucket(rule.buckets(), all_but(condensed_slices(slices))));
    return resample_buckets(design.data.backend(), buckets, resampling.of(rule.buckets()))
        .to_host();
  }

  /// Counts the outcomes at the model's default threshold. The table is empty if it has none.
  SumTable tally_default(Range slices, const Resampling& resampling, bool by_bucket = false) {
    if (!model.threshold) return {};
    return tally_flags(design.data.predictions(model), slices, resampling, by_bucket);
  }

  /// Costs and counts are rescaled to the total of `observed`, since a resample's total varies.
  Value read(const Readout& readout, const Outcomes& chosen, const SumTable& defaults, i64 slice,
             i64 resample, const Outcomes& observed) const {
    const auto cost = [&](const Outcomes& of) {
      return design.unscale(
          kernels::out_of(observed.total(), cost_of(readouts.goal, of.fp, of.fn), of.total()));
    };
    if (readout.kind == ReadoutKind::Cost) return {cost(chosen)};
    if (readout.kind == ReadoutKind::Confusion)
      return confusion_metric(readout.metric, sums_of(chosen), sums_of(observed), design.scale());
    if (defaults.sums.empty())
      return undefined("the scores are not in [0, 1]; pass `threshold` or `logits`");
    const double usual = cost(outcomes_of(defaults.at(slice, 0, resample)));
    return {readout.kind == ReadoutKind::DefaultCost ? usual
                                                     : kernels::difference_of(usual, cost(chosen))};
  }

  ModelData& model;
  const Readouts& readouts;
  CondenseRule rule;
};

class ChoosingEvaluator final : public ThresholdEvaluator {
 public:
  ChoosingEvaluator(const EvaluatorContext& context, const Readouts& readouts,
                    kernels::Objective objective, bool out_of_bag)
      : ThresholdEvaluator(context, readouts),
        objective_(objective),
        out_of_bag_(out_of_bag && design.is_resampled()) {
    objective_.negative_weight = negative_weight(design);
    SamplingDesign plain = design.without_resamples();
    ranked_.emplace(can_use_blocks() && rule.needs_only_blocks(Resolution::Fine) ? plain : design,
                    model, kernels::Layout::PerColumn, RankingUse::Curves);
  }

 private:
  /// A floor is met to within a single row, which blocks would blur, and they cannot pair models.
  bool can_use_blocks() const {
    const bool is_smooth =
        objective_.kind == ObjectiveKind::Cost || objective_.kind == ObjectiveKind::FBeta;
    return is_smooth && design.data.models.size() == 1;
  }

  Flags condensed_slices(Range /*slices*/) const override { return blocks_.condensed; }

  ValueAt read_tallies(Range slices, const Resampling& resampling, bool condensed) override {
    const bool observed = resampling.kind == DrawKind::Observed;
    const bool is_jackknife =
        resampling.kind == DrawKind::Jackknife;  // Only fixed readouts take it.

    SumTable defaults =
        condensed ? tally_default_on_blocks(resampling) : tally_default(slices, resampling);
    if (observed) observed_defaults_ = defaults;
    if (observed) choose(slices);
    SumTable fixed = observed ? SumTable{} : tally_at_observed_thresholds(slices, resampling);
    std::vector<double> optimism(slices.size());
    for (i64 slice = 0; !observed && !is_jackknife && slice < slices.size(); ++slice)
      optimism[slice] = optimism_of(slice, resampling.resamples);
    return [this, observed, resamples = resampling.resamples, defaults = std::move(defaults),
            fixed = std::move(fixed),
            optimism = std::move(optimism)](const Estimand& estimand, i64 slice, i64 resample) {
      const Readout& readout = readout_of(estimand);
      if (readout.is_fixed && !observed)
        return read(readout, outcomes_of(fixed.at(slice, 0, resample)), {}, slice, resample, {});
      const Choice& choice = observed ? observed_[slice] : resampled_[slice * resamples + resample];
      Value value = value_of(readout, choice, defaults, slice, resample);
      const double sign = optimism[slice] > 0 ? bearing_of_loss(readout) : 0;
      if (sign != 0)
        value.number =
            std::max(value.number + sign * optimism[slice] * loss_of(choice, slice), 0.0);
      return value;
    };
  }

  /// The table is empty if no readout keeps the threshold fixed.
  SumTable tally_at_observed_thresholds(Range slices, const Resampling& resampling) {
    if (std::ranges::none_of(readouts.list, &Readout::is_fixed)) return {};
    std::vector<double> bounds(design.slicing.size, kNaN);
    std::ranges::transform(observed_, bounds.begin() + slices.begin, &Choice::threshold);
    const Array<u8> flags =
        design.data.backend().at_least(model.scores->view, design.slicing.of_row.data(), bounds, 1);
    return tally_flags(view_of(flags), slices, resampling);
  }

  /// The default threshold may lie within a block, so only the changes are taken from the blocks.
  SumTable tally_default_on_blocks(const Resampling& resampling) {
    if (!model.threshold) return {};
    Backend& backend = design.data.backend();
    const kernels::Entries& entries = blocks_.blocks.ranking.sorted;
    const Array<u8> flags =
        backend.within(view_of(blocks_.blocks.scores),
                       round_to(model.scores->view.type, *model.threshold), kInfinity);
    const Grouping by_slice{
        {}, {backend.integers(view_of(entries.offsets.starts)), entries.offsets.entries}};
    const Terms terms{
        .kind = TermKind::Confusion, .a = view_of(flags), .label = blocks_.blocks.positive.data()};
    const auto sum = [&](const Resampling& lanes) {
      return backend.sum(by_slice, by_slice.offsets.all(), terms, entries.units(), lanes).to_host();
    };
    const std::vector<Sums> centres = sum({});
    const std::array<double, 2> weights = design.class_weights().value_or(std::array{1.0, 1.0});
    SumTable table{sum(resampling), 1, resampling.resamples};
    for (i64 cell = 0; cell < std::ssize(table.sums); ++cell) {
      const i64 slice = cell / table.resamples;
      for (int term = 0; term < kernels::kTerms; ++term) {
        double& outcome = table.sums[cell].of[term];
        const double change = weights[term / 2] * (outcome - centres[slice].of[term]);
        outcome = std::max(observed_defaults_.sums[slice].of[term] + change, 0.0);
      }
    }
    return table;
  }

  Value value_of(const Readout& readout, const Choice& choice, const SumTable& defaults, i64 slice,
                 i64 resample) const {
    if (readout.kind == ReadoutKind::Threshold) return {choice.threshold, kUnmet};
    if (std::isnan(choice.threshold) && readout.kind != ReadoutKind::DefaultCost)
      return undefined(kUnmet);
    const Outcomes chosen = readout.out_of_bag ? out_of_bag(slice) : outcomes_in(choice.drawn);
    if (chosen.total() == 0) return kernels::no_weight();
    return read(readout, chosen, defaults, slice, resample, outcomes_in(observed_[slice].drawn));
  }

  /// Returns the loss that the threshold minimises: the cost, 1 - F-beta, or NaN for other goals.
  double loss_of(const Choice& choice, i64 slice) const {
    if (objective_.kind == ObjectiveKind::Cost)
      return value_of({ReadoutKind::Cost}, choice, {}, slice, 0).number;
    if (objective_.kind != ObjectiveKind::FBeta) return kNaN;
    const Outcomes of = outcomes_in(choice.drawn);
    return 1 - kernels::f_beta_of(of.tp, of.fp, of.fn, objective_.parameter);
  }

  /// Returns 1 if the readout rises with `loss_of`, -1 if it falls, and 0 for any other readout.
  double bearing_of_loss(const Readout& readout) const {
    if (objective_.kind == ObjectiveKind::Cost)
      return readout.kind == ReadoutKind::Cost ? 1 : readout.kind == ReadoutKind::Saving ? -1 : 0;
    const Metric& metric = readout.metric;
    return metric.is<kernels::FBeta>() && metric.parameter == objective_.parameter ? -1 : 0;
  }

  /// Returns the relative rise that centres the resamples' losses on the population's lowest loss.
  double optimism_of(i64 slice, i64 resamples) const {
    std::vector<double> losses;
    for (const Choice& choice : std::span(resampled_).subspan(slice * resamples, resamples))
      losses.push_back(loss_of(choice, slice));
    const double mean = replicates_of(losses).mean();
    return mean > 0 ? kOptimismPerBias * (loss_of(observed_[slice], slice) - mean) / mean : 0;
  }

  /// Near its best value, F-beta trades positives for negatives as a cost does.
  std::vector<kernels::Focus> focuses() const {
    std::vector<kernels::Focus> all;
    if (!design.class_weights()) return all;
    const auto [negative, positive] = *design.class_weights();
    for (i64 slice = 0; slice < std::ssize(observed_); ++slice) {
      const auto [flagged, total] = observed_[slice].drawn;
      kernels::ClassSums<double> worth{objective_.cost_fn, objective_.cost_fp};
      if (objective_.kind == ObjectiveKind::FBeta) {
        const double best = std::fmax(1 - loss_of(observed_[slice], slice), 0.0);
        worth = {1 + square(objective_.parameter) - best, best};
      }
      worth.negatives *= objective_.negative_weight;
      kernels::Focus& focus =
          all.emplace_back(kernels::Focus{flagged, worth, total.positives + total.negatives});
      if (observed_defaults_.sums.empty()) continue;
      const Outcomes usual = outcomes_of(observed_defaults_.sums[slice]);
      focus.other_rank = std::round(usual.tp / positive + usual.fp / negative);
    }
    return all;
  }

  /// Chooses for the resamples as well, because the observed out-of-bag values come from them.
  void choose(Range slices) {
    Backend& backend = design.data.backend();
    observed_ = backend.choose(ranked_->ranking(), {slices, {}, objective_});
    if (!design.is_resampled()) return;
    blocks_ = can_use_blocks()
                  ? rank_blocks(design, rule, *ranked_, slices, Resolution::Fine, focuses())
                  : SliceBlocks{Flags(slices.size())};
    const Flags& condensed = blocks_.condensed;
    kernels::ChoiceRequest request{slices, design.resampling(slices), objective_, out_of_bag_};
    if (!any(condensed)) {
      resampled_ = backend.choose(ranked_->ranking(), request);
      return;
    }
    resampled_ = backend.choose(blocks_.blocks.ranking,
                                {{0, slices.size()}, request.resampling, objective_, out_of_bag_});
    if (all(condensed)) return;
    request.resampling.skipped = condensed;
    const std::vector<Choice> of_rows = backend.choose(ranked_->ranking(), request);
    for (i64 choice = 0; choice < std::ssize(of_rows); ++choice) {
      if (condensed[choice / design.bootstrap.resamples] == 0) resampled_[choice] = of_rows[choice];
    }
  }

  Outcomes outcomes_in(const kernels::Split& split) const {
    const auto [negative, positive] = design.class_weights().value_or(std::array{1.0, 1.0});
    return {negative * rest_of(split.total.negatives, split.flagged.negatives),
            negative * split.flagged.negatives,
            positive * rest_of(split.total.positives, split.flagged.positives),
            positive * split.flagged.positives};
  }

  /// Sums the out-of-bag outcomes over all resamples that found a threshold.
  Outcomes out_of_bag(i64 slice) const {
    const i64 resamples = design.bootstrap.resamples;
    Sums sum;
    for (const Choice& choice : std::span(resampled_).subspan(slice * resamples, resamples)) {
      if (!std::isnan(choice.threshold)) sum = sum + sums_of(outcomes_in(choice.out_of_bag));
    }
    return outcomes_of(sum);
  }

  kernels::Objective objective_;
  bool out_of_bag_;
  std::optional<InMemoryRanking> ranked_;
  // The rest are of the slices that were last observed.
  SliceBlocks blocks_;
  SumTable observed_defaults_;
  std::vector<Choice> observed_;
  std::vector<Choice> resampled_;
};

class TestingEvaluator final : public ThresholdEvaluator {
 public:
  TestingEvaluator(const EvaluatorContext& context, const Readouts& readouts,
                   const Thresholds& chosen)
      : ThresholdEvaluator(context, readouts) {
    const View& scores = model.scores->view;
    std::vector<double> bounds;
    for (const SliceKey& key : design.slicing.keys) {
      const auto found = chosen.find({model.name, key});
      was_chosen_.push_back(found != chosen.end());
      bounds.push_back(was_chosen_.back() ? round_to(scores.type, found->second) : kNaN);
    }
    flags_ = design.data.backend().at_least(scores, design.slicing.of_row.data(), bounds, 1);
  }

 private:
  Flags condensed_slices(Range slices) const override { return rule.into_buckets(slices, 1); }

  ValueAt read_tallies(Range slices, const Resampling& resampling, bool condensed) override {
    SumTable table = tally_flags(view_of(flags_), slices, resampling, condensed);
    if (resampling.kind == DrawKind::Observed) observed_ = table;
    return [this, first = slices.begin, table = std::move(table),
            defaults = tally_default(slices, resampling, condensed)](const Estimand& estimand,
                                                                     i64 slice, i64 resample) {
      if (!was_chosen_[first + slice]) return undefined("no threshold was chosen for this slice");
      return read(readout_of(estimand), outcomes_of(table.at(slice, 0, resample)), defaults, slice,
                  resample, outcomes_of(observed_.at(slice, 0, 0)));
    };
  }

  std::vector<bool> was_chosen_;
  Array<u8> flags_;
  SumTable observed_;
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_choosing(const EvaluatorContext& context,
                                               const Readouts& readouts,
                                               const kernels::Objective& objective,
                                               bool out_of_bag) {
  return std::make_unique<ChoosingEvaluator>(context, readouts, objective, out_of_bag);
}

std::unique_ptr<MetricEvaluator> make_testing(const EvaluatorContext& context,
                                              const Readouts& readouts, const Thresholds& chosen) {
  return std::make_unique<TestingEvaluator>(context, readouts, chosen);
}

}  // namespace bulkmetrics::host
