#include "evaluate/results.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "kernels/metrics/ranking.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::ResampleSummary;
using kernels::WantedSummary;

/// `evidence` is the effective number of units.
bool takes_bca(const Bootstrap& settings, const Metric& metric, double evidence) {
  if (metric.is(kPercentile) || settings.interval == Interval::Percentile) return false;
  return settings.interval == Interval::Bca || evidence < kSmallData;
}

/// A few rows can skew an unbounded metric however many there are, and BCa then takes over.
bool checks_outliers(const Bootstrap& settings, const Metric& metric) {
  return metric.is(kUnbounded) && takes_bca(settings, metric, 0);
}

bool takes_wilson(const SlicingJob& job, const Metric& metric, const Value& value) {
  const Bootstrap& settings = job.design.bootstrap;
  if (!metric.is(kProportion) || std::isnan(value.trials)) return false;
  if (settings.interval == Interval::Percentile || settings.interval == Interval::Bca) return false;
  return settings.interval == Interval::Wilson ||
         (settings.resamples > 0 && !job.data.weights && !job.data.clusters);
}

std::string note_of(const Estimand& estimand, const Value& value) {
  if (std::isnan(value.number))
    return value.reason != nullptr ? value.reason : kernels::no_weight().reason;
  if (value.defined_parts == value.parts) return {};
  const std::string share = cat("mean over ", value.defined_parts, " of ", value.parts);
  if (estimand.family == FamilyKind::GroupAuc) {
    return cat(share, " groups; the other ", value.parts - value.defined_parts, " lack a class");
  }
  return share + (estimand.family == FamilyKind::PairRanking ? " pairs of classes" : " classes");
}

void set_limits(Estimate& estimate, Interval method, Limits limits) {
  if (std::isnan(limits.low)) return;
  estimate.interval = method;
  estimate.low = limits.low;
  estimate.high = limits.high;
}

/// Where the records of a batch lie in the report.
class Records {
 public:
  Records(const ResultBatch& batch, Report& report) : batch_(batch), report_(report) {}

  i64 size() const { return std::ssize(batch_.of_metric.estimands) * batch_.slices.size(); }
  const Estimand& estimand(i64 index) const {
    return batch_.of_metric.estimands[index / batch_.slices.size()];
  }
  i64 slice_in_batch(i64 index) const { return index % batch_.slices.size(); }
  i64 slice(i64 index) const { return batch_.slices.begin + slice_in_batch(index); }

  bool has_results(std::size_t model) const { return slot(batch_.job.plan.results, model, 0) >= 0; }
  bool has_comparisons(std::size_t model) const {
    return slot(batch_.job.plan.comparisons, model, 0) >= 0;
  }

  Result& result(std::size_t model, i64 index) const {
    return report_.results[place(batch_.job.plan.results, model, index)];
  }
  Comparison& comparison(std::size_t model, i64 index) const {
    return report_.comparisons[place(batch_.job.plan.comparisons, model, index)];
  }

  /// Says in the record what it is of.
  void label(Estimate& record, std::size_t model, i64 index) const {
    record.model = estimand(index).metric->is(kOfLabels) ? kNoModel : static_cast<i32>(model);
    record.slice = static_cast<i32>(batch_.job.first_slice + slice(index));
    record.quantity = quantity(index);
  }

  template <class Use>
  void for_each(const Use& use) const {
    constexpr i64 kRecordsPerTask = 1 << 12;
    batch_.job.workers.run_ranges(size(), kRecordsPerTask, [&](Range range, int /*worker*/) {
      for (i64 index = range.begin; index < range.end; ++index) use(index);
    });
  }

 private:
  i32 quantity(i64 index) const {
    return batch_.of_metric.quantities[index / batch_.slices.size()];
  }
  i64 slot(const Slots& slots, std::size_t model, i64 index) const {
    return slots.of[model][quantity(index)];
  }
  i64 place(const Slots& slots, std::size_t model, i64 index) const {
    return (batch_.job.first_slice + slice(index)) * slots.size + slot(slots, model, index);
  }

  const ResultBatch& batch_;
  Report& report_;
};

/// What one model's intervals and comparisons are made from, for each of its results.
struct Resamples {
  std::vector<i64> defined_parts;
  Array<double> bootstrap{};
  Array<double> jackknife{};
};

