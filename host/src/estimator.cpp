#include "estimator.hpp"

#include <algorithm>
#include <map>

#include "delong.hpp"
#include "families/family.hpp"
#include "statistics.hpp"
#include "text.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

std::unique_ptr<Family> make_family(const Plan& plan, FamilyKind kind, const Context& context,
                                    std::vector<Warning>& warnings) {
  switch (kind) {
    case FamilyKind::Ranking:
      return make_ranking(context, Layout::PerColumn);
    case FamilyKind::PooledRanking:
      return make_ranking(context, Layout::Pooled);
    case FamilyKind::PairRanking:
      return make_ranking(context, Layout::Pairs);
    case FamilyKind::Own:
      return plan.own.make_family(context);
    case FamilyKind::GroupAuc:
      return make_group_auc(context);
    case FamilyKind::TopK:
    case FamilyKind::SubsetAccuracy:
      return make_row_credit(context);
    case FamilyKind::Confusion:
      return make_confusion(context);
    case FamilyKind::Probability:
      return make_probability(context, warnings);
    case FamilyKind::Calibration:
      return make_calibration(context);
    default:
      return make_regression(context);
  }
}

std::string note_of(const Target& target, const Value& value) {
  if (std::isnan(value.number)) return value.reason != nullptr ? value.reason : kNoWeight;
  if (value.defined_parts == value.parts) return {};
  const std::string share = cat("mean over ", value.defined_parts, " of ", value.parts);
  if (target.family == FamilyKind::GroupAuc) {
    return cat(share, " groups; the other ", value.parts - value.defined_parts, " lack a class");
  }
  return share + (target.family == FamilyKind::PairRanking ? " pairs of classes" : " classes");
}

void set_limits(Estimate& estimate, Interval method, Limits limits) {
  if (std::isnan(limits.low)) return;
  estimate.interval = method;
  estimate.low = limits.low;
  estimate.high = limits.high;
}

/// One model's formulas for a batch of slices. Those that are not needed are empty.
struct Formulas {
  Formula observed;
  Formula bootstrap;
  Formula jackknife;
};

/// One number in each resample and with each group of units left out.
struct Replicates {
  std::vector<double> bootstrap;
  std::vector<double> jackknife;

  Replicates operator-(const Replicates& other) const {
    Replicates difference = *this;
    std::transform(bootstrap.begin(), bootstrap.end(), other.bootstrap.begin(),
                   difference.bootstrap.begin(), difference_of);
    std::transform(jackknife.begin(), jackknife.end(), other.jackknife.begin(),
                   difference.jackknife.begin(), difference_of);
    return difference;
  }
};

/// Runs one family for all models, which share their resamples.
class FamilyRun {
 public:
  FamilyRun(const SlicingJob& job, FamilyKind kind, std::vector<i32> targets, Report& report)
      : job_(job),
        kind_(kind),
        targets_(std::move(targets)),
        report_(report),
        settings_(job.design.bootstrap) {
    for (const i32 target : targets_) {
      const Metric* metric = job.plan.targets[target].metric;
      if (metrics_.empty() || metrics_.back() != metric) metrics_.push_back(metric);
    }
  }

  /// `advance` is told the share of the slices that is done.
  void estimate(const std::function<void(double)>& advance) {
    if (std::any_of(metrics_.begin(), metrics_.end(),
                    [&](const Metric* metric) { return is_delong(*metric); })) {
      delong_ = delong_errors(job_.data, job_.design.slicing, job_.census);
    }
    const bool resample = settings_.resamples > 0 &&
                          (settings_.keep_resamples || delong_.empty() || metrics_.size() > 1);
    const auto families = make_families(job_.design);
    for_each_batch(families, std::max<i64>(settings_.resamples, 1), [&](Range slices) {
      bool jackknife = false;
      for (i64 slice = slices.begin; resample && slice < slices.end; ++slice) {
        for (const Metric* metric : metrics_)
          jackknife = jackknife || takes_jackknife(*metric, slice);
      }
      std::vector<Formulas> formulas(families.size());
      for (std::size_t model = 0; model < families.size(); ++model) {
        if (!families[model]) continue;
        formulas[model].observed = families[model]->tally(slices, {});
        if (!resample) continue;
        formulas[model].bootstrap = families[model]->tally(slices, job_.design.resampling(slices));
        if (jackknife)
          formulas[model].jackknife = families[model]->tally(slices, job_.design.jackknife());
      }
      for_each_record(slices,
                      [&](i64 slice, i32 target) { fill(formulas, slices.begin, slice, target); });
      advance(static_cast<double>(slices.end) / static_cast<double>(job_.design.slicing.size));
    });
  }

