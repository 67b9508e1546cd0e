#include "evaluate/obstacles.hpp"

#include <algorithm>

#include "aggregate/row_terms.hpp"
#include "core/text.hpp"
#include "kernels/metrics/means.hpp"

namespace bulkmetrics::host {
namespace {

std::optional<Obstacle> obstacle_to_term(const PreparedData& data, const ModelData& model,
                                         const Metric& part) {
  for (const Operand& column : parse_term(part.text).operands) {
    if (role_of(data, model, column)) continue;
    return Obstacle{cat("reads ", quote(column.text), ", and model ", quote(model.name),
                        " has no such single column of numbers"),
                    "check `metrics`"};
  }
  return std::nullopt;
}

/// `is_in_group` says that the part stands within a group_mean.
std::optional<Obstacle> obstacle_to_part(const PreparedData& data, const ModelData& model,
                                         const Metric& part, bool is_in_group) {
  const Pass pass = part.info->pass;
  const bool is_reduced = data.groups && info_of(data.task).reduction;
  if ((pass == Pass::TermQuantiles || pass == Pass::Function) && is_reduced && !is_in_group)
    return Obstacle{"needs the rows themselves, and here each group counts as one",
                    "pass the groups as `cluster`"};
  if (pass == Pass::Function && !model.scores && !model.predicts)
    return Obstacle{"needs values", "pass `value`"};
  if (pass == Pass::GroupMeans && !data.groups)
    return Obstacle{"needs groups", "say with `group` which rows belong together"};
  if (is_in_group && (pass == Pass::GroupValues || pass == Pass::GroupAuc))
    return Obstacle{
        cat("takes a group_mean of ", part.name, ", which is a mean over groups already"),
        "check `metrics`"};
  if (pass == Pass::Terms || pass == Pass::TermQuantiles)
    return obstacle_to_term(data, model, part);
  for (const Metric& inner : part.parts) {
    if (auto found = obstacle_to_part(data, model, inner, is_in_group || pass == Pass::GroupMeans))
      return found;
  }
  return pass < Pass::Formula ? obstacle(data, model, part) : std::nullopt;
}

}  // namespace

bool has_zeros_and_ones(const PreparedData& data) {
  return std::ranges::all_of(data.models, [](const ModelData& model) {
    return std::ranges::all_of(
        model.runs(), [](const ModelData* run) { return run->predicted.is_zeros_and_ones(); });
  });
}

std::optional<Obstacle> obstacle(const PreparedData& data, const ModelData& model,
                                 const Metric& metric) {
  if (metric.is_formula()) return obstacle_to_part(data, model, metric, false);
  if (!needs_labels(data.task) && !model.predicts) return Obstacle{"needs values", "pass `value`"};
  const bool counts_passes = metric.is<kernels::PassAtK>() || metric.is<kernels::PassAllK>();
  if (metric.source() == Source::Confusion && !data.has_predictions(model)) {
    return Obstacle{
        cat("needs a threshold, and the scores of ", quote(model.name), " are not in [0, 1]"),
        "pass `threshold`, or `logits` if they are logits"};
  }
  if ((metric.source() == Source::Ranking || metric.source() == Source::Probability) &&
      !model.scores &&
      !(metric.info->pass == Pass::TopK && model.summary.contains(SummaryPart::TrueClassRank))) {
    return Obstacle{cat("needs scores, and ", quote(model.name), " has only predictions"),
                    "pass `score` or `class_scores`"};
  }
  if (metric.info->pass == Pass::GroupAuc && !data.groups) {
    return Obstacle{"needs groups", "say with `group` which rows are ranked together"};
  }
  if (counts_passes && !data.groups) {
    return Obstacle{"needs groups", "say with `group` which rows are samples of one problem"};
  }
  if (counts_passes && !has_zeros_and_ones(data)) {
    return Obstacle{"needs values of 0 and 1, one for each sample", "check `value`"};
  }
  if (metric.info->pass == Pass::PairRanking && data.columns() > kMaxPairedClasses) {
    return Obstacle{cat("takes at most ", kMaxPairedClasses, " classes"),
                    "use roc_auc, one against the rest"};
  }
  return std::nullopt;
}

}  // namespace bulkmetrics::host
