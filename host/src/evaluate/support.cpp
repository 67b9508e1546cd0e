#include "evaluate/support.hpp"

#include "core/text.hpp"
#include "prepare/prepare.hpp"

namespace bulkmetrics::host {
namespace {

/// Out of core, each partition allocates every point of the curves that it touches.
constexpr i64 kMaxCurvePoints = 100'000;

bool has_all_rows(Mode mode) { return mode == Mode::InMemory || mode == Mode::Batches; }

}  // namespace

bool supports(Task task, const Metric& metric, Mode mode) {
  if (!metric.applies_to(task)) return false;
  switch (metric.info->pass) {
    case Pass::TopK:
    case Pass::AllRight:
    case Pass::Outcomes:
    case Pass::Losses:
    case Pass::Calibration:
    case Pass::Regression:
      return true;
    case Pass::Ranking:
    case Pass::PairRanking:
    case Pass::GroupAuc:
    case Pass::GroupValues:
      return mode != Mode::Sums;
    case Pass::ErrorQuantiles:
    case Pass::Custom:
      return has_all_rows(mode);
  }
  throw std::logic_error("an unknown pass");
}

std::optional<std::string> obstacle_to(Mode mode, const Problem& problem, const Options& options) {
  for (const std::string& name : options.metrics.empty() ? Names{"default"} : options.metrics) {
    // Either set of metrics has a ranking metric exactly if the task has classes.
    const bool is_supported = is_one_metric(name)
                                  ? supports(problem.task, parse_metric(name, problem.task), mode)
                                  : mode != Mode::Sums || !has_classes(problem.task);
    if (!is_supported) return name;
  }
  if (has_all_rows(mode)) return std::nullopt;
  const Bootstrap& bootstrap = options.bootstrap;
  const Rows& rows = problem.rows;
  if (bootstrap.interval == Interval::DeLong) return "DeLong's interval";
  if (bootstrap.resamples > 0 && bootstrap.scheme != Scheme::Poisson)
    return bootstrap.scheme == Scheme::Stratified ? "the stratified scheme"
                                                  : "the multinomial scheme";
  if (options.curves > kMaxCurvePoints)
    return cat("a curve of more than ", kMaxCurvePoints, " points");
  if ((rows.cluster || resamples_groups(problem, bootstrap)) && (rows.fold || rows.repeat))
    return "checking folds against clusters or groups";
  if (mode != Mode::Sums) return std::nullopt;
  if (wants_figures(options)) return "a figure";
  if (problem.has_units()) return "a cluster, group or time";
  return problem.has_training_runs() ? std::optional("a mean over training runs") : std::nullopt;
}

}  // namespace bulkmetrics::host
