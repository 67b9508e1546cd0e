#include "evaluate/plan.hpp"

#include <algorithm>
#include <stdexcept>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "kernels/metrics/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using Names = std::vector<std::string>;

struct Obstacle {
  std::string problem;
  const char* advice;
};

/// Why the metric cannot be computed for the model.
std::optional<Obstacle> obstacle(const PreparedData& data, const ModelData& model,
                                 const Metric& metric) {
  if (metric.source() == Source::Confusion && !data.has_predictions(model)) {
    return Obstacle{
        cat("needs a threshold, and the scores of ", quote(model.name), " are not in [0, 1]"),
        "pass `threshold`, or `logits` if they are logits"};
  }
  if ((metric.source() == Source::Ranking || metric.source() == Source::Probability) &&
      !model.scores) {
    return Obstacle{cat("needs scores, and ", quote(model.name), " has only predictions"),
                    "pass `score` or `class_scores`"};
  }
  if (metric.info->pass == Pass::GroupAuc && !data.groups) {
    return Obstacle{"needs groups", "say with `group` which rows are ranked together"};
  }
  if (metric.info->pass == Pass::PairRanking && data.columns() > kMaxPairedClasses) {
    return Obstacle{cat("takes at most ", kMaxPairedClasses, " classes"),
                    "use roc_auc, one against the rest"};
  }
  return std::nullopt;
}

Names default_names(const PreparedData& data) {
  if (data.task == Task::Regression) return {"mae", "rmse", "r2"};
  if (data.task != Task::Binary) return {"accuracy", "f1", "roc_auc"};
  Names names = {"roc_auc", "average_precision", "precision", "recall", "f1"};
  if (std::any_of(data.models.begin(), data.models.end(),
                  [](const ModelData& model) { return !model.scores; })) {
    names.insert(names.begin() + 2, "accuracy");
  }
  if (data.groups) names.emplace_back("group_auc");
  return names;
}

Names all_names(const PreparedData& data) {
  Names names;
  for (const std::string& name : metric_names()) {
    const Metric metric = parse_metric(name, data.task);
    if (!metric.applies_to(data.task) || name == "ece@15") continue;
    if (metric.info->pass == Pass::TopK && data.columns() <= 5) {
      names.emplace_back("top_k_accuracy@2");
    } else {
      names.push_back(name);
    }
    if (name == "f1") names.insert(names.end(), {"f0.5", "f2"});
  }
  return names;
}

FamilyKind family_of(const Metric& metric, Average average) {
  switch (metric.info->pass) {
    case Pass::Ranking:
      return average == Average::Micro ? FamilyKind::PooledRanking : FamilyKind::Ranking;
    case Pass::PairRanking:
      return FamilyKind::PairRanking;
    case Pass::GroupAuc:
      return FamilyKind::GroupAuc;
    case Pass::TopK:
    case Pass::AllRight:
      return FamilyKind::RowCredit;
    case Pass::Outcomes:
      return FamilyKind::Confusion;
    case Pass::Losses:
      return FamilyKind::Probability;
    case Pass::Calibration:
      return FamilyKind::Calibration;
    case Pass::Errors:
    case Pass::Spread:
      return FamilyKind::Regression;
    case Pass::Custom:
      return FamilyKind::Custom;
  }
  throw std::logic_error("an unknown pass");
}

