// Choosing a threshold, and judging it on rows that had no say in the choice.
#include <map>

#include "analyses/analyses.hpp"
#include "families/confusion_formulas.hpp"
#include "families/ranking.hpp"
#include "statistics.hpp"
#include "text.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Choice;
using kernels::ObjectiveKind;

constexpr const char* kUnmet = "no threshold meets the goal";
constexpr const char* kFlagNothing = "it is best to flag nothing";

/// Choosing flatters by an amount that grows as the noise's variance to the power 2/3, and a
/// resample has that variance twice. So it lies 2^(2/3) / (2^(2/3) - 1) times as far from the
/// population's best as from the rows' own.
constexpr double kOptimismPerBias = 2.7024;

enum class Figure : u8 { Threshold, Cost, DefaultCost, Saving, Confusion };

/// One number about a threshold.
struct Readout {
  Figure figure;
  bool out_of_bag = false;
  Metric metric{};  // Of the confusion matrix.
};

/// What a call reports. A metric's number is its place among the readouts.
struct Readouts {
  ThresholdGoal goal;
  std::vector<Readout> list{};
  std::vector<Metric> metrics{};

  void add(const std::string& name, Readout readout, unsigned traits = 0) {
    if (readout.out_of_bag) traits |= kNoInterval;
    metrics.push_back(own_metric(name, std::ssize(list), traits | kPercentile));
    list.push_back(std::move(readout));
  }

  /// All that can be said of a threshold on one kind of rows.
  void add_all(const std::string& prefix, bool out_of_bag, const std::vector<Metric>& confusion,
               bool has_default) {
    add(prefix + "cost", {Figure::Cost, out_of_bag}, kLoss | kPrevalence);
    if (has_default && !out_of_bag)
      add(prefix + "default_cost", {Figure::DefaultCost}, kLoss | kPrevalence);
    if (has_default) add(prefix + "saving", {Figure::Saving, out_of_bag}, kPrevalence);
    for (const Metric& metric : confusion)
      add(prefix + metric.name, {Figure::Confusion, out_of_bag, metric},
          metric.traits & kPrevalence);
  }
};

double cost_of(const ThresholdGoal& goal, double fp, double fn) {
  return goal.cost_fp * fp + goal.cost_fn * fn;
}

/// Sums of the same weights in two orders differ in their last bits, which is no row.
double rest_of(double total, double part) {
  return total - part > 1e-14 * total ? total - part : 0;
}

Outcomes outcomes_of(const Sums& sums) { return {sums.of[0], sums.of[1], sums.of[2], sums.of[3]}; }

/// What the rows that choose and those that test have in common: a threshold's outcomes are read
/// beside those of the default threshold, on the same resamples.
class JudgedFamily : public Family {
 public:
  i64 cells_per_slice() const override { return 2; }

 protected:
  JudgedFamily(const Context& context, const Readouts& readouts)
      : design(context.design), model(context.model), readouts(readouts) {}

  const Readout& readout_of(const Target& target) const {
    return readouts.list[static_cast<std::size_t>(target.metric->parameter)];
  }

  SumTable tally_flags(const View& flags, Range slices, const Resampling& resampling) {
    const Terms terms{.kind = TermKind::Confusion, .a = flags, .label = design.data.positive()};
    return sum_slices(design, design.by_slice(), slices, terms, design.units(), resampling);
  }

  /// Empty if the model has no default threshold.
  SumTable tally_default(Range slices, const Resampling& resampling) {
    if (!model.threshold) return {};
    return tally_flags(design.data.predictions(model), slices, resampling);
  }

