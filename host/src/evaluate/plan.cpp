#include "evaluate/plan.hpp"

#include <algorithm>

#include "aggregate/row_terms.hpp"
#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "evaluate/obstacles.hpp"
#include "evaluate/support.hpp"
#include "kernels/metrics/means.hpp"
#include "kernels/metrics/ranking.hpp"
#include "metrics/function.hpp"
#include "prepare/input_summary.hpp"

namespace bulkmetrics::host {
namespace {

/// The mean of a column or of a condition gets the interval that `mean` would give it.
void describe_mean(const PreparedData& data, Metric& formula) {
  const Metric* sum = formula.averaged_sum();
  if (sum == nullptr || !formula.info->name.empty()) return;
  if (data.groups && info_of(data.task).reduction) {
    formula.statistic.kind = Kind::Smooth;  // It is then a ratio of the groups' totals.
    return;
  }
  const Expression term = parse_term(sum->text);
  const kernels::Operation last = term.program.back().operation;
  bool is_share = last >= kernels::Operation::Not && last <= kernels::Operation::Or;
  if (last == kernels::Operation::Input) {
    const std::optional<ColumnRole> role = role_of(data, data.models[0], term.operands[0]);
    is_share = has_positive_class(data.task) &&
               (role == ColumnRole::Label || role == ColumnRole::Prediction);
    std::optional<ColumnStats> range =
        role == ColumnRole::Named ? data.ranges.at(term.operands[0].text) : std::nullopt;
    for (const ModelData& model : data.models) {
      for (const ModelData* run : model.runs()) {
        if (role == ColumnRole::Prediction && predicts_numbers(data.task) && run->predicts)
          cover(range, run->predicted);
      }
    }
    if (range) formula.values = {range->min(), range->max()};
    is_share = is_share || (range && range->is_zeros_and_ones());
  }
  if (!is_share) return;
  formula.info = &kShareFormula;
  formula.statistic = kShareFormula.statistic;
  formula.traits = (formula.traits & ~kUnbounded) | kBinomial;
  formula.values = {};
}

/// What kind of statistic a mean is, and which way is better, depends on the call.
Metric suited_to(const PreparedData& data, const Options& options, Metric metric) {
  for (Metric& part : metric.parts) part = suited_to(data, options, std::move(part));
  describe_mean(data, metric);
  if (!metric.is<kernels::MeanValue>() || !data.models[0].predicts) return metric;
  // The shares of groups lie between 0 and 1, and so are not binomial.
  if (has_zeros_and_ones(data))
    metric = {metric.name, &kernels::ShareOfOnes::info, data.groups ? 0U : unsigned{kBinomial}};
  if (options.lower_is_better) metric.traits |= kLoss;
  return metric;
}

Names all_names(const PreparedData& data) {
  Names names;
  for (const std::string& name : names_in(data.task)) {
    const Metric metric = parse_metric(name, data.task);
    if (name.ends_with("ce@15") || metric.is(kOnlyByName) ||
        !supports(data.task, metric, Mode::OutOfCore))
      continue;
    if (metric.info->pass == Pass::TopK && data.columns() <= 5) {
      names.emplace_back("top_k_accuracy@2");
    } else {
      names.push_back(name);
    }
    if (name == "f1") names.insert(names.end(), {"f0.5", "f2"});
  }
  return names;
}

std::vector<Estimand> estimands_of(const Metric& metric, const PreparedData& data,
                                   const std::vector<Average>& wanted) {
  const bool by_class = is_by_class(metric, data.task);
  const bool by_pair = metric.info->pass == Pass::PairRanking;
  if (!by_class && !by_pair) return {{&metric}};

  std::vector<Estimand> estimands;
  for (const Average average : {Average::Macro, Average::Micro, Average::Weighted, Average::None}) {
    const bool mean = average == Average::Macro || average == Average::Weighted;
    if (std::count(wanted.begin(), wanted.end(), average) == 0) continue;
    if (mean ? metric.is(kCount) : by_pair) continue;

    if (average != Average::None) estimands.push_back({&metric, average});
    for (i32 label = 0; average == Average::None && label < data.columns(); ++label) {
      estimands.push_back({&metric, average, label});
    }
  }
  if (estimands.empty()) {
    throw InputError(cat(metric.name, " has none of the averages asked for"), "check `average`");
  }
  return estimands;
}

Slots number_slots(const std::vector<std::vector<bool>>& used) {
  Slots slots;
  for (const std::vector<bool>& of_model : used) {
    slots.of.emplace_back();
    for (const bool is_used : of_model) slots.of.back().push_back(is_used ? slots.size++ : -1);
  }
  return slots;
}

/// The best model is known only afterwards, so comparing with it takes every pair.
void plan_comparisons(const PreparedData& data, Compare compare, Plan& plan) {
  double slices = 0;
  for (const Slicing& slicing : data.slicings) slices += static_cast<double>(slicing.size);
  const auto models = static_cast<double>(data.models.size());
  if (compare != Compare::First &&
      slices * (models - 1) / 2 * static_cast<double>(plan.results.size) > kMaxResults) {
    throw InputError(cat("every pair of models makes more than ", kMaxResults, " comparisons"),
                     "use `compare=first`, or ask for fewer `slices` or `metrics`");
  }
  std::vector<std::vector<bool>> used;
  for (i32 model = 1; model < std::ssize(data.models); ++model) {
    for (i32 baseline = 0; baseline < (compare == Compare::First ? 1 : model); ++baseline) {
      plan.pairs.push_back({model, baseline});
      used.emplace_back();
      for (std::size_t estimand = 0; estimand < plan.estimands.size(); ++estimand) {
        const Metric& metric = *plan.estimands[estimand].metric;
        used.back().push_back(plan.results.of[model][estimand] >= 0 &&
                              plan.results.of[baseline][estimand] >= 0 &&
                              !metric.is(kNotCompared) && !metric.is(kNoInterval));
      }
    }
  }
  plan.comparisons = number_slots(used);
}

void check_size(const PreparedData& data, const Options& options, const Plan& plan) {
  const Bootstrap& bootstrap = options.bootstrap;
  double slices = 0;
  for (const Slicing& slicing : data.slicings) slices += static_cast<double>(slicing.size);
  const auto columns = static_cast<double>(data.columns());
  const auto resamples = static_cast<double>(bootstrap.resamples);
  const auto limit = [](double size, i64 max_size, const char* what, const char* advice) {
    if (size <= static_cast<double>(max_size)) return;
    throw InputError(cat("this needs ", size, what, ", and the limit is ", max_size), advice);
  };
  const double results = slices * static_cast<double>(plan.results.size);
  limit(results, kMaxResults, " results", "ask for fewer `slices` or `metrics`, or one `average`");
  limit(slices * columns, kMaxResults, " slices x classes", "ask for fewer `slices`");
  for (const Metric& metric : plan.metrics) {
    double cells = metric.info->pass == Pass::PairRanking ? columns * columns : columns;
    if (supports(data.task, metric, Mode::Sums))
      cells = static_cast<double>(cells_of(sum_query_of(metric, data.task), data.columns()));
    if (metric.takes(Pass::Function)) {
      limit(static_cast<double>(data.rows) * resamples * (data.has_counts ? 8 : 1),
            static_cast<i64>(kMaxFunctionBytes), " bytes for the weights of a function",
            "ask for fewer `resamples`, or use a formula");
    }
    limit(slices * cells, kMaxCells, " tallies for the slices", "ask for fewer `slices`");
    limit(cells * resamples, kMaxCells, " tallies for the resamples", "ask for fewer `resamples`");
  }
  for (const Slicing& slicing : data.slicings) {
    if (!options.gaps || slicing.is_folds) continue;
    limit(static_cast<double>(slicing.size * slicing.size) * static_cast<double>(plan.results.size),
          kMaxCells, " differences between slices",
          "ask for `gaps` of fewer `slices` or `metrics`");
  }
  if (bootstrap.keep_resamples)
    limit(results * resamples, kMaxCells, " kept values", "leave out `keep_resamples`");
  limit(std::max(slices, resamples) * columns * static_cast<double>(bootstrap.bands), kMaxCells,
        " band points", "ask for fewer `bands`");
  if (bootstrap.scheme != Scheme::Poisson && bootstrap.resamples > 0) {
    limit(static_cast<double>(data.clusters ? data.clusters->size : data.total_rows),
          kMaxStoredUnits, " stored counts",
          "use `scheme=poisson`, which agrees with it at this size");
  }
}

void check_interval_applies(const Plan& plan, Interval interval) {
  const auto any = [&](const auto& test) {
    return std::any_of(plan.metrics.begin(), plan.metrics.end(), test);
  };
  if (interval == Interval::DeLong &&
      !any([](const Metric& metric) { return metric.is<kernels::RocAuc>(); })) {
    throw InputError("DeLong's interval is for roc_auc, which is not among the metrics",
                     "use `interval=auto`");
  }
  if (interval == Interval::Wilson &&
      !any([](const Metric& metric) { return metric.is(kBinomial); })) {
    throw InputError(
        "Wilson's interval is for accuracy, precision, recall and other shares of rows",
        "for other metrics use `interval=bca`");
  }
}

}  // namespace

bool Plan::uses(i64 model, Pass pass) const {
  for (std::size_t estimand = 0; estimand < estimands.size(); ++estimand) {
    if (estimands[estimand].pass() == pass && results.of[model][estimand] >= 0) return true;
  }
  return false;
}

bool Plan::leads_its_metric(i64 estimand) const {
  if (estimand == 0 || estimands[estimand - 1].metric != estimands[estimand].metric) return true;
  const i32 label = estimands[estimand].label;
  return label > 0 && leads_its_metric(estimand - label);
}

Plan make_plan(const PreparedData& data, const Options& options, const CustomMetrics& custom) {
  Plan plan{.custom = custom, .concludes = custom.metrics.empty()};
  std::vector<std::vector<bool>> used(data.models.size());
  for (const Metric& metric : custom.metrics) {
    for (const Estimand& estimand :
         estimands_of(plan.metrics.emplace_back(metric), data, {Average::None})) {
      plan.estimands.push_back(estimand);
      for (std::size_t model = 0; model < used.size(); ++model)
        used[model].push_back(model == 0 || !metric.is(kOfLabels));
    }
  }
  // A metric asked for by name must work for every model. Others skip the models they do not suit.
  const auto add = [&](const std::string& name, bool is_for_gate) {
    const bool by_name = std::ranges::count(options.metrics, name, main_name) > 0;
    Metric metric = suited_to(data, options, metric_named(name, data.task, options));
    if (const auto known = std::ranges::find(plan.metrics, metric.name, &Metric::name);
        known != plan.metrics.end()) {
      known->is_for_gate = known->is_for_gate && is_for_gate;
      return;
    }
    metric.is_for_gate = is_for_gate;
    std::vector<bool> possible;
    for (const ModelData& model : data.models) {
      possible.push_back(std::ranges::all_of(model.runs(), [&](const ModelData* run) {
        const std::optional<Obstacle> reason = obstacle(data, *run, metric);
        if (reason && by_name)
          throw InputError(cat(metric.name, " ", reason->problem), reason->advice);
        return !reason &&
               (by_name || metric.source() != Source::Probability || data.has_probabilities(*run));
      }));
    }
    if (std::count(possible.begin(), possible.end(), true) == 0) return;
    for (const Estimand& estimand :
         estimands_of(plan.metrics.emplace_back(metric), data, options.averages)) {
      plan.estimands.push_back(estimand);
      for (std::size_t model = 0; model < used.size(); ++model)
        used[model].push_back(possible[model]);
    }
  };
  const bool by_default = options.metrics.empty() && custom.metrics.empty();
  const auto counts_outcomes = [](const Metric& each) { return each.info->pass == Pass::Outcomes; };
  for (const std::string& name : by_default ? Names{"default"} : options.metrics) {
    const Names names = name == "all"       ? all_names(data)
                        : name == "default" ? info_of(data.task).default_metrics(data)
                                            : Names{main_name(name)};
    for (const std::string& one : names)
      add(one, std::ranges::count(options.for_gates.metrics, name) > 0);
  }
  if (options.gaps && has_positive_class(data.task) &&
      std::ranges::any_of(plan.metrics, counts_outcomes)) {
    const bool is_for_gate =
        options.for_gates.gaps || std::ranges::none_of(plan.metrics, [&](const Metric& each) {
          return counts_outcomes(each) && !each.is_for_gate;
        });
    for (const char* rate : {"selection_rate", "recall", "fpr"}) add(rate, is_for_gate);
  }

  plan.results = number_slots(used);
  plan_comparisons(data, options.compare, plan);
  check_interval_applies(plan, options.bootstrap.interval);
  check_size(data, options, plan);
  return plan;
}

}  // namespace bulkmetrics::host
