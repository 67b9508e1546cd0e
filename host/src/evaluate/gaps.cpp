#include "evaluate/gaps.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "evaluate/intervals.hpp"
#include "evaluate/weakest_slices.hpp"
#include "kernels/metrics/confusion.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

/// Resamples of fewer rows than this say nothing of their spread.
constexpr i64 kMinRowsToResample = 5;

/// A slice with this many rows of one value is taken to have no other.
constexpr i64 kMinRowsToBeConstant = 200;

/// The limits of the resamples alone need some rows, where the other methods allow for few.
bool is_bounded(const Result& result, i64 rows) {
  if (result.interval != Interval::Percentile && result.interval != Interval::Bca)
    return result.interval.has_value();
  return rows >= (is_point(result) ? kMinRowsToBeConstant : kMinRowsToResample);
}

/// A slice's value, and how far its interval reaches on each side.
struct Reach {
  i64 slice;
  double value;
  double down = kInfinity;
  double up = kInfinity;
  /// Few rows of a skewed value often understate their spread. So a claim that slices differ also
  /// allows for this reach, which the spread of all rows gives a slice of its size.
  double pooled = 0;
  double freedom = kInfinity;
  double stretch = 1;  // It makes the reaches hold for all pairs together.
};

/// How far the difference of two values reaches, if they reach so far each.
double joint_reach(double a, double b, double correlation) {
  if (std::max(a, b) == kInfinity) return kInfinity;
  return correlation == 0 ? std::hypot(a, b)
                          : std::sqrt(std::max(a * a + b * b - 2 * correlation * a * b, 0.0));
}

/// The lower limit of a ratio of two values, by Donner and Zou's method.
double least_ratio(double top, double top_down, double bottom, double bottom_up,
                   double correlation) {
  const double tops = top * top - top_down * top_down;
  if (!(tops > 0) || bottom_up == kInfinity) return 0;
  const double product = top * bottom - correlation * top_down * bottom_up;
  const double bottoms = bottom * bottom - bottom_up * bottom_up;
  return std::max(tops / (product + std::sqrt(std::max(product * product - tops * bottoms, 0.0))),
                  0.0);
}

/// A claim that slices differ must hold for all pairs together, so their reaches are stretched for
/// it. A bound on the gap needs to hold only for the pair that is truly furthest apart. Returns the
/// normal deviate of the pair that differs most clearly.
double set_gap_limits(const std::vector<Reach>& slices, const SliceSpreads& spreads,
                      double confidence, Gap& gap) {
  gap.low = gap.high = 0;
  double ratio_low = 1;
  double ratio_high = 1;
  double most_reaches = 0;
  double freedom = kInfinity;
  for (const Reach& a : slices) {
    for (const Reach& b : slices) {
      if (&a == &b) continue;
      const double correlation = spreads.correlation(a.slice, b.slice);
      const double apart = a.value - b.value;
      gap.high = std::max(gap.high, apart + joint_reach(a.up, b.down, correlation));
      ratio_low = std::min(ratio_low, least_ratio(b.value, b.down, a.value, a.up, correlation));
      if (!(apart > 0)) continue;
      const double down = std::max(a.down, a.pooled);
      const double up = std::max(b.up, b.pooled);
      gap.low =
          std::max(gap.low, apart - joint_reach(a.stretch * down, b.stretch * up, correlation));
      ratio_high = std::min(ratio_high, 1 / least_ratio(a.value, a.stretch * down, b.value,
                                                        b.stretch * up, correlation));
      if (const double reaches = apart / joint_reach(down, up, correlation);
          reaches > most_reaches) {
        most_reaches = reaches;
        freedom = down > up ? a.freedom : b.freedom;
      }
    }
  }
  if (!std::isnan(gap.ratio)) {
    gap.ratio_low = ratio_low;
    gap.ratio_high = ratio_high;
  }
  return normal_deviate_of(most_reaches * critical_t(confidence, freedom), freedom);
}

