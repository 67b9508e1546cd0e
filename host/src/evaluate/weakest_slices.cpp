#include "evaluate/weakest_slices.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "evaluate/slice_test.hpp"
#include "prepare/slicing.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

constexpr i64 kListed = 20;

std::vector<double> fingerprint_of(const SlicingJob& job, const Report& report, i64 slice) {
  std::vector<double> numbers;
  for (i64 label = 0; label < job.sample_sizes.classes(); ++label)
    numbers.push_back(job.sample_sizes.of_class(slice, label).rows);
  const i64 width = job.plan.results.size;
  for (const Result& result :
       std::span(report.results).subspan((job.first_slice + slice) * width, width))
    numbers.push_back(std::isnan(result.value) ? 0 : result.value);
  return numbers;
}

bool is_close(double a, double b) { return std::abs(a - b) <= 1e-10 * std::abs(a); }

std::string describe(const Report& report, const WeakSlice& weak) {
  const Result& result = report.results[weak.result];
  const Quantity& quantity = report.quantities[result.quantity];
  return cat(name_of(report.slices[result.slice].key), " is clearly worse: ", quantity.metric,
             quantity.class_ ? " of " + quote(*quantity.class_) : "", " is ", rounded(result.value),
             " against ", rounded(weak.rest), " elsewhere");
}

}  // namespace

bool is_tested_in_slices(const SlicingJob& job, i64 estimand) {
  const Metric& metric = *job.plan.estimands[estimand].metric;
  // With rare events, such a metric mostly tells which slices have the fewest of them.
  const bool follows_base_rate = job.data.rare_share && metric.is(kPrevalence);
  return job.plan.leads_its_metric(estimand) && !metric.is(kNoDirection) &&
         !metric.is(kNoInterval) && !metric.is(kCount) && !metric.is_for_gate && !follows_base_rate;
}

void WeakestSlices::consider(const SlicingJob& job, const Report& report,
                             std::span<const ResultDetail> whole) {
  if (job.design.slicing.size < 2) return;
  models_.resize(job.data.models.size());
  for (std::size_t model = 0; model < models_.size(); ++model) consider(job, report, whole, model);
}

void WeakestSlices::consider(const SlicingJob& job, const Report& report,
                             std::span<const ResultDetail> whole, std::size_t model) {
  const i64 width = job.plan.results.size;
  const i64 slices = job.design.slicing.size;
  // Each slice is listed once, for the metric in which it does worst.
  std::vector<Candidate> worst(slices, {{}, {false, -kInfinity}, job.design.slicing.number});
  for (i64 estimand = 0; estimand < std::ssize(job.plan.estimands); ++estimand) {
    const i64 slot = job.plan.results.of[model][estimand];
    if (slot < 0 || !is_tested_in_slices(job, estimand)) continue;
    const SliceSpreads spreads(job, report, whole, slot);
    const SliceTest test(spreads);
    for (i64 slice = 0; slice < slices; ++slice) {
      const SliceTest::Outcome outcome = test(slice);
      models_[model].tests += outcome.is_test ? 1 : 0;
      if (outcome.is_test && outcome.is_worse)
        models_[model].worse.emplace_back(spreads.place(slice), outcome.z);
      const std::pair evidence(outcome.is_test && outcome.z > 0, outcome.z);
      if (!outcome.is_worse || std::isnan(outcome.z) || evidence <= worst[slice].evidence) continue;
      worst[slice].slice = {spreads.place(slice), outcome.rest, outcome.is_test ? outcome.z : kNaN};
      worst[slice].evidence = evidence;
    }
  }
  std::erase_if(worst, [](const Candidate& each) { return each.evidence.second == -kInfinity; });
  const auto stronger = [](const Candidate& a, const Candidate& b) {
    return std::pair(b.evidence, a.slice.result) < std::pair(a.evidence, b.slice.result);
  };
  const auto last = worst.begin() + std::min(kListed, std::ssize(worst));
  std::partial_sort(worst.begin(), last, worst.end(), stronger);

  std::vector<Candidate>& listed = models_[model].candidates;
  for (Candidate& own : std::span(worst.begin(), last)) {
    own.fingerprint = fingerprint_of(job, report, own.slice.result / width - job.first_slice);
    const auto has_same_rows = [&](const Candidate& other) {
      return other.slicing != own.slicing &&
             std::ranges::equal(other.fingerprint, own.fingerprint, is_close);
    };
    if (std::ranges::none_of(listed, has_same_rows)) listed.push_back(std::move(own));
  }
  std::ranges::sort(listed, stronger);
  listed.resize(std::min(kListed, std::ssize(listed)));
}

i64 WeakestSlices::tests() const {
  i64 all = 0;
  for (const OfModel& model : models_) all += model.tests;
  return all;
}

void WeakestSlices::conclude(const Bootstrap& settings, double family, Report& report) const {
  const double confidence = settings.confidence;
  for (i32 model = 0; model < std::ssize(models_); ++model) {
    const OfModel& own = models_[model];
    const auto adjusted = [&](double z) { return std::min(normal_cdf(-z) * family, 1.0); };
    for (const auto& [result, z] : own.worse)
      report.results[result].is_clearly_worse = adjusted(z) < 1 - confidence;

    for (const Candidate& candidate : own.candidates) {
      WeakSlice& weak = report.weakest_slices.emplace_back(candidate.slice);
      weak.p_value = normal_cdf(-weak.z);
      weak.p_adjusted = adjusted(weak.z);
      if (weak.p_adjusted < 1 - confidence) {
        report.findings.push_back(
            {"weak_slice", describe(report, weak), model, report.results[weak.result].slice});
      }
    }
    const bool names_a_slice = std::ranges::any_of(report.findings, [&](const Finding& each) {
      return each.model == model && each.slice && !report.slices[*each.slice].key.empty() &&
             (each.code == "weak_slice" || each.code == "miscalibrated");
    });
    // Without resamples, only shares of rows were tested.
    if (own.tests > 0 && settings.resamples > 0 && !names_a_slice)
      report.findings.push_back({"no_weak_slice", "no slice is clearly worse", model});
  }
}

}  // namespace bulkmetrics::host
