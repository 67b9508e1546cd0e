#include "evaluate/results.hpp"

#include <cmath>

#include "evaluate/caveats.hpp"
#include "evaluate/comparisons.hpp"
#include "evaluate/interval_method.hpp"
#include "evaluate/leaderboard.hpp"
#include "evaluate/slice_spreads.hpp"
#include "kernels/metrics/ranking.hpp"
#include "metrics/formula.hpp"

namespace bulkmetrics::host {
namespace {

std::string note_of(const Estimand& estimand, const Value& value) {
  if (std::isnan(value.number))
    return value.reason != nullptr ? value.reason : kernels::no_weight().reason;
  const char* zeros = "a class that its predictions leave undefined counts as 0";
  if (value.defined_parts == value.parts) return value.counts_as_zero ? zeros : "";
  const std::string share = cat("mean over ", value.defined_parts, " of ", value.parts);
  if (estimand.metric->is_formula())
    return cat(share, " groups; it is undefined in the other ", value.parts - value.defined_parts);
  if (estimand.pass() == Pass::GroupAuc) {
    return cat(share, " groups; the other ", value.parts - value.defined_parts, " lack a class");
  }
  return share + (estimand.pass() == Pass::PairRanking ? " pairs of classes" : " classes") +
         (value.counts_as_zero ? cat("; ", zeros) : "");
}

/// Fills in the values, and Wilson's intervals too, since those need no resamples. Returns what
/// each result rests on.
std::vector<Evidence> fill_values(const ResultBatch& batch, i32 model, const ModelValues& values) {
  const Metric& metric = batch.metric();
  std::vector<Evidence> evidence(batch.size());
  batch.for_each([&](i64 index) {
    const Value value = values.observed(batch.estimand(index), batch.slice_in_batch(index));
    Result& result = batch.result(model, index);
    result.model = metric.is(kOfLabels) ? kNoModel : model;
    result.slice = static_cast<i32>(batch.job.first_slice + batch.slice(index));
    result.quantity = batch.quantity(index);
    result.value = value.number;
    result.note = note_of(batch.estimand(index), value);
    if (metric.is(kNoInterval) && metric.info->pass != Pass::Custom &&
        has_intervals(batch.settings()))
      append_note(result.note, "resamples cannot show how far it varies");
    if (std::isnan(value.number) && value.counts_as_zero) result.caveats |= kCountsAsZero;
    evidence[index] = values.evidence ? values.evidence(batch.estimand(index))
                                      : evidence_for(batch.job, model, batch.estimand(index),
                                                     batch.slice(index), value);
    if (!batch.condensed.empty() && batch.condensed[index] != 0 && batch.buckets.are_hashed &&
        batch.buckets.size < kMostBuckets) {
      evidence[index].buckets = static_cast<double>(batch.buckets.size);
    }
    if (ResultDetail* detail = batch.detail(model, index)) detail->evidence = evidence[index];
    if (basic_interval(batch.settings(), metric, evidence[index]) == Interval::Wilson)
      set_limits(result, Interval::Wilson,
                 wilson(value.number, value.trials, batch.settings().confidence));
    if (metric.is<kernels::GroupAuc>() && values.bootstrap && value.defined_parts > 0 &&
        value.defined_parts < kReliableGroups) {
      add_caveat(result, kFewGroups);
    }
  });
  return evidence;
}

/// Gives the resamples to the results if they were asked for, and to the details that need them.
void keep_resamples(const ResultBatch& batch, i32 model, const Array<double>& bootstrap) {
  i64 shared = 0;  // Averages come before classes, so those that are shared come first.
  for (const Estimand& estimand : batch.of_metric.estimands)
    shared += shares_resamples(batch.job, estimand) ? batch.slices.size() : 0;
  const i64 each = batch.settings().resamples;
  std::vector<double> all((batch.settings().keep_resamples ? batch.size() : shared) * each);
  if (all.empty() || bootstrap.data() == nullptr) return;
  batch.job.data.backend().memory().download(all.data(), bootstrap.data(),
                                             std::ssize(all) * i64{sizeof(double)});
  for (i64 index = 0; index < std::ssize(all) / each; ++index) {
    const auto first = all.begin() + index * each;
    if (batch.settings().keep_resamples)
      batch.result(model, index).resamples.assign(first, first + each);
    if (index < shared) batch.detail(model, index)->resamples.assign(first, first + each);
  }
}

Variation fill_model(const ResultBatch& batch, i32 model, const ModelValues& values) {
  Variation own{fill_values(batch, model, values)};
  if (batch.metric().is(kNoInterval)) return own;
  if (values.bootstrap) own.bootstrap = values.bootstrap(batch.of_metric.estimands);
  if (values.jackknife && needs_jackknife(batch))
    own.jackknife = values.jackknife(batch.of_metric.estimands);
  if (values.delong != nullptr && takes_delong(batch.settings(), batch.metric()))
    own.delong = &values.delong->own;
  keep_resamples(batch, model, own.bootstrap);
  set_result_intervals(batch, model, own);
  return own;
}

/// The values that a formula takes while its sole metric runs through that metric's interval.
Limits image_of(const Metric& formula, const Result& sole, double rows) {
  constexpr int kSteps = 64;
  Limits image{kInfinity, -kInfinity};
  for (int step = 0; step <= kSteps; ++step) {
    std::vector<Value> parts;
    for (const Metric& part : formula.parts)
      parts.push_back({part.is_rows()
                           ? rows
                           : std::lerp(sole.low, sole.high, static_cast<double>(step) / kSteps)});
    const double value = compute_on_host(formula, parts).number;
    if (std::isnan(value)) return {};
    image = {std::min(image.low, value), std::max(image.high, value)};
  }
  return image;
}

/// A built-in metric's interval allows for what small data hides, so a formula of one takes it
/// over.
Variation fill_formula_of(const Metric& sole, const ResultBatch& batch, i32 model,
                          const ModelValues& values) {
  const MetricEstimands inner{{leading_estimand(sole, batch.job.data.task)},
                              batch.of_metric.quantities};
  fill_model({batch.job, inner, batch.slices, batch.report, batch.buckets, batch.condensed}, model,
             values);
  std::vector<Result> of_sole;
  for (i64 index = 0; index < batch.size(); ++index)
    of_sole.push_back(std::exchange(batch.result(model, index), {}));
  Variation own = fill_model(batch, model, values);
  batch.for_each([&](i64 index) {
    Result& result = batch.result(model, index);
    const Result& taken = of_sole[index];
    const Limits image =
        image_of(batch.metric(), taken,
                 batch.job.design.unscale(batch.job.sample_sizes.total(batch.slice(index)).weight));
    if (!taken.interval || std::isnan(result.value) || std::isnan(image.low)) return;
    set_limits(result, *taken.interval,
               {std::min(image.low, result.value), std::max(image.high, result.value)});
    result.note = taken.note;
    result.caveats = taken.caveats;
  });
  return own;
}

}  // namespace

void fill_results(const ResultBatch& batch, std::span<const ModelValues> models) {
  const Metric& metric = batch.metric();
  const bool delong = takes_delong(batch.settings(), metric);
  std::vector<Variation> variations(models.size());
  for (i32 model = 0; model < std::ssize(models); ++model) {
    if (!batch.has_results(model)) continue;
    const ModelValues& values = models[model];
    const bool rows_vary = batch.job.data.is_reduced() && metric.parts.size() > 1;
    const Metric* sole = values.evidence || rows_vary ? nullptr : metric.sole_metric();
    variations[model] = sole != nullptr ? fill_formula_of(*sole, batch, model, values)
                                        : fill_model(batch, model, values);
    if (batch.job.collect) batch.job.collect(batch, model, variations[model]);
  }

  const Plan& plan = batch.job.plan;
  std::vector<i32> pairs;
  for (i32 pair = 0; pair < std::ssize(plan.pairs); ++pair) {
    if (batch.has_comparisons(pair)) pairs.push_back(pair);
  }
  // The back end takes as many pairs at once as it has room for.
  const i64 each = batch.size() * std::max<i64>(batch.settings().resamples, 1);
  const i64 step = delong ? 1 : std::max<i64>(batch.job.data.backend().batch_cells() / each, 1);
  for (i64 first = 0; first < std::ssize(pairs); first += step) {
    fill_comparisons(
        batch, std::span(pairs).subspan(first, std::min(step, std::ssize(pairs) - first)),
        variations, delong ? &models[plan.pairs[pairs[first]].model].delong->paired : nullptr);
  }
  if (plan.concludes && batch.job.design.slicing.is_whole() && models.size() > 1 &&
      std::ssize(models) <= kMaxRankedModels)
    rank_models(batch, variations);
}

void fill_unweighted(const ResultBatch& batch, i32 model, const ObservedValues& values) {
  if (!batch.has_results(model) || batch.metric().is(kNoInterval)) return;
  batch.for_each([&](i64 index) {
    batch.result(model, index).unweighted =
        values(batch.estimand(index), batch.slice_in_batch(index)).number;
  });
}

}  // namespace bulkmetrics::host