struct Reaches {
  std::vector<Reach> slices;
  i64 undefined = 0;
};

Reaches reaches_of(const SliceSpreads& spreads, const Report& report, const Options& options,
                   std::string& note) {
  Reaches found;
  i64 small = 0;
  i64 unbounded = 0;
  const bool pools = spreads.metric().is(kUnbounded) && spreads.whole().result.std_error > 0;
  for (i64 slice = 0; slice < spreads.size(); ++slice) {
    const Result& result = spreads[slice].result;
    const i64 rows = report.slices[result.slice].rows;
    if (rows < options.min_rows.value_or(0)) {
      ++small;
    } else if (std::isnan(result.value)) {
      ++found.undefined;
    } else if (is_bounded(result, rows)) {
      found.slices.push_back({slice, result.value, std::max(result.value - result.low, 0.0),
                              std::max(result.high - result.value, 0.0),
                              pools ? critical_z(options.bootstrap.confidence) *
                                          std::sqrt(spreads.pooled_variance(slice))
                                    : 0,
                              spreads.freedom(slice)});
    } else {
      found.slices.push_back({slice, result.value});
      unbounded += has_intervals(options.bootstrap) ? 1 : 0;
    }
  }
  const auto say = [&](i64 count, const char* before, const char* after) {
    if (count > 0) append_note(note, cat(before, counted(count, "slice"), after));
  };
  say(small, "leaves out ", " with too few rows");
  say(found.undefined, "leaves out ", " where it is undefined");
  say(unbounded, "nothing bounds the value in ", "");
  return found;
}

/// The larger of the gaps in the true and the false positive rate.
Gap equalized_odds(const Gap& recall, const Gap& fpr) {
  Gap both = std::isnan(recall.value) || recall.value >= fpr.value ? recall : fpr;
  if (std::isnan(both.value)) return both;
  both.low = std::max(recall.low, fpr.low);
  both.high = std::max(recall.high, fpr.high);
  // Rates that are 0 in every slice have no ratio, and are equal.
  both.ratio = std::fmin(recall.ratio, fpr.ratio);
  both.ratio_low = std::fmin(recall.ratio_low, fpr.ratio_low);
  both.ratio_high = std::fmin(recall.ratio_high, fpr.ratio_high);
  both.note = recall.note;
  if (fpr.note != recall.note) append_note(both.note, fpr.note);
  return both;
}

template <class Descriptor>
i32 quantity_of(const Plan& plan) {
  const auto is_it = [](const Estimand& each) { return each.metric->is<Descriptor>(); };
  return static_cast<i32>(std::ranges::find_if(plan.estimands, is_it) - plan.estimands.begin());
}

}  // namespace

void Gaps::consider(const SlicingJob& job, Report& report, std::span<const ResultDetail> whole) {
  const Plan& plan = job.plan;
  const double confidence = options_.bootstrap.confidence;
  const auto quantities = static_cast<i32>(plan.estimands.size());
  const i32 recall = quantity_of<kernels::Recall>(plan);
  const i32 fpr = quantity_of<kernels::FalsePositiveRate>(plan);
  const bool has_odds = has_positive_class(job.data.task) && std::max(recall, fpr) < quantities;
  if (has_odds && std::ssize(report.quantities) == quantities)
    report.quantities.push_back({"equalized_odds"});
  const bool is_for_gate = options_.for_gates.gaps || report.slices[job.first_slice].is_for_gate;
  for (const std::vector<i64>& slots : plan.results.of) {
    const auto gap_of = [&](i32 quantity, double level) {
      MeasuredGap own = measure({job, report, whole, slots[quantity]}, report, level);
      own.gap.is_for_gate = is_for_gate || plan.estimands[quantity].metric->is_for_gate;
      own.is_listed = !own.gap.is_for_gate && plan.leads_its_metric(quantity);
      return own;
    };
    for (i32 quantity = 0; quantity < quantities; ++quantity) {
      if (slots[quantity] < 0 || plan.estimands[quantity].metric->is(kCount)) continue;
      const MeasuredGap& own = gaps_.emplace_back(gap_of(quantity, confidence));
      // Two slices have a gap just if one is worse than the other, which may be tested already.
      const bool is_counted = job.design.slicing.size == 2 && is_tested_in_slices(job, quantity);
      if (own.is_listed && !is_counted) tests_ += own.slices;
    }
    if (!has_odds || slots[recall] < 0) continue;
    const double of_each = std::sqrt(confidence);  // The two rates rest on different rows.
    const MeasuredGap first = gap_of(recall, of_each);
    const MeasuredGap second = gap_of(fpr, of_each);
    MeasuredGap& both = gaps_.emplace_back(first.deviate > second.deviate ? first : second);
    both.gap = equalized_odds(first.gap, second.gap);
    both.gap.quantity = quantities;
    both.gap.is_for_gate = first.gap.is_for_gate || second.gap.is_for_gate;
  }
}