std::vector<Estimand> estimands_of(const Metric& metric, const PreparedData& data,
                                   const std::vector<Average>& wanted) {
  const bool by_class = (data.task == Task::Multiclass && metric.is(kOfOneClass)) ||
                        (data.task == Task::Multilabel && metric.info->pass != Pass::AllRight);
  const bool by_pair = metric.info->pass == Pass::PairRanking;
  if (!by_class && !by_pair) return {{&metric, family_of(metric, Average::None)}};

  std::vector<Estimand> estimands;
  for (const Average average : {Average::Macro, Average::Micro, Average::Weighted, Average::None}) {
    const bool mean = average == Average::Macro || average == Average::Weighted;
    if (std::count(wanted.begin(), wanted.end(), average) == 0) continue;
    if (mean ? metric.is(kCount) : by_pair) continue;
    const FamilyKind family = family_of(metric, average);
    if (average != Average::None) estimands.push_back({&metric, family, average});
    for (i32 label = 0; average == Average::None && label < data.columns(); ++label) {
      estimands.push_back({&metric, family, average, label});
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

void check_size(const PreparedData& data, const Options& options, const Plan& plan) {
  const Bootstrap& bootstrap = options.bootstrap;
  double slices = 0;
  for (const Slicing& slicing : data.slicings) slices += static_cast<double>(slicing.size);
  const auto columns = static_cast<double>(data.columns());
  const auto resamples = static_cast<double>(bootstrap.resamples);
  const auto limit = [](double size, i64 most, const char* what, const char* advice) {
    if (size <= static_cast<double>(most)) return;
    throw InputError(cat("this needs ", size, what, ", and the limit is ", most), advice);
  };
  const double results = slices * static_cast<double>(plan.results.size);
  limit(results, kMaxResults, " results", "ask for fewer `slices` or `metrics`, or one `average`");
  limit(slices * columns, kMaxResults, " slices x classes", "ask for fewer `slices`");
  for (const Metric& metric : plan.metrics) {
    const double cells = metric.info->pass == Pass::PairRanking   ? columns * columns
                         : metric.info->pass == Pass::Calibration ? metric.parameter
                                                                  : columns;
    limit(slices * cells, kMaxCells, " tallies for the slices", "ask for fewer `slices`");
    limit(cells * resamples, kMaxCells, " tallies for the resamples", "ask for fewer `resamples`");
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
      !any([](const Metric& metric) { return metric.is(kProportion); })) {
    throw InputError("Wilson's interval is for accuracy, precision, recall and specificity",
                     "for other metrics use `interval=bca`");
  }
}

}  // namespace

bool Plan::uses(i64 model, FamilyKind family) const {
  for (std::size_t estimand = 0; estimand < estimands.size(); ++estimand) {
    if (estimands[estimand].family == family && results.of[model][estimand] >= 0) return true;
  }
  return false;
}

void check_options(const Problem& problem, const Options& options) {
  const auto refuse_if = [](bool condition, const auto& what, const char* advice) {
    if (condition) throw InputError(what, advice);
  };
  const Bootstrap& bootstrap = options.bootstrap;
  const Rows& rows = problem.rows;
  refuse_if(bootstrap.resamples < 0 || bootstrap.resamples > kMaxResamples,
            cat("the number of resamples must be from 0 to ", kMaxResamples), "check `resamples`");
  refuse_if(!(bootstrap.confidence > 0 && bootstrap.confidence < 1),
            "the confidence level must lie between 0 and 1", "write 95% as `confidence=0.95`");
  refuse_if(bootstrap.interval > Interval::DeLong, "that interval method cannot be asked for",
            "check `interval`");
  refuse_if(options.train_rows && !(*options.train_rows >= 1 && (rows.fold || rows.repeat)),
            "the training size is a number of rows, and is for folds",
            "check `train_rows` and `fold`");
  refuse_if(options.memory_limit.value_or(1) <= 0, "the memory limit must be above 0",
            "check `memory_limit`");
  refuse_if(options.curves < 0 || options.curves == 1, "a curve needs at least 2 points",
            "check `curves`");
  refuse_if(bootstrap.bands < 0 || bootstrap.bands == 1, "a band needs at least 2 points",
            "check `bands`");
  refuse_if((bootstrap.bands > 0 || bootstrap.keep_resamples) && bootstrap.resamples == 0,
            "bands and kept resamples need resamples", "raise `resamples`");
  refuse_if((bootstrap.bands > 0 || options.curves > 0) &&
                std::all_of(problem.models.begin(), problem.models.end(),
                            [](const Model& model) { return model.scores.list.empty(); }),
            "curves and bands need scores", "pass `score` or `class_scores`");

  const bool stratified = bootstrap.scheme == Scheme::Stratified;
  refuse_if(stratified && rows.cluster,
            "a cluster can hold several classes, so clusters cannot be stratified",
            "use `scheme=multinomial` or `scheme=poisson`");
  refuse_if(stratified && (problem.task == Task::Regression || problem.task == Task::Multilabel),
            cat("a ", name_of(problem.task), " row has no one class to stratify by"),
            "use `scheme=multinomial` or `scheme=poisson`");
  if (bootstrap.interval == Interval::DeLong || bootstrap.interval == Interval::Wilson) {
    const std::string method = bootstrap.interval == Interval::DeLong ? "DeLong's" : "Wilson's";
    refuse_if(
        rows.cluster.has_value(),
        method + " interval assumes independent rows, which clusters are not",
        "use the cluster bootstrap, with `interval=auto`, `interval=bca` or `interval=percentile`");
    refuse_if(rows.weight.has_value(), method + " interval is for rows of equal weight",
              "use `interval=bca` or `interval=percentile`, or `count` for repeated rows");
  }
  refuse_if(bootstrap.interval == Interval::DeLong && problem.task != Task::Binary,
            "DeLong's interval is for binary tasks", "use `interval=bca` or `interval=percentile`");

  for (const std::string& name : options.metrics) {
    refuse_if(name != "all" && name != "default" &&
                  !parse_metric(name, problem.task).applies_to(problem.task),
              cat(name, " does not apply to a ", name_of(problem.task), " task"),
              "check `metrics` and `task`");
  }
}

Plan make_plan(const PreparedData& data, const Options& options, const CustomMetrics& custom) {
  Plan plan{.custom = custom};
  std::vector<std::vector<bool>> used(data.models.size());
  for (const Metric& metric : custom.metrics) {
    for (const Estimand& estimand :
         estimands_of(plan.metrics.emplace_back(metric), data, {Average::None})) {
      plan.estimands.push_back(estimand);
      for (std::size_t model = 0; model < used.size(); ++model)
        used[model].push_back(model == 0 || !metric.is(kOfLabels));
    }
  }
  // A metric asked for by name must work for every model. The others go where they can.
  const auto add = [&](const std::string& name) {
    if (std::any_of(plan.metrics.begin(), plan.metrics.end(),
                    [&](const Metric& other) { return other.name == name; })) {
      return;
    }
    const bool by_name = std::count(options.metrics.begin(), options.metrics.end(), name) > 0;
    const Metric metric = parse_metric(name, data.task);
    std::vector<bool> possible;
    for (const ModelData& model : data.models) {
      const std::optional<Obstacle> reason = obstacle(data, model, metric);
      if (reason && by_name) throw InputError(cat(name, " ", reason->problem), reason->advice);
      possible.push_back(!reason && (by_name || metric.source() != Source::Probability ||
                                     data.has_probabilities(model)));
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
  for (const std::string& name : by_default ? Names{"default"} : options.metrics) {
    const Names names = name == "all"       ? all_names(data)
                        : name == "default" ? default_names(data)
                                            : Names{name};
    for (const std::string& one : names) add(one);
  }

  plan.results = number_slots(used);
  for (std::size_t model = used.size(); model-- > 0;) {
    for (std::size_t estimand = 0; estimand < plan.estimands.size(); ++estimand) {
      const Metric& metric = *plan.estimands[estimand].metric;
      used[model][estimand] = model > 0 && used[model][estimand] && used[0][estimand] &&
                              !metric.is(kNotCompared) && !metric.is(kNoInterval);
    }
  }
  plan.comparisons = number_slots(used);
  check_interval_applies(plan, options.bootstrap.interval);
  check_size(data, options, plan);
  return plan;
}

}  // namespace bulkmetrics::host
