#include "metrics/evaluator.hpp"

#include <algorithm>

#include "aggregate/ranking.hpp"
#include "kernels/metrics/catalogue.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Formula;
using kernels::Selection;

Selection selection_of(const Estimand& estimand) {
  return {estimand.average, std::max(estimand.label, 0)};
}

Formula formula_of(const SamplingDesign& design, const Metric& metric, const Sums* tallies,
                   i64 width, i64 resamples, const Sums* observed) {
  const bool of_slice = has_class_numbers(design.data.task) && !metric.is(kOfOneClass);
  return {metric.info, metric.parameter, of_slice, tallies,
          width,       resamples,        observed, design.scale()};
}

}  // namespace

bool is_by_class(const Metric& metric, Task task) {
  if (metric.info->pass >= Pass::Formula && metric.info->pass != Pass::Custom) return false;
  return (has_class_numbers(task) && metric.is(kOfOneClass)) ||
         (has_flag_per_class(task) && metric.info->pass != Pass::AllRight);
}

Estimand leading_estimand(const Metric& metric, Task task) {
  if (!is_by_class(metric, task) && metric.info->pass != Pass::PairRanking) return {&metric};
  return {&metric, metric.is(kCount) ? Average::Micro : Average::Macro};
}

RowSums EvaluatorContext::sum(SumQuery query) const {
  if (query.kind == SumKind::EqualBins && has_positive_class(design.data.task)) {
    SamplingDesign plain = design.without_resamples();
    const auto ranked =
        aggregator.rank(plain, model, kernels::Layout::PerColumn, RankingUse::Curves, {});
    query.numbers = equal_weight_edges(std::bind_front(&RankedScores::curves, ranked), query.size,
                                       negative_weight(plain));
  }
  return aggregator.sum(design, model, query);
}

SumQuery sum_query_of(const Metric& metric, Task task) {
  const Pass pass = metric.info->pass;
  if (pass == Pass::TopK) return {SumKind::TopK, static_cast<i32>(metric.parameter)};
  if (pass == Pass::Calibration)
    return {
        metric.is<kernels::AdaptiveCalibrationError>() ? SumKind::EqualBins : SumKind::Calibration,
        std::max(static_cast<i32>(metric.parameter), 1)};
  if (pass == Pass::AllRight) return {SumKind::AllRight};
  if (pass == Pass::Outcomes) return {SumKind::Outcomes};
  if (pass == Pass::GroupValues) return {.kind = SumKind::GroupValues, .metric = metric.name};
  if (pass != Pass::Losses) return {.terms = metric.info->terms.value()};
  if (has_flags(task)) return {SumKind::FlagLosses};
  return {metric.is<kernels::NormalizedEntropy>() ? SumKind::ClassLosses : SumKind::RowLosses};
}

i64 cells_of(const SumQuery& query, i64 score_columns) {
  if (query.kind == SumKind::Calibration || query.kind == SumKind::EqualBins) return query.size;
  const bool by_class = query.kind == SumKind::Outcomes || query.kind == SumKind::FlagLosses ||
                        query.kind == SumKind::ClassLosses;
  return by_class ? score_columns : 1;
}

Value value_on_host(const Formula& formula, Selection selection, i64 slice) {
  Value value;
  kernels::with_descriptor(formula.metric, [&](auto descriptor) {
    value = kernels::value_of<decltype(descriptor)>(formula, selection, slice, 0);
  });
  return value;
}

std::size_t TallyEvaluator::table_of(const Metric* metric) const {
  const auto found = tables.find(metric);
  return found != tables.end() ? found->second : 0;
}

ObservedValues TallyEvaluator::observe(Range slices) {
  observed_ = tally(slices, {});
  std::vector<SumTable> fetched;
  fetched.reserve(observed_.size());
  for (const Tallies& tallies : observed_) fetched.push_back(tallies.to_host());
  return [this, fetched = std::move(fetched)](const Estimand& estimand, i64 slice) {
    const SumTable& table = fetched[table_of(estimand.metric)];
    const Formula formula =
        formula_of(design, *estimand.metric, table.sums.data(), table.width, 1, table.sums.data());
    return value_on_host(formula, selection_of(estimand), slice);
  };
}

Array<double> TallyEvaluator::values_of(std::span<const Estimand> estimands,
                                        const Tallies& tallies) const {
  const Metric& metric = *estimands[0].metric;
  std::vector<Selection> selections(estimands.size());
  std::transform(estimands.begin(), estimands.end(), selections.begin(), selection_of);
  return design.data.backend().apply_formula(
      formula_of(design, metric, tallies.sums.data(), tallies.width, tallies.resamples,
                 observed(&metric).sums.data()),
      selections, tallies.sums.size() / (tallies.width * tallies.resamples));
}

