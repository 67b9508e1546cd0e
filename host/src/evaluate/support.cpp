#include "evaluate/support.hpp"

#include "core/text.hpp"
#include "kernels/metrics/probability.hpp"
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
    case Pass::Regression:
      return true;
    case Pass::Calibration:
      if (!metric.is<kernels::AdaptiveCalibrationError>()) return true;
      return has_positive_class(task) ? mode != Mode::Sums : has_all_rows(mode);
    case Pass::Formula:
    case Pass::GroupMeans: {
      // The rows of one group are always in one place.
      const Mode of_parts = metric.is_formula() ? mode : Mode::InMemory;
      return mode != Mode::Sums && std::ranges::all_of(metric.parts, [&](const Metric& part) {
               return supports(task, part, of_parts);
             });
    }
    case Pass::Function:
      return mode == Mode::InMemory;
    case Pass::Terms:
    case Pass::Ranking:
    case Pass::PairRanking:
    case Pass::GroupAuc:
    case Pass::GroupValues:
      return mode != Mode::Sums;
    case Pass::ErrorQuantiles:
    case Pass::TermQuantiles:
    case Pass::Custom:
      return has_all_rows(mode);
  }
  throw std::logic_error("an unknown pass");
}

std::optional<std::string> obstacle_to(Mode mode, const Problem& problem, const Options& options) {
  for (const std::string& name : options.metrics.empty() ? Names{"default"} : options.metrics) {
    if (is_one_metric(name)) {
      const Metric metric = parse_metric(name, problem.task);
      if (supports(problem.task, metric, mode)) continue;
      const Metric* cause = metric.find([&](const Metric& part) {
        return part.parts.empty() && !supports(problem.task, part, mode);
      });
      return cause != nullptr && metric.applies_to(problem.task) ? cause->name : metric.name;
    }
    // Either set of metrics has a ranking metric exactly if the task has classes.
    if (mode == Mode::Sums && has_classes(problem.task)) return name;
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
  if (options.macro_over) return "a mean over slices";
  if (problem.has_units()) return "a cluster, group or time";
  return problem.has_training_runs() ? std::optional("a mean over training runs") : std::nullopt;
}

}  // namespace bulkmetrics::host
