#include "evaluate/time_blocks.hpp"

#include <algorithm>

#include "aggregate/in_memory.hpp"
#include "evaluate/bootstrap.hpp"
#include "prepare/time_sample.hpp"
#include "stats/block_length.hpp"

namespace bulkmetrics::host {
namespace {

/// With fewer blocks, Student's t would widen an interval more than longer blocks gain.
constexpr i64 kMinBlocks = 8;
/// Models err at the same times, so a few of them show how long that lasts.
constexpr i64 kModelsExamined = 8;

/// Sums can be condensed into the periods. A metric that is no sum is stood in for by one that is.
Metric summed_like(const Metric& metric, Task task) {
  if (metric.info->pass == Pass::ErrorQuantiles) return parse_metric("mae", task);
  return metric.info->pass == Pass::Ranking ? parse_metric("roc_auc", task) : metric;
}

Resampling leaving_out_each_period(const PreparedData& data) {
  return {.kind = DrawKind::Buckets, .resamples = data.periods->size};
}

}  // namespace

double periods_per_block(const Session& session, PreparedData& data, Aggregator& aggregator,
                         const Plan& plan) {
  SamplingDesign design(data, data.slicings[0], {.condense = Condense::Always}, true, true);
  const SampleSizes sizes = aggregator.sample_sizes(design);
  const Range slices{0, 1};
  std::vector<Warning> unheard;
  std::set<std::string> examined;
  double length = 1;
  for (std::size_t index = 0; index < plan.estimands.size(); ++index) {
    Estimand estimand = plan.estimands[index];
    const Metric metric = summed_like(*estimand.metric, data.task);
    if (estimand.metric->is_for_gate || !examined.insert(metric.name).second) continue;
    estimand.metric = &metric;
    std::vector<double> of_first;
    for (i64 model = 0; model < std::min(std::ssize(data.models), kModelsExamined); ++model) {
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
      std::vector<double> series =
          evaluator->resample_condensed(slices, leaving_out_each_period(data))({&estimand, 1})
              .to_host();
      length = std::max(length, block_length(series));
      if (of_first.empty()) of_first = series;
      std::ranges::transform(series, of_first, series.begin(), kernels::difference_of);
      length = std::max(length, block_length(series));
      session.poll();
    }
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
  const double count = std::fmin(std::fmax(blocks * (1 + 1e-9), kMinBlocks), periods);
  data.cut_time(ends_of_runs(data.time->ends, static_cast<i64>(count)));
  data.time->is_final = true;
}

void join_periods_like(const PreparedData& other, PreparedData& data) {
  join_periods(static_cast<double>(other.periods->size) * data.time->span / other.time->span, data);
}

}  // namespace bulkmetrics::host