  /// Totals are out of `weight`, the slice's own, which a resample does not keep.
  Value read(const Readout& readout, const Outcomes& chosen, const SumTable& defaults, i64 slice,
             i64 lane, double weight) const {
    const auto whole = [&](double amount, const Outcomes& of) {
      return design.unscale(of.total() == weight ? amount : amount * weight / of.total());
    };
    const auto cost = [&](const Outcomes& of) {
      return whole(cost_of(readouts.goal, of.fp, of.fn), of);
    };
    if (readout.figure == Figure::Cost) return {cost(chosen)};
    if (readout.figure == Figure::Confusion) {
      Value value = class_metric(readout.metric, chosen);
      if (readout.metric.is(kCount)) value.number = whole(value.number, chosen);
      return value;
    }
    if (defaults.sums.empty())
      return undefined("the scores are not in [0, 1]; pass `threshold` or `logits`");
    const double usual = cost(outcomes_of(defaults.at(slice, 0, lane)));
    return {readout.figure == Figure::DefaultCost ? usual : difference_of(usual, cost(chosen))};
  }

  Design& design;
  ModelData& model;
  const Readouts& readouts;
};

/// Every resample chooses its own threshold.
class ChoosingFamily final : public JudgedFamily {
 public:
  ChoosingFamily(const Context& context, const Readouts& readouts, kernels::Objective objective,
                 bool out_of_bag)
      : JudgedFamily(context, readouts),
        objective_(objective),
        out_of_bag_(out_of_bag && design.is_resampled()) {
    objective_.negative_weight = negative_weight(design);
    kernels::RankRequest request = rank_request(design, model, kernels::Layout::PerColumn);
    request.keep_scores = true;
    ranking_ = design.data.backend().rank(request);
  }

  Formula tally(Range slices, const Resampling& resampling) override {
    const bool observed = resampling.kind == DrawKind::Observed;
    if (observed) observe(slices);
    SumTable defaults = tally_default(slices, resampling);
    std::vector<double> optimism(slices.size());
    for (i64 slice = 0; !observed && slice < slices.size(); ++slice)
      optimism[slice] = optimism_of(slice, resampling.lanes);
    return [this, observed, lanes = resampling.lanes, defaults = std::move(defaults),
            optimism = std::move(optimism)](const Target& target, i64 slice, i64 lane) {
      const Readout& readout = readout_of(target);
      const Choice& choice = observed ? observed_[slice] : resampled_[slice * lanes + lane];
      Value value = value_of(readout, choice, defaults, slice, lane);
      const double sign = optimism[slice] > 0 ? bearing_of_loss(readout) : 0;
      if (sign != 0)
        value.number =
            std::max(value.number + sign * optimism[slice] * loss_of(choice, slice), 0.0);
      return value;
    };
  }

 private:
  Value value_of(const Readout& readout, const Choice& choice, const SumTable& defaults, i64 slice,
                 i64 lane) const {
    if (readout.figure == Figure::Threshold) return {choice.threshold, kUnmet};
    if (std::isnan(choice.threshold) && readout.figure != Figure::DefaultCost)
      return undefined(kUnmet);
    const Outcomes chosen = readout.out_of_bag ? out_of_bag(slice) : outcomes_in(choice.drawn);
    if (chosen.total() == 0) return undefined(kNoWeight);
    return read(readout, chosen, defaults, slice, lane,
                outcomes_in(observed_[slice].drawn).total());
  }

  /// What the threshold minimises: the cost, or 1 less F-beta. NaN for the other goals.
  double loss_of(const Choice& choice, i64 slice) const {
    if (objective_.kind == ObjectiveKind::Cost)
      return value_of({Figure::Cost}, choice, {}, slice, 0).number;
    if (objective_.kind != ObjectiveKind::FBeta) return kNaN;
    const Outcomes of = outcomes_in(choice.drawn);
    return 1 - kernels::f_beta_of(of.tp, of.fp, of.fn, objective_.parameter);
  }

  /// 1 if the readout rises with that loss, -1 if it falls, and 0 if it is something else.
  double bearing_of_loss(const Readout& readout) const {
    if (objective_.kind == ObjectiveKind::Cost)
      return readout.figure == Figure::Cost ? 1 : readout.figure == Figure::Saving ? -1 : 0;
    const Metric& metric = readout.metric;
    return metric.kind == MetricKind::FBeta && metric.parameter == objective_.parameter ? -1 : 0;
  }

