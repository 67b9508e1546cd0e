#include "evaluate/results.hpp"

#include <cmath>

#include "evaluate/caveats.hpp"
#include "evaluate/comparisons.hpp"
#include "evaluate/interval_method.hpp"

namespace bulkmetrics::host {
namespace {

std::string note_of(const Estimand& estimand, const Value& value) {
  if (std::isnan(value.number))
    return value.reason != nullptr ? value.reason : kernels::no_weight().reason;
  if (value.defined_parts == value.parts) return {};
  const std::string share = cat("mean over ", value.defined_parts, " of ", value.parts);
  if (estimand.pass() == Pass::GroupAuc) {
    return cat(share, " groups; the other ", value.parts - value.defined_parts, " lack a class");
  }
  return share + (estimand.pass() == Pass::PairRanking ? " pairs of classes" : " classes");
}

/// Fills in the values, and Wilson's intervals too, since those need no resamples. Returns for each
/// result how many of the classes or groups that it averages have a value.
std::vector<i64> fill_values(const ResultBatch& batch, i32 model, const ModelValues& values) {
  const Metric& metric = batch.metric();
  const PreparedData& data = batch.job.data;
  std::vector<i64> defined_parts(batch.size());
  batch.for_each([&](i64 index) {
    const Value value = values.observed(batch.estimand(index), batch.slice_in_batch(index));
    Result& result = batch.result(model, index);
    result.model = metric.is(kOfLabels) ? kNoModel : model;
    result.slice = static_cast<i32>(batch.job.first_slice + batch.slice(index));
    result.quantity = batch.quantity(index);
    result.value = value.number;
    result.note = note_of(batch.estimand(index), value);
    defined_parts[index] = value.defined_parts;
    const bool is_binomial = !std::isnan(value.trials) && !data.weights && !data.clusters;
    if (choose_interval(batch.settings(), metric, value.trials, is_binomial) == Interval::Wilson)
      set_limits(result, Interval::Wilson,
                 wilson(value.number, value.trials, batch.settings().confidence));
    if (metric.is<kernels::GroupAuc>() && values.bootstrap && value.defined_parts > 0 &&
        value.defined_parts < kReliableGroups) {
      add_caveat(result, kFewGroups);
    }
  });
  return defined_parts;
}

void keep_resamples(const ResultBatch& batch, i32 model, const Array<double>& bootstrap) {
  const std::vector<double> all = bootstrap.to_host();
  const i64 each = std::ssize(all) / batch.size();
  batch.for_each([&](i64 index) {
    batch.result(model, index)
        .resamples.assign(all.begin() + index * each, all.begin() + (index + 1) * each);
  });
}

void note_bias(const ResultBatch& batch, i32 model) {
  batch.for_each([&](i64 index) {
    Result& result = batch.result(model, index);
    if (result.interval) append_note(result.note, "biased upward by noise, and so is its interval");
  });
}

}  // namespace

void fill_results(const ResultBatch& batch, std::span<const ModelValues> models) {
  const Metric& metric = batch.metric();
  const bool delong = choose_interval(batch.settings(), metric, 0) == Interval::DeLong;
  Variation baseline;
  for (i32 model = 0; model < std::ssize(models); ++model) {
    if (!batch.has_results(model)) continue;
    const ModelValues& values = models[model];
    Variation own{fill_values(batch, model, values)};
    if (metric.is(kNoInterval)) continue;
    if (values.bootstrap) own.bootstrap = values.bootstrap(batch.of_metric.estimands);
    if (values.jackknife && needs_jackknife(batch))
      own.jackknife = values.jackknife(batch.of_metric.estimands);
    if (delong) own.delong = &values.delong->own;

    if (batch.settings().keep_resamples) keep_resamples(batch, model, own.bootstrap);
    set_intervals(
        batch, [&](i64 index) -> Result& { return batch.result(model, index); }, own, 0);
    if (metric.is(kBiased)) note_bias(batch, model);
    if (batch.has_comparisons(model))
      fill_comparisons(batch, model, own, baseline, delong ? &values.delong->paired : nullptr);
    if (model == 0) baseline = std::move(own);
  }
}

void fill_unweighted(const ResultBatch& batch, i32 model, const ObservedValues& values) {
  if (!batch.has_results(model) || batch.metric().is(kNoInterval)) return;
  batch.for_each([&](i64 index) {
    batch.result(model, index).unweighted =
        values(batch.estimand(index), batch.slice_in_batch(index)).number;
  });
}

}  // namespace bulkmetrics::host