ResampledValues TallyEvaluator::resample(Range slices, const Resampling& resampling) {
  const auto resampled = std::make_shared<std::vector<Tallies>>(tally(slices, resampling));
  return [this, resampled](std::span<const Estimand> estimands) {
    return values_of(estimands, (*resampled)[table_of(estimands[0].metric)]);
  };
}

void SumEvaluator::add(RowSums sums, i64 cells, const std::vector<const Metric*>& readers) {
  for (const Metric* reader : readers) tables[reader] = sums_.size();
  sums_.push_back(std::move(sums));
  cells_ += cells;
}

void SumEvaluator::add_tables(const EvaluatorContext& context) {
  std::map<std::pair<SumKind, i32>, std::vector<const Metric*>> readers;
  for (const Metric* metric : context.metrics) {
    const SumQuery query = sum_query_of(*metric, design.data.task);
    readers[{query.kind, query.size}].push_back(metric);
  }
  for (const auto& [key, metrics] : readers) {
    const SumQuery query{key.first, key.second};
    add(context.sum(query), cells_of(query, design.data.columns()), metrics);
  }
}

std::unique_ptr<MetricEvaluator> make_sums(const EvaluatorContext& context) {
  auto evaluator = std::make_unique<SumEvaluator>(context);
  evaluator->add_tables(context);
  return evaluator;
}

std::vector<Tallies> SumEvaluator::tally(Range slices, const Resampling& resampling) {
  std::vector<Tallies> tallies;
  tallies.reserve(sums_.size());
  for (const auto& sums : sums_) tallies.push_back(sums(slices, resampling));
  return tallies;
}

ObservedValues SumEvaluator::observe(Range slices) {
  by_bucket_.clear();
  return TallyEvaluator::observe(slices);
}

Flags SumEvaluator::can_condense(Range slices, std::span<const Estimand> estimands) {
  const i64 cells = observed(estimands[0].metric).width;
  return tiled(
      rule.into_buckets(slices, cells, has_one_class_per_row(design.data.task) ? cells : 1),
      estimands.size());
}

ResampledValues SumEvaluator::resample_condensed(Range slices, const Resampling& resampling) {
  // Metrics share tables, so each table is resampled when it is first read, and then kept.
  const auto resampled = std::make_shared<std::map<std::size_t, Tallies>>();
  return [this, slices, resampling, resampled](std::span<const Estimand> estimands) {
    const std::size_t table = table_of(estimands[0].metric);
    if (!by_bucket_.contains(table)) {
      by_bucket_[table] = sums_[table](
          slices,
          Resampling::by_bucket(rule.buckets(), all_but(can_condense(slices, estimands.first(1)))));
    }
    if (!resampled->contains(table))
      (*resampled)[table] =
          resample_buckets(design.data.backend(), by_bucket_[table], resampling.of(rule.buckets()));
    return values_of(estimands, (*resampled)[table]);
  };
}

i64 SumEvaluator::condensed_size(i64 /*slice*/) const {
  return cells_ * rule.buckets().size / kBucketsPerTally;
}

ObservedValues HostEvaluator::observe(Range slices) {
  return [value_at = tally(slices, {})](const Estimand& estimand, i64 slice) {
    return value_at(estimand, slice, 0);
  };
}

ResampledValues HostEvaluator::resample(Range slices, const Resampling& resampling) {
  return values_of(tally(slices, resampling), slices, resampling);
}

ResampledValues HostEvaluator::values_of(ValueAt value_at, Range slices,
                                         const Resampling& resampling) {
  return [this, slices = slices.size(), resamples = resampling.resamples,
          value_at = std::move(value_at)](std::span<const Estimand> estimands) {
    constexpr i64 kValuesPerTask = 1 << 14;
    std::vector<double> values(estimands.size() * slices * resamples);
    workers_.run_ranges(std::ssize(values), kValuesPerTask, [&](Range range, int /*worker*/) {
      for (i64 index = range.begin; index < range.end; ++index) {
        const i64 result = index / resamples;
        values[index] =
            value_at(estimands[result / slices], result % slices, index % resamples).number;
      }
    });
    return Array<double>(design.data.backend().memory(), values);
  };
}

}  // namespace bulkmetrics::host