  /// The share by which the resamples' losses must rise to centre on the population's least.
  double optimism_of(i64 slice, i64 lanes) const {
    std::vector<double> losses;
    for (const Choice& choice : std::span(resampled_).subspan(slice * lanes, lanes))
      losses.push_back(loss_of(choice, slice));
    const double mean = Resampled(std::move(losses)).mean();
    return mean > 0 ? kOptimismPerBias * (loss_of(observed_[slice], slice) - mean) / mean : 0;
  }

  /// The resamples too, since the out-of-bag values are made of them.
  void observe(Range slices) {
    Backend& backend = design.data.backend();
    observed_ = backend.choose(ranking_, {slices, {}, objective_});
    if (!design.is_resampled()) return;
    resampled_ =
        backend.choose(ranking_, {slices, design.resampling(slices), objective_, out_of_bag_});
  }

  Outcomes outcomes_in(const kernels::Split& split) const {
    const auto [negative, positive] = design.class_weights().value_or(std::array{1.0, 1.0});
    return {negative * rest_of(split.total.negatives, split.flagged.negatives),
            negative * split.flagged.negatives,
            positive * rest_of(split.total.positives, split.flagged.positives),
            positive * split.flagged.positives};
  }

  /// Over all resamples that found a threshold.
  Outcomes out_of_bag(i64 slice) const {
    const i64 lanes = design.bootstrap.resamples;
    Outcomes sum;
    for (const Choice& choice : std::span(resampled_).subspan(slice * lanes, lanes)) {
      if (!std::isnan(choice.threshold)) sum = sum + outcomes_in(choice.out_of_bag);
    }
    return sum;
  }

  kernels::Objective objective_;
  bool out_of_bag_;
  kernels::Ranking ranking_;
  std::vector<Choice> observed_;
  std::vector<Choice> resampled_;
};

/// By model and slice, for those that have one. NaN flags nothing, not even an infinite score.
using Thresholds = std::map<std::pair<std::string, SliceKey>, double>;

/// The thresholds stay as they were chosen.
class TestingFamily final : public JudgedFamily {
 public:
  TestingFamily(const Context& context, const Readouts& readouts, const Thresholds& chosen)
      : JudgedFamily(context, readouts) {
    const View& scores = model.scores->view;
    std::vector<double> bounds;
    for (const SliceKey& key : design.slicing.keys) {
      const auto found = chosen.find({model.name, key});
      was_chosen_.push_back(found != chosen.end());
      bounds.push_back(was_chosen_.back() ? round_to(scores.type, found->second) : kNaN);
    }
    flags_ = design.data.backend().at_least(scores, design.slicing.of_row.data(), bounds);
  }

  Formula tally(Range slices, const Resampling& resampling) override {
    SumTable table = tally_flags(view_of(flags_.data(), design.data.rows), slices, resampling);
    if (resampling.kind == DrawKind::Observed) observed_ = table;
    return
        [this, first = slices.begin, table = std::move(table),
         defaults = tally_default(slices, resampling)](const Target& target, i64 slice, i64 lane) {
          if (!was_chosen_[first + slice])
            return undefined("no threshold was chosen for this slice");
          return read(readout_of(target), outcomes_of(table.at(slice, 0, lane)), defaults, slice,
                      lane, outcomes_of(observed_.at(slice, 0, 0)).total());
        };
  }

 private:
  std::vector<bool> was_chosen_;
  Array<u8> flags_;
  SumTable observed_;
};

