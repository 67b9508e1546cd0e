#include "analyses/slice_search/losses.hpp"

#include <algorithm>
#include <deque>

#include "aggregate/row_terms.hpp"
#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "evaluate/in_memory.hpp"
#include "kernels/metrics/confusion.hpp"
#include "kernels/metrics/formula.hpp"
#include "kernels/metrics/probability.hpp"
#include "kernels/metrics/regression.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

/// Two models can be compared row by row only if the labels alone say which rows count.
bool is_mean_over_rows(const Metric& metric, const PreparedData& data) {
  if (metric.is_formula())
    return metric.averaged_sum() != nullptr && !metric.is(kNoDirection) &&
           !(data.groups && info_of(data.task).reduction);
  const Statistic& statistic = metric.statistic;
  if (metric.is(kNoDirection) || (data.models.size() > 1 && statistic.part != statistic.rest))
    return false;
  if (metric.info->pass == Pass::Outcomes)
    return metric.is(kBinomial) && (has_positive_class(data.task) || !metric.is(kOfOneClass));
  if (metric.info->pass == Pass::Losses && has_flag_per_class(data.task)) return false;
  const bool is_root_or_ratio = metric.is<kernels::RootMeanSquaredError>() ||
                                metric.is<kernels::RootMeanSquaredLogError>() ||
                                metric.is<kernels::WeightedAbsolutePercentageError>();
  return (statistic.kind == Kind::Mean && !is_root_or_ratio) || metric.info->pass == Pass::TopK ||
         metric.info->pass == Pass::AllRight || metric.info->pass == Pass::GroupValues;
}

}  // namespace

std::string searched_metric(const PreparedData& data, const Options& options) {
  std::vector<std::string> asked = options.metrics;
  for (const std::string& name : options.for_gates.metrics) std::erase(asked, name);
  const bool judges_probabilities =
      data.rare_share && std::ranges::all_of(data.models, [&](const ModelData& model) {
        return data.has_probabilities(model);
      });
  for (const std::string& name : asked) {
    if (!is_one_metric(name)) continue;
    const Metric metric = metric_named(name, data.task, options);
    if (is_mean_over_rows(metric, data)) return main_name(name);
    if (metric.is<kernels::CalibrationRatio>() && data.models.size() == 1) return metric.name;
  }
  if (std::ranges::count(asked, "rmse", main_name) > 0) return "mse";
  if (judges_probabilities) return data.models.size() > 1 ? "log_loss" : "calibration_ratio";
  if (!needs_labels(data.task) && !data.models[0].predicts)
    throw InputError("a search needs a formula that is one mean, and its direction",
                     "check `metrics` and `better`");
  return info_of(data.task).search_metric;
}

CalibrationTerms::CalibrationTerms(const PreparedData& data, const ModelData& model)
    : data(data),
      probabilities(data.backend().compute(
          parse_term(data.logits ? "1 / (1 + exp(-score))" : "min(max(score, 0), 1)").program,
          {model.scores->view}, {0, data.rows})),
      labels(data.backend().product(data.labels(), {}, 1)) {}

RowLosses CalibrationTerms::residuals(double ratio, bool is_too_high) const {
  Backend& backend = data.backend();
  const Range rows{0, data.rows};
  const double rate =
      backend.sum_cells({.rows = data.rows}, {.a = view_of(labels)}, {}, {1}).fetch(0).of[1] /
      static_cast<double>(data.rows);
  const double least = std::max(rate * (1 - rate), 1e-12);
  const double factor = 1 / (is_too_high ? std::max(ratio, 1.0) : std::clamp(ratio, 1e-12, 1.0));
  const Array<double> expected = backend.compute(
      parse_term(cat("min(p * ", factor, ", 1)")).program, {view_of(probabilities)}, rows);
  const std::string scale = cat("max(p * (1 - p), ", least, ")");
  return {
      backend.compute(
          parse_term(cat(is_too_high ? "" : "-", "(p - label) / sqrt(", scale, ")")).program,
          {view_of(expected), view_of(labels)}, rows),
      backend.compute(parse_term(cat("p * (1 - p) / ", scale)).program, {view_of(expected)}, rows)};
}

RowLosses row_losses(PreparedData& data, const Metric& metric, ModelData& model,
                     ModelData* baseline) {
  if (metric.is_formula()) {
    Workspace own = data.workspace.fresh();
    const Range rows{0, data.rows};
    std::deque<RowTerm> terms;
    std::vector<View> values;
    for (ModelData* each : {&model, baseline}) {
      if (each != nullptr)
        values.push_back(
            terms.emplace_back(data, *each, metric.averaged_sum()->text).values(rows, own));
    }
    return {own.backend().compute(parse_term(cat(metric.is(kLoss) ? "" : "-",
                                                 baseline != nullptr ? "(own - baseline)" : "own"))
                                      .program,
                                  values, rows)};
  }
  Backend& backend = data.backend();
  SamplingDesign design(data, data.slicings[0], {.resamples = 0}, false);
  SumQuery query = sum_query_of(metric, data.task);
  if (query.kind == SumKind::Outcomes && !has_positive_class(data.task))
    query.kind = SumKind::AllRight;
  kernels::Formula formula{
      query.kind == SumKind::AllRight ? &kernels::SubsetAccuracy::info : metric.info,
      metric.parameter};
  const auto values_of = [&](const RowTallies& tallies, Range rows) {
    const Array<Sums> sums = tallies(rows);
    formula.tallies = sums.data();
    return backend.apply_formula(formula, {{}}, rows.size());
  };

  const RowTallies own = tally_each_row(design, model, query);
  const RowTallies other = baseline != nullptr ? tally_each_row(design, *baseline, query) : nullptr;
  Array<double> losses(backend.memory(), data.rows);
  const i64 step = backend.rows_in_step();
  for (Range rows; rows.end < data.rows;) {
    rows = {rows.end, std::min(rows.end + step, data.rows)};
    Array<double> values = values_of(own, rows);
    if (other)
      values = backend.differences({{values.data(), values_of(other, rows).data()}}, rows.size());
    backend.copy(view_of(backend.product(view_of(values), {}, metric.is(kLoss) ? 1 : -1)), nullptr,
                 view_of(losses.data() + rows.begin, rows.size()));
  }
  return {std::move(losses)};
}

}  // namespace bulkmetrics::host
