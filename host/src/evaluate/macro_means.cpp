#include "evaluate/macro_means.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "evaluate/caveats.hpp"
#include "evaluate/results.hpp"

namespace bulkmetrics::host {
namespace {

/// The share of the variance of a mean of so many units that Poisson resamples show.
double shown_share(double units) {
  constexpr std::array kOfFewUnits = {0.0, 0.0, 0.5, 0.82, 0.97};
  return units < kOfFewUnits.size() - 0.5 ? kOfFewUnits.at(std::lround(units)) : 1;
}

/// A slice that is undefined in a resample keeps its observed value there.
void add_resamples(std::span<const double> values, double observed, std::vector<double>& sums) {
  sums.resize(values.size());
  for (std::size_t lane = 0; lane < values.size(); ++lane)
    sums[lane] += std::isnan(values[lane]) ? observed : values[lane];
}

}  // namespace

void MacroMeans::add(const ResultBatch& batch, i32 model, const Variation& variation) {
  const std::vector<double> bootstrap = variation.bootstrap.to_host();
  const std::vector<double> jackknife = variation.jackknife.to_host();
  buckets_ = batch.buckets;
  column_ = batch.report.slices[batch.job.first_slice].key[0].first;
  slices_ = batch.job.design.slicing.size;
  for (i64 index = 0; index < batch.size(); ++index) {
    Totals& totals = totals_[{model, batch.quantity(index)}];
    const Result& result = batch.result(model, index);
    const double value = value_in_mean(result);
    if (std::isnan(value)) continue;
    const auto own = [&](const std::vector<double>& all) {
      const std::size_t lanes = all.size() / batch.size();
      return std::span(all).subspan(index * lanes, lanes);
    };
    totals.results.push_back(&result);
    add_resamples(own(bootstrap), value, totals.bootstrap);
    add_resamples(own(jackknife), value, totals.jackknife);
    totals.is_condensed = totals.is_condensed || result.condensed;
    if (std::isnan(result.value)) continue;
    const Evidence& evidence = variation.evidence[index];
    totals.per_row += 1 / evidence.rows;
    totals.per_cluster += 1 / evidence.clusters;
    totals.per_smallest += 1 / std::max(evidence.smallest, 1.0);
    totals.seen_per_row += shown_share(evidence.units()) / evidence.rows;
    totals.steps += evidence.step;
    totals.squared_steps += square(evidence.step);
    totals.is_uneven = totals.is_uneven || evidence.is_uneven || batch.job.by_time != nullptr;
  }
}

double MacroMeans::Totals::mean() const {
  double sum = 0;
  for (const Result* result : results) sum += value_in_mean(*result);
  return sum / static_cast<double>(results.size());
}

Evidence MacroMeans::Totals::evidence(const Metric& metric, Evidence pooled) const {
  const auto count = static_cast<double>(results.size());
  Evidence own = pooled;
  own.rows = std::fmin(square(count) / per_row, pooled.rows);
  own.clusters = std::fmin(square(count) / per_cluster, pooled.clusters);
  own.smallest = std::fmin(square(count) / per_smallest, pooled.smallest);
  own.step = steps > 0 ? squared_steps / steps / count : 0;
  own.is_binomial = false;
  own.parts = std::ssize(results);
  own.is_mean_of_many =
      pooled.is_mean_of_many ||
      (own.parts >= kManyParts && !metric.is(kBinomial) && metric.info->pass != Pass::GroupValues &&
       metric.info->pass != Pass::Regression);
  if (seen_per_row > 0) {
    own.std_error_inflation *= std::sqrt(per_row / seen_per_row);
  } else {
    own.in_slice = own.clusters = 1;  // No slice has two units, so nothing shows how far they vary.
  }
  own.is_uneven = is_uneven || own.std_error_inflation > 1.02;
  return own;
}

void MacroMeans::replace(const SlicingJob& whole, std::span<const ResultDetail> pooled,
                         Report& report) const {
  const Plan& plan = whole.plan;
  const auto count = static_cast<i32>(whole.data.models.size());
  const auto quantity_of = [&](const Estimand& estimand) {
    const auto is_it = [&](const Estimand& each) {
      return std::tie(each.metric, each.average, each.label) ==
             std::tie(estimand.metric, estimand.average, estimand.label);
    };
    return static_cast<i32>(std::ranges::find_if(plan.estimands, is_it) - plan.estimands.begin());
  };
  std::vector<ModelValues> models(count);
  for (i32 model = 0; model < count; ++model) {
    const auto totals_of = [&, model](const Estimand& estimand) -> const Totals& {
      return totals_.at({model, quantity_of(estimand)});
    };
    const auto means_of = [&, totals_of](std::vector<double> Totals::*sums,
                                         i64 lanes) -> ResampledValues {
      return [&whole, totals_of, sums, lanes](std::span<const Estimand> estimands) {
        std::vector<double> means;
        for (const Estimand& estimand : estimands) {
          const Totals& totals = totals_of(estimand);
          for (i64 lane = 0; lane < lanes; ++lane)
            means.push_back((totals.*sums).empty()
                                ? totals.mean()
                                : (totals.*sums)[lane] /
                                      static_cast<double>(totals.results.size()));
        }
        return Array<double>(whole.data.backend().memory(), means);
      };
    };
    models[model].observed = [totals_of](const Estimand& estimand, i64 /*slice*/) {
      return Value{totals_of(estimand).mean(), "it is undefined in every slice"};
    };
    models[model].evidence = [&, model, totals_of](const Estimand& estimand) {
      return totals_of(estimand).evidence(
          *estimand.metric, pooled[plan.results.of[model][quantity_of(estimand)]].evidence);
    };
    if (!whole.design.is_resampled()) continue;
    models[model].bootstrap = means_of(&Totals::bootstrap, whole.design.bootstrap.resamples);
    models[model].jackknife = means_of(&Totals::jackknife, kernels::kJackknifeGroups);
  }

  std::fill_n(report.results.begin(), plan.results.size, Result{});
  report.leaderboard.clear();
  for (const Metric& metric : plan.metrics) {
    MetricEstimands own;
    Flags condensed;
    for (i32 quantity = 0; quantity < std::ssize(plan.estimands); ++quantity) {
      if (plan.estimands[quantity].metric != &metric) continue;
      own.estimands.push_back(plan.estimands[quantity]);
      own.quantities.push_back(quantity);
      const auto first = totals_.find({0, quantity});
      condensed.push_back(first != totals_.end() && first->second.is_condensed ? 1 : 0);
    }
    fill_results({whole, own, {0, 1}, report, buckets_, condensed}, models);
  }

  for (Result& result : std::span(report.results).first(plan.results.size)) {
    const std::vector<const Result*>& slices = totals_.at({result.model, result.quantity}).results;
    if (slices.empty()) continue;
    result.unweighted = 0;
    for (const Result* slice : slices)
      result.unweighted +=
          (has_caveat(*slice, kCountsAsZero) && whole.data.weights ? 0 : slice->unweighted) /
          static_cast<double>(slices.size());
    append_note(result.note,
                cat("mean over ", std::ssize(slices) < slices_ ? cat(slices.size(), " of ") : "",
                    counted(slices_, "slice"), " by ", column_));
  }
}

}  // namespace bulkmetrics::host