class ResultFiller {
 public:
  ResultFiller(const ResultBatch& batch, Report& report)
      : batch_(batch),
        job_(batch.job),
        settings_(job_.design.bootstrap),
        metric_(*batch.of_metric.estimands[0].metric),
        records_(batch, report) {}

  void fill(std::span<const ModelValues> models) const {
    Resamples baseline;
    for (std::size_t model = 0; model < models.size(); ++model) {
      if (!records_.has_results(model)) continue;
      Resamples own{fill_values(model, models[model])};
      if (metric_.is(kNoInterval)) continue;
      resample(models[model], own);
      fill_intervals(model, models[model], own);
      if (records_.has_comparisons(model)) compare(model, models[model], own, baseline);
      if (model == 0) baseline = std::move(own);
    }
  }

 private:
  /// With Wilson's intervals, which need nothing else. Gives each value's defined parts.
  std::vector<i64> fill_values(std::size_t model, const ModelValues& values) const {
    std::vector<i64> defined_parts(records_.size());
    records_.for_each([&](i64 index) {
      const Value value = values.observed(records_.estimand(index), records_.slice_in_batch(index));
      Result& result = records_.result(model, index);
      records_.label(result, model, index);
      result.value = value.number;
      result.note = note_of(records_.estimand(index), value);
      defined_parts[index] = value.defined_parts;
      if (takes_wilson(job_, metric_, value))
        set_limits(result, Interval::Wilson,
                   wilson(value.number, value.trials, settings_.confidence));
      if (metric_.is<kernels::GroupAuc>() && values.bootstrap && value.defined_parts > 0 &&
          value.defined_parts < kReliableGroups) {
        append_note(result.note, kFewGroupsNote);
      }
    });
    return defined_parts;
  }

  void resample(const ModelValues& values, Resamples& own) const {
    if (values.bootstrap) own.bootstrap = values.bootstrap(batch_.of_metric.estimands);
    if (values.jackknife && takes_jackknife(job_, metric_, batch_.slices))
      own.jackknife = values.jackknife(batch_.of_metric.estimands);
  }

  void fill_intervals(std::size_t model, const ModelValues& values, const Resamples& own) const {
    const auto result_at = [&](i64 index) -> Result& { return records_.result(model, index); };
    if (settings_.keep_resamples) {
      const std::vector<double> kept = own.bootstrap.to_host();
      records_.for_each([&](i64 index) {
        const auto first = kept.begin() + index * settings_.resamples;
        result_at(index).resamples.assign(first, first + std::ssize(kept) / records_.size());
      });
    }
    if (takes_delong(settings_, metric_)) {
      set_delong(result_at, values.delong->own, 0);
    } else {
      set_bootstrap(result_at, own);
    }
    if (!metric_.is(kBiased)) return;
    records_.for_each([&](i64 index) {
      if (result_at(index).interval)
        append_note(result_at(index).note, "biased upward by noise, and so is its interval");
    });
  }

  void compare(std::size_t model, const ModelValues& values, const Resamples& own,
               const Resamples& baseline) const {
    const auto comparison_at = [&](i64 index) -> Comparison& {
      return records_.comparison(model, index);
    };
    records_.for_each([&](i64 index) {
      const Result& result = records_.result(model, index);
      const Result& first = records_.result(0, index);
      Comparison& comparison = comparison_at(index);
      records_.label(comparison, model, index);
      comparison.value = kernels::difference_of(result.value, first.value);
      if (own.defined_parts[index] != baseline.defined_parts[index])
        comparison.note = "the two means are over different classes";
      if (std::isnan(comparison.value))
        comparison.note = (std::isnan(result.value) ? result : first).note;
    });
    if (takes_delong(settings_, metric_)) {
      set_delong(comparison_at, values.delong->paired, -1);
    } else {
      const auto minus = [&](const Array<double>& a, const Array<double>& b) {
        return a.data() != nullptr ? job_.data.backend().differences(a, b) : Array<double>();
      };
      set_bootstrap(comparison_at, {own.defined_parts, minus(own.bootstrap, baseline.bootstrap),
                                    minus(own.jackknife, baseline.jackknife)});
    }
    records_.for_each([&](i64 index) {
      Comparison& comparison = comparison_at(index);
      comparison.p_value = p_value_of(comparison.value, comparison.std_error);
      if (!std::isnan(comparison.p_value) && evidence(index, own) < kReliableTest)
        append_note(comparison.note, kShakyTestNote);
      if (comparison.std_error == 0 && comparison.value != 0)
        append_note(comparison.note, "the difference has no spread, so it has no p-value");
    });
  }