Gaps::MeasuredGap Gaps::measure(const SliceSpreads& spreads, const Report& report,
                                double confidence) {
  const Result& whole = spreads.whole().result;
  MeasuredGap own{{whole.model, whole.quantity}};
  Gap& gap = own.gap;
  for (const auto& entry : report.slices[spreads[0].result.slice].key)
    gap.by.push_back(entry.first);
  auto [slices, undefined] = reaches_of(spreads, report, options_, gap.note);
  if (slices.size() < 2) {
    append_note(gap.note, "a gap needs two slices");
    return own;
  }
  const auto [lowest, highest] = std::ranges::minmax(slices, {}, &Reach::value);
  gap.lowest = spreads[lowest.slice].result.slice;
  gap.highest = spreads[highest.slice].result.slice;
  gap.value = highest.value - lowest.value;
  if (lowest.value >= 0) gap.ratio = lowest.value / highest.value;
  if (!whole.interval) {
    if (has_intervals(options_.bootstrap)) append_note(gap.note, "the metric has no limits here");
    return own;
  }

  own.slices = std::ssize(slices);
  const double usual = options_.bootstrap.confidence;
  const double of_pair = 1 - 2 * normal_cdf(-critical_of_pairs(confidence, own.slices));
  for (Reach& slice : slices)
    slice.stretch = critical_t(of_pair, slice.freedom) / critical_t(usual, slice.freedom);
  own.deviate = set_gap_limits(slices, spreads, usual, gap);
  if (undefined > 0) {  // Nothing bounds the value there either.
    gap.high = kInfinity;
    gap.ratio_low = std::min(gap.ratio_low, 0.0);
  }
  const kernels::ValueRange range = spreads.metric().info->range;
  gap.high = std::min(gap.high, range.max - range.min);
  return own;
}

double Gaps::critical_of_pairs(double confidence, i64 slices) {
  double& critical = critical_[{confidence, slices}];
  if (critical == 0) critical = critical_z_of_pairs(confidence, slices);
  return critical;
}

void Gaps::conclude(double family, Report& report) {
  // The gaps that the verdict leaves out are a family of their own. One for a gate stands alone.
  double unlisted = 0;
  for (const MeasuredGap& own : gaps_)
    unlisted += own.is_listed || own.gap.is_for_gate ? 0 : static_cast<double>(own.slices);
  for (MeasuredGap& own : gaps_) {
    const double share =
        std::min(static_cast<double>(own.slices) / (own.is_listed ? family : unlisted), 1.0);
    const double level = (1 - options_.bootstrap.confidence) * share;
    if (own.gap.low > 0 && !own.gap.is_for_gate &&
        own.deviate <= critical_of_pairs(1 - level, own.slices)) {
      own.gap.low = 0;
      own.gap.ratio_high = std::max(own.gap.ratio_high, 1.0);
    }
    report.gaps.push_back(std::move(own.gap));
  }
}

}  // namespace bulkmetrics::host
