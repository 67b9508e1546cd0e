#include "analyses/slice_search/losses.hpp"

#include <algorithm>

#include "aggregate/in_memory.hpp"
#include "kernels/metrics/confusion.hpp"
#include "kernels/metrics/formula.hpp"
#include "kernels/metrics/regression.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

/// Two models can be compared row by row only if the labels alone say which rows count.
bool is_mean_over_rows(const Metric& metric, const Problem& problem) {
  const Statistic& statistic = metric.statistic;
  if (metric.is(kNoDirection) || (problem.models.size() > 1 && statistic.part != statistic.rest))
    return false;
  if (metric.info->pass == Pass::Outcomes)
    return metric.is(kBinomial) && (has_positive_class(problem.task) || !metric.is(kOfOneClass));
  if (metric.info->pass == Pass::Losses && has_flag_per_class(problem.task)) return false;
  const bool is_root_or_ratio = metric.is<kernels::RootMeanSquaredError>() ||
                                metric.is<kernels::RootMeanSquaredLogError>() ||
                                metric.is<kernels::WeightedAbsolutePercentageError>();
  return (statistic.kind == Kind::Mean && !is_root_or_ratio) || metric.info->pass == Pass::TopK ||
         metric.info->pass == Pass::AllRight || metric.info->pass == Pass::GroupValues;
}

}  // namespace

std::string searched_metric(const Problem& problem, const Options& options) {
  std::vector<std::string> asked = options.metrics;
  for (const std::string& name : options.for_gates.metrics) std::erase(asked, name);
  for (const std::string& name : asked) {
    if (!is_one_metric(name)) continue;
    if (const Metric metric = parse_metric(name, problem.task); is_mean_over_rows(metric, problem))
      return metric.name;
  }
  if (std::ranges::count(asked, "rmse", main_name) > 0) return "mse";
  return info_of(problem.task).search_metric;
}

Array<double> row_losses(PreparedData& data, const Metric& metric, ModelData& model,
                         ModelData* baseline) {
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
  return losses;
}

}  // namespace bulkmetrics::host