kernels::Objective objective_of(const ThresholdGoal& goal) {
  const auto require = [](double value, kernels::Accepted accepted, const char* what,
                          const char* advice) {
    if (!accepted(value)) throw InputError(what, advice);
  };
  for (const double cost : {goal.cost_fp, goal.cost_fn})
    require(cost, {0, 1e100}, "a cost must be from 0 to 1e100", "check `cost_fp` and `cost_fn`");
  if (goal.cost_fp + goal.cost_fn == 0)
    throw InputError("both costs are 0", "check `cost_fp` and `cost_fn`");
  require(goal.beta.value_or(1), {1e-6, 1e6}, "beta must be from 1e-6 to 1e6", "check `beta`");
  require(goal.min_precision.value_or(0), {0, 1}, "a precision lies between 0 and 1",
          "check `min_precision`");
  require(goal.min_recall.value_or(0), {0, 1}, "a recall lies between 0 and 1",
          "check `min_recall`");
  kernels::Objective objective{ObjectiveKind::Cost, goal.cost_fp, goal.cost_fn};
  for (const auto& [kind, parameter] : {std::pair{ObjectiveKind::FBeta, goal.beta},
                                        {ObjectiveKind::RecallAtPrecision, goal.min_precision},
                                        {ObjectiveKind::PrecisionAtRecall, goal.min_recall}}) {
    if (!parameter) continue;
    if (objective.kind != ObjectiveKind::Cost) {
      throw InputError("a threshold has one goal",
                       "pass one of `beta`, `min_precision` and `min_recall`");
    }
    objective.kind = kind;
    objective.parameter = *parameter;
  }
  return objective;
}

/// Takes the confusion metrics out of `names`, since they are read at the chosen threshold.
std::vector<Metric> take_confusion_metrics(const ThresholdGoal& goal,
                                           std::vector<std::string>& names) {
  std::vector<Metric> taken = {parse_metric("precision"), parse_metric("recall"),
                               parse_metric(cat("f", goal.beta.value_or(1)))};
  std::vector<std::string> others;
  for (const std::string& name : names) {
    if (name == "all")
      throw InputError("a threshold is not reported with all metrics",
                       "name those that you want in `metrics`");
    if (name == "default") continue;
    const Metric metric = parse_metric(name);
    if (metric.source != Source::Confusion) {
      others.push_back(name);
    } else if (std::none_of(taken.begin(), taken.end(),
                            [&](const Metric& other) { return other.name == name; })) {
      taken.push_back(metric);
    }
  }
  names = std::move(others);
  return taken;
}

Data prepare_scored(const Session& session, const Problem& problem, const Options& options) {
  for (const Model& model : problem.models) {
    if (model.scores.list.empty() || !model.predictions.list.empty())
      throw InputError("a threshold is chosen from scores alone",
                       "pass `score`, and no `prediction`");
  }
  if (problem.rows.fold) {
    throw InputError("a threshold is chosen on the pooled rows",
                     "leave out `fold`, or pass it as `slices`");
  }
  Data data = prepare(session.workspace, problem, options.missing);
  data.joint_resamples = true;
  return data;
}

void add_cost_curves(const ThresholdGoal& goal, Report& report) {
  for (Curve& curve : report.curves) {
    for (std::size_t point = 0; point < curve.tp.size(); ++point) {
      curve.cost.push_back(
          cost_of(goal, curve.fp[point], rest_of(curve.tp.back(), curve.tp[point])));
    }
  }
}

/// An infinite threshold flags the infinite scores if it recalls anything, and else nothing.
void explain_infinities(const Data& data, Report& report) {
  Result* threshold = nullptr;
  for (Result& result : report.results) {
    const std::string& metric = report.quantities[result.quantity].metric;
    if (metric == "threshold") threshold = &result;
    if (metric != "recall" || threshold == nullptr || threshold->value != kInfinity) continue;
    const bool reached = data.models[result.model].scores->survey.max() == kInfinity;
    append_note(threshold->note,
                result.value > 0 ? "it is best to flag only the infinite scores"
                                 : cat(kFlagNothing, reached ? ", not even infinite scores" : ""));
  }
}

