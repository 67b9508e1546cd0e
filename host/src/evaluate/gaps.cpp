#include "evaluate/gaps.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "kernels/metrics/confusion.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

/// Resamples of fewer rows than this say nothing of their spread.
constexpr i64 kMinRowsToResample = 5;

/// A slice with this many rows of one value is taken to have no other.
constexpr i64 kMinRowsToBeConstant = 200;

bool is_bounded(const Result& result, i64 rows) {
  if (!result.interval || result.interval == Interval::Wilson) return result.interval.has_value();
  return rows >= (result.high > result.low ? kMinRowsToResample : kMinRowsToBeConstant);
}

/// A slice's value, and how far its interval reaches on each side.
struct Reach {
  i32 slice;
  double value;
  double down = kInfinity;
  double up = kInfinity;
  /// Few rows of a skewed value often understate their spread. So a claim that slices differ also
  /// allows for this reach, which the spread of all rows gives a slice of its size.
  double pooled = 0;
};

/// The lower limit of a ratio of two independent values, by Donner and Zou's method.
double least_ratio(double top, double top_down, double bottom, double bottom_up) {
  const double tops = top * top - top_down * top_down;
  if (!(tops > 0) || bottom_up == kInfinity) return 0;
  const double product = top * bottom;
  const double bottoms = bottom * bottom - bottom_up * bottom_up;
  return tops / (product + std::sqrt(std::max(product * product - tops * bottoms, 0.0)));
}

/// A claim that slices differ must hold for all pairs together, so their reaches are stretched for
/// it. A bound on the gap needs to hold only for the pair that is truly furthest apart.
void set_limits(const std::vector<Reach>& slices, double stretch, Gap& gap) {
  gap.low = gap.high = 0;
  double ratio_low = 1;
  double ratio_high = 1;
  for (const Reach& a : slices) {
    for (const Reach& b : slices) {
      if (&a == &b) continue;
      const double down = stretch * std::max(a.down, a.pooled);
      const double up = stretch * std::max(b.up, b.pooled);
      gap.low = std::max(gap.low, a.value - b.value - std::hypot(down, up));
      gap.high = std::max(gap.high, a.value - b.value + std::hypot(a.up, b.down));
      ratio_low = std::min(ratio_low, least_ratio(b.value, b.down, a.value, a.up));
      ratio_high = std::min(ratio_high, 1 / least_ratio(a.value, down, b.value, up));
    }
  }
  if (std::isnan(gap.ratio)) return;
  gap.ratio_low = ratio_low;
  gap.ratio_high = ratio_high;
}

/// The gaps of one slicing.
class Gaps {
 public:
  Gaps(const Plan& plan, const Options& options, const Report& report, Range slices)
      : plan_(plan), options_(options), report_(report), slices_(slices) {}

  Gap of(i32 model, i32 quantity, double confidence) {
    Gap gap{model, quantity};
    for (const auto& entry : report_.slices[slices_.begin].key) gap.by.push_back(entry.first);
    const std::vector<Reach> slices = reaches(gap);
    if (slices.size() < 2) {
      append_note(gap.note, "a gap needs two slices");
      return gap;
    }
    const auto [lowest, highest] = std::ranges::minmax(slices, {}, &Reach::value);
    gap.lowest = lowest.slice;
    gap.highest = highest.slice;
    gap.value = highest.value - lowest.value;
    if (lowest.value >= 0) gap.ratio = lowest.value / highest.value;
    if (!report_.results[plan_.results.of[model][quantity]].interval) return gap;

    double& critical = critical_[{confidence, std::ssize(slices)}];
    if (critical == 0) critical = critical_z_of_pairs(confidence, std::ssize(slices));
    set_limits(slices, critical / critical_z(options_.bootstrap.confidence), gap);
    const kernels::ValueRange range = plan_.estimands[quantity].metric->info->range;
    gap.high = std::min(gap.high, range.max - range.min);
    return gap;
  }

 private:
  std::vector<Reach> reaches(Gap& gap) const {
    std::vector<Reach> found;
    i64 small = 0;
    i64 undefined = 0;
    i64 unbounded = 0;
    const Result& whole = report_.results[plan_.results.of[gap.model][gap.quantity]];
    const bool pools =
        plan_.estimands[gap.quantity].metric->is(kUnbounded) && whole.high > whole.low;
    for (i64 slice = slices_.begin; slice < slices_.end; ++slice) {
      const Result& result =
          report_.results[slice * plan_.results.size + plan_.results.of[gap.model][gap.quantity]];
      const i64 rows = report_.slices[slice].rows;
      if (rows < options_.min_rows.value_or(0)) {
        ++small;
      } else if (std::isnan(result.value)) {
        ++undefined;
      } else if (is_bounded(result, rows)) {
        found.push_back({result.slice, result.value, std::max(result.value - result.low, 0.0),
                         std::max(result.high - result.value, 0.0)});
        const double share =
            static_cast<double>(rows) / static_cast<double>(report_.slices[0].rows);
        if (pools) found.back().pooled = (whole.high - whole.low) / 2 / std::sqrt(share);
      } else {
        found.push_back({result.slice, result.value});
        unbounded += has_intervals(options_.bootstrap) ? 1 : 0;
      }
    }
    const auto note = [&](i64 count, const char* before, const char* after) {
      if (count > 0) append_note(gap.note, cat(before, counted(count, "slice"), after));
    };
    note(small, "leaves out ", " with too few rows");
    note(undefined, "leaves out ", " where it is undefined");
    note(unbounded, "nothing bounds the value in ", "");
    return found;
  }

  const Plan& plan_;
  const Options& options_;
  const Report& report_;
  Range slices_;
  std::map<std::pair<double, i64>, double> critical_;
};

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

void add_gaps(const PreparedData& data, const Plan& plan, const Options& options, Report& report) {
  const double confidence = options.bootstrap.confidence;
  const auto quantities = static_cast<i32>(plan.estimands.size());
  const i32 recall = quantity_of<kernels::Recall>(plan);
  const i32 fpr = quantity_of<kernels::FalsePositiveRate>(plan);
  const bool has_odds = data.task == Task::Binary && std::max(recall, fpr) < quantities;
  if (has_odds) report.quantities.push_back({"equalized_odds"});
  for (Range slices; const Slicing& slicing : data.slicings) {
    slices = {slices.end, slices.end + slicing.size};
    if (slicing.is_whole() || slicing.is_folds) continue;
    Gaps gaps(plan, options, report, slices);
    for (i32 model = 0; model < std::ssize(data.models); ++model) {
      const std::vector<i64>& slots = plan.results.of[model];
      for (i32 quantity = 0; quantity < quantities; ++quantity) {
        if (slots[quantity] >= 0 && !plan.estimands[quantity].metric->is(kCount))
          report.gaps.push_back(gaps.of(model, quantity, confidence));
      }
      if (!has_odds || slots[recall] < 0) continue;
      const double of_each = std::sqrt(confidence);  // The two rates rest on different rows.
      report.gaps
          .emplace_back(
              equalized_odds(gaps.of(model, recall, of_each), gaps.of(model, fpr, of_each)))
          .quantity = quantities;
    }
  }
}

}  // namespace bulkmetrics::host