  /// The effective number of units that a result rests on.
  double evidence(i64 index, const Resamples& own) const {
    const double rows = job_.sample_sizes.evidence(records_.slice(index));
    if (!metric_.is<kernels::GroupAuc>()) return rows;
    return std::min(rows, static_cast<double>(own.defined_parts[index]));
  }

  template <class EstimateAt>
  void set_delong(const EstimateAt& estimate_at, const std::vector<double>& errors,
                  double least) const {
    records_.for_each([&](i64 index) {
      Estimate& estimate = estimate_at(index);
      const double std_error = errors[records_.slice(index)];
      if (std::isnan(estimate.value)) return;
      if (std::isnan(std_error))
        return append_note(estimate.note, "DeLong's variance needs two rows of each class");
      estimate.std_error = std_error;
      const Limits limits = normal_limits(estimate.value, std_error, settings_.confidence);
      set_limits(estimate, Interval::DeLong,
                 {std::max(limits.low, least), std::min(limits.high, 1.0)});
    });
  }

  template <class EstimateAt>
  void set_bootstrap(const EstimateAt& estimate_at, const Resamples& own) const {
    if (own.bootstrap.data() == nullptr) return;
    const double outlier_bound =
        checks_outliers(settings_, metric_) ? kOutlierAcceleration : kInfinity;
    std::vector<WantedSummary> wanted(records_.size());
    records_.for_each([&](i64 index) {
      const Estimate& estimate = estimate_at(index);
      const bool bca = takes_bca(settings_, metric_, evidence(index, own));
      wanted[index] = {estimate.value, bca ? -kInfinity : outlier_bound, !estimate.interval};
    });
    const std::vector<ResampleSummary> summaries =
        job_.data.backend().summarise({std::move(wanted), own.bootstrap.data(), settings_.resamples,
                                       own.jackknife.data(), settings_.confidence});
    records_.for_each([&](i64 index) {
      Estimate& estimate = estimate_at(index);
      const ResampleSummary& summary = summaries[index];
      if (std::isnan(estimate.value)) return;
      estimate.valid_resamples = summary.valid;
      estimate.std_error = summary.std_error;
      if (estimate.interval) return;
      if (std::abs(summary.acceleration) > outlier_bound) append_note(estimate.note, kOutlierNote);
      set_limits(estimate, summary.is_bca ? Interval::Bca : Interval::Percentile,
                 {summary.low, summary.high});
      if (!estimate.interval) append_note(estimate.note, "too few valid resamples for an interval");
    });
  }

  const ResultBatch& batch_;
  const SlicingJob& job_;
  const Bootstrap& settings_;
  const Metric& metric_;
  Records records_;
};

}  // namespace

bool takes_delong(const Bootstrap& settings, const Metric& metric) {
  return settings.interval == Interval::DeLong && metric.is<kernels::RocAuc>();
}

bool takes_jackknife(const SlicingJob& job, const Metric& metric, Range slices) {
  // A few outliers or groups can skew a metric however many rows there are.
  double evidence = metric.is(kUnbounded) || metric.is<kernels::GroupAuc>() ? 0 : kInfinity;
  for (i64 slice = slices.begin; slice < slices.end; ++slice)
    evidence = std::min(evidence, job.sample_sizes.evidence(slice));
  return takes_bca(job.design.bootstrap, metric, evidence);
}

void fill_results(const ResultBatch& batch, std::span<const ModelValues> models, Report& report) {
  ResultFiller(batch, report).fill(models);
}

void fill_unweighted(const ResultBatch& batch, std::size_t model, const ObservedValues& values,
                     Report& report) {
  const Records records(batch, report);
  if (!records.has_results(model) || records.estimand(0).metric->is(kNoInterval)) return;
  records.for_each([&](i64 index) {
    records.result(model, index).unweighted =
        values(records.estimand(index), records.slice_in_batch(index)).number;
  });
}

}  // namespace bulkmetrics::host