  void estimate_unweighted(Design& design) {
    const auto families = make_families(design);
    for_each_batch(families, 1, [&](Range slices) {
      for (std::size_t model = 0; model < families.size(); ++model) {
        if (!families[model]) continue;
        const Formula formula = families[model]->tally(slices, {});
        for_each_record(slices, [&](i64 slice, i32 target) {
          if (job_.plan.targets[target].metric->is(kNoInterval)) return;
          if (Result* result = record(report_.results, job_.plan.results, model, slice, target)) {
            result->unweighted = formula(job_.plan.targets[target], slice - slices.begin, 0).number;
          }
        });
      }
    });
  }

 private:
  using Families = std::vector<std::unique_ptr<Family>>;

  Families make_families(Design& design) const {
    Families families(job_.data.models.size());
    for (std::size_t model = 0; model < families.size(); ++model) {
      if (!job_.plan.uses(static_cast<i64>(model), kind_)) continue;
      families[model] = make_family(job_.plan, kind_, {design, job_.data.models[model], metrics_},
                                    report_.warnings);
    }
    return families;
  }

  template <class Use>
  void for_each_batch(const Families& families, i64 lanes, const Use& use) const {
    i64 cells = 0;
    for (const auto& family : families) cells += family ? family->cells_per_slice() * lanes : 0;
    const i64 step = std::max<i64>(job_.data.backend().batch_cells() / cells, 1);
    const i64 slices = job_.design.slicing.size;
    for (i64 first = 0; first < slices; first += step)
      use(Range{first, std::min(first + step, slices)});
  }

  template <class Use>
  void for_each_record(Range slices, const Use& use) const {
    constexpr i64 kValuesPerTask = 1 << 14;
    const i64 width = std::ssize(targets_);
    const i64 grain = kernels::divide_up(kValuesPerTask, settings_.resamples + 1);
    job_.workers.run_ranges(slices.size() * width, grain, [&](Range range, int /*worker*/) {
      for (i64 task = range.begin; task < range.end; ++task)
        use(slices.begin + task / width, targets_[task % width]);
    });
  }

  template <class Record>
  Record* record(std::vector<Record>& records, const Slots& slots, std::size_t model, i64 slice,
                 i32 target) const {
    const i64 slot = slots.of[model][target];
    if (slot < 0) return nullptr;
    Record& found = records[(job_.first_slice + slice) * slots.size + slot];
    found.model =
        job_.plan.targets[target].metric->is(kOfLabels) ? kNoModel : static_cast<i32>(model);
    found.slice = static_cast<i32>(job_.first_slice + slice);
    found.quantity = target;
    return &found;
  }

  bool is_delong(const Metric& metric) const {
    return settings_.interval == Interval::DeLong && metric.kind == MetricKind::RocAuc;
  }

  /// `evidence` is the effective number of units.
  bool takes_bca(double evidence) const {
    if (settings_.interval == Interval::Percentile) return false;
    return settings_.interval == Interval::Bca || evidence < kSmallData;
  }

  /// Outliers, and the number of groups, make data small in ways that the census cannot see.
  bool takes_jackknife(const Metric& metric, i64 slice) const {
    return !metric.is(kPercentile) &&
           takes_bca(metric.is(kUnbounded) || kind_ == FamilyKind::GroupAuc
                         ? 0
                         : job_.census.evidence(slice));
  }

  bool takes_wilson(const Target& target, const Value& value) const {
    if (!target.metric->is(kProportion) || std::isnan(value.trials)) return false;
    if (settings_.interval == Interval::Percentile || settings_.interval == Interval::Bca)
      return false;
    return settings_.interval == Interval::Wilson ||
           (settings_.resamples > 0 && !job_.data.weights && !job_.data.clusters);
  }

  Replicates replicate(const Formulas& formulas, const Target& target, i64 slice,
                       bool jackknife) const {
    const auto values = [&](const Formula& formula, i64 lanes) {
      std::vector<double> numbers(formula ? lanes : 0);
      for (i64 lane = 0; lane < std::ssize(numbers); ++lane)
        numbers[lane] = formula(target, slice, lane).number;
      return numbers;
    };
    return {values(formulas.bootstrap, settings_.resamples),
            values(formulas.jackknife, jackknife ? kernels::kJackknifeGroups : 0)};
  }

  void set_bootstrap(Estimate& estimate, Replicates replicates, bool bca) const {
    if (replicates.bootstrap.empty() || std::isnan(estimate.value)) return;
    Resampled values(std::move(replicates.bootstrap));
    estimate.valid_resamples = values.size();
    estimate.std_error = values.std_error();
    if (estimate.interval) return;
    const double acceleration = acceleration_of(std::move(replicates.jackknife));
    const bool outliers = job_.plan.targets[estimate.quantity].metric->is(kUnbounded) &&
                          std::abs(acceleration) > kOutlierAcceleration;
    if (outliers) append_note(estimate.note, kOutlierNote);
    if (bca || outliers) {
      if (const auto limits = values.bca(settings_.confidence, estimate.value, acceleration)) {
        return set_limits(estimate, Interval::Bca, *limits);
      }
    }
    set_limits(estimate, Interval::Percentile, values.percentile(settings_.confidence));
    if (!estimate.interval) append_note(estimate.note, "too few valid resamples for an interval");
  }

