#include "accumulator/retention.hpp"

#include <algorithm>

#include "evaluate/support.hpp"
#include "kernels/metrics/probability.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {

Names with_parts_of_formulas(const Names& metrics, Task task) {
  Names names;
  for (const std::string& name : metrics) {
    if (!is_one_metric(name)) {
      names.push_back(name);
      continue;
    }
    parse_metric(name, task).find([&](const Metric& part) {
      if (!part.is_formula()) names.push_back(part.info->pass < Pass::Formula ? part.name : "all");
      return false;
    });
  }
  return names;
}

std::vector<SummaryPart> summary_parts(const Batch& shape, const std::string& name) {
  using enum SummaryPart;
  if (!has_class_numbers(shape.task) || !is_one_metric(name)) return {};
  const Metric metric = parse_metric(name, shape.task);
  if (metric.info->pass == Pass::TopK) return {TrueClassRank};
  if (metric.is<kernels::CalibrationError>()) return {TopProbability, TopIsRight};
  if (metric.info->pass != Pass::Losses) return {};
  const SummaryPart loss = metric.is<kernels::BrierScore>() ? SquaredError : LogLoss;
  return shape.logits ? std::vector{loss} : std::vector{loss, SumsToOne};
}

Retention retention_for(const Batch& shape, const Options& options) {
  const Problem problem = shape.problem();
  if (!has_classes(shape.task)) return {.sums = !obstacle_to(Mode::Sums, problem, options)};
  i64 score_bytes = 0;
  i64 widest_bytes = 0;  // Other batches and shards may have wider integers.
  for (const Model& model : shape.models) {
    for (const Column& column : model.scores.list) {
      score_bytes += size_of(column.type);
      widest_bytes += is_floating(column.type) ? size_of(column.type) : 8;
    }
  }
  std::set<SummaryPart> parts;
  bool needs_scores = wants_figures(options) || options.metrics.empty();
  const Names names = with_parts_of_formulas(options.metrics, shape.task);
  if (names != options.metrics && std::ranges::count(names, "all") > 0) return {};
  for (const std::string& name : names) {
    const std::vector<SummaryPart> own = summary_parts(shape, name);
    parts.insert(own.begin(), own.end());
    needs_scores =
        needs_scores ||
        (own.empty() && !(is_one_metric(name) && parse_metric(name).source() == Source::Confusion));
  }
  // The scores of a few classes take less room than their summary, in which these parts are
  // float64.
  i64 summary_bytes = 2;
  for (const SummaryPart part :
       {SummaryPart::LogLoss, SummaryPart::SquaredError, SummaryPart::TopProbability})
    summary_bytes += parts.contains(part) ? 8 * std::ssize(shape.models) : 0;
  const bool summarises = !parts.empty() && score_bytes > 2 && widest_bytes > summary_bytes;
  const bool predictions = !needs_scores && (parts.empty() || summarises);
  return {.predictions = predictions,
          .counts = (predictions || score_bytes <= 2) && !summarises && !problem.has_units() &&
                    !(shape.rows.weight && has_intervals(options.bootstrap))};
}

std::optional<i64> rows_to_sum(const Batch& shape, i64 classes, const Options& options) {
  // Each slice and class needs buckets of its own, so their number must be known beforehand.
  const Rows& rows = shape.rows;
  const auto is_scored = [](const Model& model) { return !model.scores.list.empty(); };
  const bool knows_classes = has_flags(shape.task) || !shape.classes.empty() ||
                             std::ranges::any_of(shape.models, is_scored);
  if (!has_classes(shape.task) || !knows_classes || !rows.slices.empty() || rows.fold ||
      rows.repeat || rows.count || obstacle_to(Mode::Sums, shape.problem(), options))
    return std::nullopt;
  // From this size on, an evaluation of the rows themselves would condense them too.
  const i64 columns = has_score_per_class(shape.task) ? classes : 1;
  i64 cells = columns;
  for (const std::string& name : options.metrics)
    cells = std::max(cells,
                     cells_of(sum_query_of(parse_metric(name, shape.task), shape.task), columns));
  const double size = kMinItemsToCondense * static_cast<double>(cells);
  const bool is_allowed =
      options.bootstrap.resamples == 0 || is_worth_condensing(options.bootstrap, size);
  return is_allowed ? std::optional(static_cast<i64>(size)) : std::nullopt;
}

}  // namespace bulkmetrics::host
