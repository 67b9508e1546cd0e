// Chooses a threshold, and evaluates it on rows that were not used to choose it.
#include "analyses/threshold/outcomes.hpp"
#include "evaluate/caveats.hpp"
#include "evaluate/comparisons.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::ObjectiveKind;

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
    if (spells_formula(name))
      throw InputError("a formula cannot be read at a chosen threshold",
                       "evaluate it with that `threshold`");
    const Metric metric = parse_metric(name);
    if (metric.source() != Source::Confusion) {
      others.push_back(name);
    } else if (std::none_of(taken.begin(), taken.end(),
                            [&](const Metric& other) { return other.name == name; })) {
      taken.push_back(metric);
    }
  }
  names = std::move(others);
  return taken;
}

PreparedData prepare_scored(const Session& session, const Problem& problem,
                            const Options& options) {
  for (const Model& model : problem.models) {
    if (model.scores.list.empty() || !model.predictions.list.empty())
      throw InputError("a threshold is chosen from scores alone",
                       "pass `score`, and no `prediction`");
  }
  if (problem.rows.fold) {
    throw InputError("a threshold is chosen on the pooled rows",
                     "leave out `fold`, or pass it as `slices`");
  }
  PreparedData data = prepare(session.workspace, problem, options);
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

/// Notes what an infinite threshold flags: the infinite scores if recall is above 0, else nothing.
void explain_infinities(const PreparedData& data, Report& report) {
  Result* threshold = nullptr;
  for (Result& result : report.results) {
    const std::string& metric = report.quantities[result.quantity].metric;
    if (metric == "threshold") threshold = &result;
    if (metric != "recall" || threshold == nullptr || threshold->value != kInfinity) continue;
    if (result.value > 0) {
      append_note(threshold->note, "it is best to flag only the infinite scores");
      continue;
    }
    add_caveat(*threshold, kFlagsNothing);
    if (data.models[result.model].scores->stats.max() == kInfinity)
      threshold->note += ", not even infinite scores";
  }
}

/// The name of the metric that has a floor, or "" if none has.
std::string floored_metric(const ThresholdGoal& goal) {
  return goal.min_precision ? "precision" : goal.min_recall ? "recall" : "";
}

/// A threshold that just meets a floor on these rows misses it on about half of all new data.
void warn_about_floor(const ThresholdGoal& goal, Report& report) {
  const double floor = goal.min_precision.value_or(goal.min_recall.value_or(0));
  for (const Result& result : report.results) {
    const std::string& metric = report.quantities[result.quantity].metric;
    if (metric != floored_metric(goal) || !(result.low < floor)) continue;
    report.warnings.push_back(
        {"floor_may_be_missed",
         cat("the floor of ", rounded(floor), " is met on these rows, but on new ones ", metric,
             " may be as low as ", rounded(result.low), "; for a margin, ask for a higher floor")});
    return;
  }
}

/// Differences at chosen thresholds are too skewed for a standard error to describe, so their
/// p-values are read from the intervals, and agree with those.
Report evaluate_chosen(const Session& session, PreparedData& data, const Plan& plan,
                       const Options& options) {
  Report report = evaluate(session, data, plan, options);
  const double z = critical_z(options.bootstrap.confidence);
  for (Comparison& comparison : report.comparisons) {
    if (plan.estimands[comparison.quantity].metric->statistic.kind != Kind::Chosen ||
        has_caveat(comparison, kUnreliablePValue))
      continue;
    comparison.p_value = p_value_of((comparison.low + comparison.high) / 2,
                                    (comparison.high - comparison.low) / (2 * z));
  }
  adjust_p_values(report);
  return report;
}

void add_test(const Session& session, const Problem& test, const Readouts& readouts,
              const Options& options, Report& report) {
  PreparedData data = prepare_scored(session, test, options);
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
        has_caveat(result, kFlagsNothing) ? kNaN : result.value;
  }
  const Options plain{.bootstrap = options.bootstrap, .for_gates = options.for_gates};
  const CustomMetrics custom{readouts.metrics, [&](const EvaluatorContext& context) {
                               return make_testing(context, readouts, chosen);
                             }};
  append(evaluate_chosen(session, data, make_plan(data, plain, custom), plain),
         "in the test data, ", report);
}

}  // namespace

Report best_threshold(const Session& session, const Problem& problem, const Problem* test,
                      const ThresholdGoal& goal, const Options& options) {
  const kernels::Objective objective = objective_of(goal);
  if (options.bootstrap.interval != Interval::Auto &&
      options.bootstrap.interval != Interval::Percentile) {
    throw InputError("a chosen threshold takes no other method than percentile",
                     "leave out `interval`");
  }
  if (options.bootstrap.bands > 0)
    throw InputError("a cost curve has no bands", "leave out `bands`");
  Options rest = options;
  const std::vector<Metric> confusion = take_confusion_metrics(goal, rest.metrics);
  PreparedData data = prepare_scored(session, problem, options);
  const bool has_default =
      std::any_of(data.models.begin(), data.models.end(),
                  [](const ModelData& model) { return model.threshold.has_value(); });
  const bool out_of_bag = test == nullptr && options.bootstrap.resamples > 0;

  Readouts readouts{goal};
  readouts.add("threshold", {ReadoutKind::Threshold}, kNotCompared);
  // Every resample would meet a floor anew, so the floored metric is resampled at the one
  // threshold.
  const auto is_floored = [&](const Metric& metric) {
    return options.bootstrap.interval == Interval::Auto && metric.name == floored_metric(goal);
  };
  readouts.add_all("", false, confusion, has_default, is_floored);
  if (out_of_bag)
    readouts.add_all("out_of_bag_", true, confusion, has_default,
                     [](const Metric&) { return false; });
  const CustomMetrics custom{readouts.metrics, [&](const EvaluatorContext& context) {
                               return make_choosing(context, readouts, objective, out_of_bag);
                             }};
  const double share = test != nullptr ? 0.7 : 1;
  Plan plan = make_plan(data, rest, custom);
  plan.curves_only = true;
  Report report = evaluate_chosen(session.part(0, share), data, plan, rest);
  report.analysis = Analysis::Threshold;
  add_cost_curves(goal, report);
  explain_infinities(data, report);
  warn_about_floor(goal, report);

  if (test != nullptr) {
    Readouts tested{goal};
    tested.add_all("test_", false, confusion, has_default, [](const Metric&) { return true; });
    on_input(1, "test", [&] { add_test(session.part(share, 1), *test, tested, options, report); });
  } else if (!out_of_bag) {
    report.warnings.push_back({"not_held_out",
                               "the threshold was chosen and judged on the same rows, which "
                               "flatters it; pass `test`, or allow `resamples`"});
  }
  return report;
}

}  // namespace bulkmetrics::host
