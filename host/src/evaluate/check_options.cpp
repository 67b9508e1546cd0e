#include "evaluate/check_options.hpp"

#include <algorithm>
#include <set>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "evaluate/leaderboard.hpp"
#include "evaluate/support.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics::host {

namespace {

void check_formulas(const Problem& problem, const Options& options) {
  std::map<std::string, std::string> spellings;
  for (const std::string& given : options.metrics) {
    if (!is_one_metric(given)) continue;
    const Metric metric = parse_metric(given, problem.task);
    if (metric.name.empty() || !is_one_metric(metric.name))
      throw InputError("a formula needs a name other than all and default", "check `metrics`");
    if (spellings.emplace(metric.name, metric.spelling()).first->second != metric.spelling())
      throw InputError(cat("two metrics are named ", quote(metric.name)), "check `metrics`");
    if (metric.takes(Pass::Function) && !options.function)
      throw InputError("a function is a metric only where it is given all rows at once",
                       "use a formula");
    const auto counts_top_rows = [](const Metric& part) {
      return part.info->step == kernels::StepKind::Top && !part.is_of_share();
    };
    if (problem.group != nullptr && metric.applies_to(problem.task) &&
        !metric.takes(Pass::GroupMeans) && metric.find(counts_top_rows) != nullptr)
      throw InputError(cat(metric.name, " could be that of each group or that of all rows"),
                       "say `task=ranking` for each group, or pass the groups as `cluster`");
  }
  for (const auto& entry : options.better) {
    const auto is_its_formula = [&](const std::string& given) {
      return spells_formula(given) && parse_metric(given, problem.task).name == entry.first;
    };
    if (std::ranges::none_of(options.metrics, is_its_formula))
      throw InputError(cat("there is no formula ", quote(entry.first)),
                       "check `better` and `metrics`");
  }
}

void check_macro_over(const Problem& problem, const Options& options) {
  const auto is_it = [&](const Columns& crossed) {
    return crossed.list.size() == 1 && crossed.list[0].name == *options.macro_over;
  };
  if (std::ranges::none_of(problem.rows.slices, is_it))
    throw InputError(cat("there is no slice column ", quote(*options.macro_over)),
                     "check `macro_over` and `slices`");
  if (problem.rows.fold || problem.rows.repeat)
    throw InputError("models are compared across folds or across slices, but not both",
                     "leave out `macro_over` or `fold`");
  if (options.bootstrap.interval == Interval::Wilson ||
      options.bootstrap.interval == Interval::DeLong)
    throw InputError("the interval of a mean over slices comes from resamples",
                     "leave out `interval`");
}

}  // namespace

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

  refuse_if((bootstrap.bands > 0 || options.curves > 0) && !has_classes(problem.task),
            cat("a ", name_of(problem.task), " task has no curves or bands"),
            "leave out `curves` and `bands`");
  refuse_if((bootstrap.bands > 0 || options.curves > 0) && problem.has_training_runs(),
            "a mean over training runs has no curves or bands", "leave out `curves` and `bands`");
  refuse_if(bootstrap.bands > 0 && rows.time && (rows.cluster || problem.group != nullptr),
            "bands allow for clusters or for time, but not for both", "leave out `bands`");
  refuse_if((rows.fold || rows.repeat) && problem.has_training_runs(),
            "each fold is a training run already", "leave out `training_run` or `fold`");
  refuse_if(rows.count && ranks_items(problem.task), "each row of a ranking is one item",
            "leave out `count`");
  refuse_if(options.gaps && rows.slices.empty(), "gaps lie between slices", "pass `slices`");
  refuse_if(options.min_rows.value_or(0) < 0, "a number of rows cannot be negative",
            "check `min_rows`");
  refuse_if(!(options.relevant_from > 0), "the least relevant grade must be above 0",
            "check `relevant_from`");
  refuse_if(options.ignore_label && !has_one_class_per_row(problem.task),
            "a label can be ignored only in a binary or multiclass task",
            "leave out `ignore_label`");
  refuse_if(options.compare != Compare::First && bootstrap.interval == Interval::DeLong,
            "DeLong's test compares each model with the first",
            "leave out `compare` or `interval`");
  refuse_if(options.compare == Compare::Best && std::ssize(problem.models) > kMaxRankedModels,
            cat("the best is found among at most ", kMaxRankedModels, " models"),
            "use `compare=first`");

  const bool stratified = bootstrap.scheme == Scheme::Stratified;
  refuse_if(stratified && (rows.cluster || rows.time),
            "a cluster can hold several classes, so clusters cannot be stratified",
            "use `scheme=multinomial` or `scheme=poisson`");
  refuse_if(stratified && !has_one_class_per_row(problem.task),
            cat("a ", name_of(problem.task), " row has no one class to stratify by"),
            "use `scheme=multinomial` or `scheme=poisson`");
  if (bootstrap.interval == Interval::DeLong || bootstrap.interval == Interval::Wilson) {
    const std::string method = bootstrap.interval == Interval::DeLong ? "DeLong's" : "Wilson's";
    refuse_if(
        rows.cluster || rows.time,
        method + " interval assumes independent rows, which clusters are not",
        "use the cluster bootstrap, with `interval=auto`, `interval=bca` or `interval=percentile`");
    refuse_if(problem.has_training_runs(), method + " interval does not allow for training runs",
              "use `interval=auto`");
    refuse_if(rows.weight.has_value(), method + " interval is for rows of equal weight",
              "use `interval=bca` or `interval=percentile`, or `count` for repeated rows");
  }
  refuse_if(bootstrap.interval == Interval::DeLong && !has_positive_class(problem.task),
            "DeLong's interval is for binary tasks", "use `interval=bca` or `interval=percentile`");

  check_formulas(problem, options);
  if (options.macro_over) check_macro_over(problem, options);
  if (const auto name = obstacle_to(Mode::InMemory, problem, options))
    throw InputError(cat(*name, " does not apply to a ", name_of(problem.task), " task"),
                     "check `metrics` and `task`");
}

}  // namespace bulkmetrics::host