/// Differences at chosen thresholds are too skewed for a standard error to describe, so their
/// p-values are read from the intervals, and agree with those.
Report evaluate_chosen(const Session& session, Data& data, const Plan& plan,
                       const Options& options) {
  Report report = evaluate(session, data, plan, options);
  const double z = critical_z(options.bootstrap.confidence);
  for (Comparison& comparison : report.comparisons) {
    if (!plan.targets[comparison.quantity].metric->is(kPercentile)) continue;
    comparison.p_value = p_value_of((comparison.low + comparison.high) / 2,
                                    (comparison.high - comparison.low) / (2 * z));
  }
  adjust_p_values(report);
  return report;
}

void add_test(const Session& session, const Problem& test, const Readouts& readouts,
              const Options& options, Report& report) {
  Data data = prepare_scored(session, test, options);
  if (data.models.size() != report.models.size())
    throw InputError("the number of models is not the same");
  for (std::size_t model = 0; model < data.models.size(); ++model) {
    data.models[model].name = report.models[model].name;
    data.models[model].threshold = report.models[model].threshold;
  }
  Thresholds chosen;
  for (const Result& result : report.results) {
    if (report.quantities[result.quantity].metric != "threshold" || std::isnan(result.value))
      continue;
    chosen[{report.models[result.model].name, report.slices[result.slice].key}] =
        result.note.find(kFlagNothing) == std::string::npos ? result.value : kNaN;
  }
  const Options plain{.bootstrap = options.bootstrap};
  const OwnMetrics own{readouts.metrics, [&](const Context& context) {
                         return std::make_unique<TestingFamily>(context, readouts, chosen);
                       }};
  append(evaluate_chosen(session, data, make_plan(data, plain, own), plain), "in the test data, ",
         report);
}

}  // namespace

Report best_threshold(const Session& session, const Problem& problem, const Problem* test,
                      const ThresholdGoal& goal, const Options& options) {
  const kernels::Objective objective = objective_of(goal);
  if (options.bootstrap.interval != Interval::Auto &&
      options.bootstrap.interval != Interval::Percentile) {
    throw InputError("a chosen threshold has percentile intervals only", "leave out `interval`");
  }
  if (options.bootstrap.band_points > 0)
    throw InputError("a cost curve has no bands", "leave out `bands`");
  Options rest = options;
  const std::vector<Metric> confusion = take_confusion_metrics(goal, rest.metrics);
  Data data = prepare_scored(session, problem, options);
  const bool has_default =
      std::any_of(data.models.begin(), data.models.end(),
                  [](const ModelData& model) { return model.threshold.has_value(); });
  const bool out_of_bag = test == nullptr && options.bootstrap.resamples > 0;

  Readouts readouts{goal};
  readouts.add("threshold", {Figure::Threshold}, kNotCompared);
  readouts.add_all("", false, confusion, has_default);
  if (out_of_bag) readouts.add_all("out_of_bag_", true, confusion, has_default);
  const OwnMetrics own{readouts.metrics, [&](const Context& context) {
                         return std::make_unique<ChoosingFamily>(context, readouts, objective,
                                                                 out_of_bag);
                       }};
  const double share = test != nullptr ? 0.7 : 1;
  Plan plan = make_plan(data, rest, own);
  plan.curves_only = true;
  Report report = evaluate_chosen(session.part(0, share), data, plan, rest);
  report.analysis = Analysis::Threshold;
  add_cost_curves(goal, report);
  explain_infinities(data, report);

  if (test != nullptr) {
    Readouts tested{goal};
    tested.add_all("test_", false, confusion, has_default);
    on_input(1, "test", [&] { add_test(session.part(share, 1), *test, tested, options, report); });
  } else if (!out_of_bag) {
    report.warnings.push_back({"not_held_out",
                               "the threshold was chosen and judged on the same rows, which "
                               "flatters it; pass `test`, or allow `resamples`"});
  }
  return report;
}

}  // namespace bulkmetrics::host