  void set_delong(Estimate& estimate, double std_error, double least) const {
    if (std::isnan(estimate.value)) return;
    if (std::isnan(std_error))
      return append_note(estimate.note, "DeLong's variance needs two rows of each class");
    estimate.std_error = std_error;
    const Limits limits = normal_limits(estimate.value, std_error, settings_.confidence);
    set_limits(estimate, Interval::DeLong,
               {std::max(limits.low, least), std::min(limits.high, 1.0)});
  }

  /// One target in one slice, for every model.
  void fill(const std::vector<Formulas>& formulas, i64 first, i64 slice, i32 index) const {
    const Target& target = job_.plan.targets[index];
    const bool delong = is_delong(*target.metric);
    const Result* baseline = nullptr;
    i64 baseline_parts = 0;
    Replicates baseline_replicates;
    for (std::size_t model = 0; model < formulas.size(); ++model) {
      Result* result = record(report_.results, job_.plan.results, model, slice, index);
      if (result == nullptr) continue;
      const Value value = formulas[model].observed(target, slice - first, 0);
      result->value = value.number;
      result->note = note_of(target, value);
      if (target.metric->is(kNoInterval)) continue;
      const bool jackknife = formulas[model].jackknife && takes_jackknife(*target.metric, slice);
      const Replicates replicates = replicate(formulas[model], target, slice - first, jackknife);
      double evidence = formulas[model].bootstrap ? job_.census.evidence(slice) : kInfinity;
      if (kind_ == FamilyKind::GroupAuc && formulas[model].bootstrap) {
        evidence = std::min(evidence, static_cast<double>(value.defined_parts));
        if (value.defined_parts > 0 && value.defined_parts < kReliableGroups)
          append_note(result->note, kFewGroupsNote);
      }
      const bool bca = takes_bca(evidence) && !target.metric->is(kPercentile);
      if (settings_.keep_resamples) result->resamples = replicates.bootstrap;
      if (delong) {
        set_delong(*result, delong_[model].own[slice], 0);
      } else {
        if (takes_wilson(target, value)) {
          set_limits(*result, Interval::Wilson,
                     wilson(value.number, value.trials, settings_.confidence));
        }
        set_bootstrap(*result, replicates, bca);
      }
      if (result->interval && target.metric->is(kBiased)) {
        append_note(result->note, "biased upward by noise, and so is its interval");
      }

      if (model == 0 && formulas.size() > 1) {
        baseline = result;
        baseline_parts = value.defined_parts;
        baseline_replicates = replicates;
      }
      Comparison* comparison =
          record(report_.comparisons, job_.plan.comparisons, model, slice, index);
      if (comparison == nullptr || baseline == nullptr) continue;
      comparison->value = difference_of(result->value, baseline->value);
      if (value.defined_parts != baseline_parts)
        comparison->note = "the two means are over different classes";
      if (std::isnan(comparison->value))
        comparison->note = (std::isnan(result->value) ? result : baseline)->note;
      if (delong) {
        set_delong(*comparison, delong_[model].paired[slice], -1);
      } else {
        set_bootstrap(*comparison, replicates - baseline_replicates, bca);
      }
      comparison->p_value = p_value_of(comparison->value, comparison->std_error);
      if (!std::isnan(comparison->p_value) &&
          std::min(evidence, job_.census.evidence(slice)) < kReliableTest) {
        append_note(comparison->note, kShakyTestNote);
      }
      if (comparison->std_error == 0 && comparison->value != 0) {
        append_note(comparison->note, "the difference has no spread, so it has no p-value");
      }
    }
  }

  const SlicingJob& job_;
  FamilyKind kind_;
  std::vector<i32> targets_;
  Report& report_;
  const Bootstrap& settings_;
  std::vector<const Metric*> metrics_;
  std::vector<DeLongErrors> delong_;
};

}  // namespace

void estimate(const SlicingJob& job, Report& report) {
  std::map<FamilyKind, std::vector<i32>> families;
  for (i32 target = 0; target < std::ssize(job.plan.targets); ++target) {
    families[job.plan.targets[target].family].push_back(target);
  }
  Design unweighted(job.data, job.design.slicing, {.resamples = 0}, false);
  double done = 0;
  for (auto& [kind, targets] : families) {
    FamilyRun run(job, kind, std::move(targets), report);
    run.estimate(
        [&](double share) { job.advance((done + share) / static_cast<double>(families.size())); });
    if (job.data.weights) run.estimate_unweighted(unweighted);
    ++done;
  }
}

}  // namespace bulkmetrics::host
