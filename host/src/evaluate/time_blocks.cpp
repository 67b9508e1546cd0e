#include "evaluate/time_blocks.hpp"

#include <algorithm>

#include "aggregate/in_memory.hpp"
#include "evaluate/bootstrap.hpp"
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

/// Sums can be condensed into the periods. A metric that is no sum is stood in for by one that is.
Metric summed_like(const Metric& metric, Task task) {
  if (metric.info->pass == Pass::ErrorQuantiles) return parse_metric("mae", task);
  return metric.info->pass == Pass::Ranking ? parse_metric("roc_auc", task) : metric;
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
  std::set<std::string> seen;
  double length = 1;
  for (std::size_t index = 0; index < plan.estimands.size(); ++index) {
    Estimand estimand = plan.estimands[index];
    const Metric metric = summed_like(*estimand.metric, data.task);
    if (estimand.metric->is_for_gate || !seen.insert(metric.name).second) continue;
    estimand.metric = &metric;
    std::vector<double> of_first;
    for (i64 model = 0; model < std::ssize(data.models); ++model) {
      if (plan.results.of[model][index] < 0) continue;
      const auto evaluator = make_evaluator(plan, estimand,
                                            {aggregator,
                                             design,
                                             sizes,
                                             data.models[model],
                                             {&estimand.metric, 1},
                                             session.workers,
                                             unheard});
      evaluator->observe(slices);
      if (!all(evaluator->can_condense(slices, {&estimand, 1}))) continue;
      const std::vector<double> own =
          evaluator->resample_condensed(slices, leaving_out_each_period(data))({&estimand, 1})
              .to_host();
      if (of_first.empty()) of_first = own;
      std::vector<double> differences(own.size());
      std::ranges::transform(own, of_first, differences.begin(), kDifferenceOf);
      for (i64 first = 0; first < std::ssize(own); first += periods) {
        for (const auto series : {own.begin() + first, differences.cbegin() + first})
          length = std::max(length, block_length({series, series + periods}, examined));
      }
      session.poll();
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
