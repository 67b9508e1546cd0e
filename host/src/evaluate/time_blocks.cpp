#include "evaluate/time_blocks.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "evaluate/bootstrap.hpp"
#include "evaluate/in_memory.hpp"
#include "evaluate/verdict.hpp"
#include "prepare/time_sample.hpp"
#include "stats/block_length.hpp"

namespace bulkmetrics::host {
namespace {

/// With fewer blocks, Student's t would widen an interval more than longer blocks gain. A short
/// series may have as few as the second number.
constexpr double kMinBlocks = 8;
constexpr double kMinBlocksOfFewPeriods = 3;
constexpr double kPeriodsPerLongestBlock = 7;
/// Of many slices each is too thin to show a memory of its own.
constexpr i64 kMaxSlicesExamined = 64;

/// Sums can be condensed into the periods. A metric that is no sum is stood in for by some that
/// are.
std::vector<Metric> summed_like(const Metric& metric, const PreparedData& data,
                                const ModelData& model) {
  const Task task = data.task;
  const Pass pass = metric.info->pass;
  if (pass == Pass::ErrorQuantiles) return {parse_metric("mae", task)};
  if (pass == Pass::Ranking) return {parse_metric("roc_auc", task)};
  if (pass == Pass::Terms || pass == Pass::GroupMeans)
    return {parse_metric("=" + metric.name, task)};
  if (pass == Pass::TermQuantiles) return {parse_metric(cat("=mean(", metric.text, ")"), task)};
  if (pass == Pass::Function)
    return {parse_metric(model.scores ? "roc_auc" : info_of(task).search_metric, task)};
  if (std::ranges::all_of(metric.parts,
                          [](const Metric& part) { return part.info->pass == Pass::Terms; }))
    return {metric};
  std::vector<Metric> all;
  for (const Metric& part : metric.parts) {
    if (!part.is_rows()) std::ranges::move(summed_like(part, data, model), std::back_inserter(all));
  }
  return all;
}

Resampling leaving_out_each_period(const PreparedData& data) {
  return Resampling::by_bucket({data.periods->size, false});
}

/// The block length that the slices of one slicing need.
double periods_per_block(const Session& session, SamplingDesign& design, PreparedData& data,
                         Aggregator& aggregator, const Plan& plan) {
  const SampleSizes sizes = aggregator.sample_sizes(design);
  const Range slices{0, design.slicing.size};
  const i64 periods = data.periods->size;
  const auto examined = static_cast<double>(std::max<i64>(std::ssize(data.models) / 2, 1) *
                                            (design.slicing.is_whole() ? 1 : 4 * slices.size()));
  std::vector<Warning> unheard;
  std::set<std::pair<i64, std::string>> seen;
  std::map<std::string, std::vector<double>> of_first;
  double length = 1;
  const auto examine = [&](const Estimand& estimand, i64 model) {
    const std::string name = estimand.metric->spelling();
    if (!seen.emplace(model, name).second) return;
    const auto evaluator = make_evaluator(plan, estimand,
                                          {aggregator,
                                           design,
                                           sizes,
                                           data.models[model],
                                           {&estimand.metric, 1},
                                           session.workers,
                                           unheard});
    evaluator->observe(slices);
    if (!all(evaluator->can_condense(slices, {&estimand, 1}))) return;
    const std::vector<double> own =
        evaluator->resample_condensed(slices, leaving_out_each_period(data))({&estimand, 1})
            .to_host();
    std::vector<double> differences(own.size());
    std::ranges::transform(own, of_first.emplace(name, own).first->second, differences.begin(),
                           kDifferenceOf);
    for (i64 first = 0; first < std::ssize(own); first += periods) {
      for (const auto series : {own.begin() + first, differences.cbegin() + first})
        length = std::max(length, block_length({series, series + periods}, examined));
    }
    session.poll();
  };
  for (std::size_t index = 0; index < plan.estimands.size(); ++index) {
    const auto [metric, average, label] = plan.estimands[index];
    const bool is_first = index == 0 || plan.estimands[index - 1].metric != metric;
    for (i64 model = 0; is_first && !metric->is_for_gate && model < std::ssize(data.models);
         ++model) {
      if (plan.results.of[model][index] < 0) continue;
      for (const Metric& summed : summed_like(*metric, data, data.models[model]))
        examine(metric->is_formula() ? leading_estimand(summed, data.task)
                                     : Estimand{&summed, average, label},
                model);
    }
  }
  return length;
}

}  // namespace

double periods_per_block(const Session& session, PreparedData& data, Aggregator& aggregator,
                         const Plan& plan, const ForGates& for_gates) {
  double length = 1;
  for (const Slicing& slicing : data.slicings) {
    if (slicing.is_folds || slicing.size > kMaxSlicesExamined ||
        is_for_gate(slicing.keys[0], for_gates))
      continue;
    SamplingDesign design(data, slicing, {.condense = Condense::Always}, true, true);
    length = std::max(length, periods_per_block(session, design, data, aggregator, plan));
  }
  return length;
}

double periods_per_block(const PreparedData& data) {
  SamplingDesign design(data, data.slicings[0], {}, true, true);
  double length = 1;
  for (const Feature& feature : data.features) {
    std::vector<double> means;
    for (const Sums& sums :
         sum_values(design, feature.numbers.view)({0, 1}, leaving_out_each_period(data))
             .sums.to_host())
      means.push_back(sums.of[1] / sums.of[0]);
    length = std::max(length, block_length(means));
  }
  return length;
}

void join_periods(double blocks, PreparedData& data) {
  const auto periods = static_cast<double>(data.periods->size);
  const double fewest =
      std::clamp(periods / kPeriodsPerLongestBlock, kMinBlocksOfFewPeriods, kMinBlocks);
  const double count = std::fmin(std::fmax(blocks * (1 + 1e-9), fewest), periods);
  data.cut_time(ends_of_runs(data.time->ends, static_cast<i64>(count)));
  data.time->is_final = true;
}

void join_periods_like(const PreparedData& other, PreparedData& data) {
  join_periods(static_cast<double>(other.periods->size) * data.time->span / other.time->span, data);
}

}  // namespace bulkmetrics::host
