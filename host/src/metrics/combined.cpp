#include "metrics/combined.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/common/philox.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

/// It keeps the runs' draws apart from those of the rows.
constexpr u64 kSeedOfRuns = 0xD1B54A32D192ED03ULL;

/// Runs evaluators of the same metrics side by side, and joins their values on the host.
class CombinedEvaluator : public MetricEvaluator {
 public:
  CombinedEvaluator(Evaluators evaluators, Backend& backend)
      : evaluators_(std::move(evaluators)), backend_(backend) {}

  i64 cells_per_slice() const override { return evaluators_[0]->cells_per_slice(); }
  i64 parts() const override { return std::ssize(evaluators_) * evaluators_[0]->parts(); }
  bool skips_classes() const override { return evaluators_[0]->skips_classes(); }
  i64 condensed_size(i64 slice) const override {
    return std::ssize(evaluators_) * evaluators_[0]->condensed_size(slice);
  }

  ObservedValues observe(Range slices) override {
    observed.clear();
    for (const auto& evaluator : evaluators_) observed.push_back(evaluator->observe(slices));
    return [this](const Estimand& estimand, i64 slice) { return value_of(estimand, slice); };
  }

  Flags can_condense(Range slices, std::span<const Estimand> estimands) override {
    Flags flags(estimands.size() * slices.size(), 1);
    for (const auto& evaluator : evaluators_) {
      std::ranges::transform(flags, evaluator->can_condense(slices, estimands), flags.begin(),
                             std::bit_and<u8>{});
    }
    return flags;
  }

  ResampledValues resample(Range slices, const Resampling& resampling) override {
    return combine(&MetricEvaluator::resample, slices, resampling);
  }
  ResampledValues resample_condensed(Range slices, const Resampling& resampling) override {
    return combine(&MetricEvaluator::resample_condensed, slices, resampling);
  }

 protected:
  /// One result, and the values that one evaluator gives it in each resample.
  struct Part {
    std::size_t number;
    const Estimand& estimand;
    i64 slice;
    bool is_jackknife;
    std::span<const double> values;
  };

  virtual Value value_of(const Estimand& estimand, i64 slice) const = 0;
  /// The resampling that one evaluator is asked for, if it has a part in this kind.
  virtual std::optional<Resampling> resampling_of(std::size_t number, Range slices,
                                                  const Resampling& resampling) = 0;
  virtual void add(const Part& part, std::span<double> sums) const = 0;

  std::vector<ObservedValues> observed;

 private:
  using Method = ResampledValues (MetricEvaluator::*)(Range, const Resampling&);

  ResampledValues combine(Method method, Range slices, const Resampling& resampling) {
    std::vector<ResampledValues> of_each;
    for (const auto& evaluator : evaluators_) {
      if (const auto own = resampling_of(of_each.size(), slices, resampling))
        of_each.push_back((*evaluator.*method)(slices, *own));
    }
    return [this, slices, resampling, of_each](std::span<const Estimand> estimands) {
      const i64 size = resampling.resamples;
      const i64 results = std::ssize(estimands) * slices.size();
      std::vector<double> sums(results * size);
      for (std::size_t number = 0; number < of_each.size(); ++number) {
        const std::vector<double> values = of_each[number](estimands).to_host();
        for (i64 result = 0; result < results; ++result) {
          add({number, estimands[result / slices.size()], result % slices.size(),
               resampling.kind == DrawKind::Jackknife,
               std::span(values).subspan(result * size, size)},
              std::span(sums).subspan(result * size, size));
        }
      }
      return Array<double>(backend_.memory(), sums);
    };
  }

  Evaluators evaluators_;
  Backend& backend_;
};

class MeanOverRuns final : public CombinedEvaluator {
 public:
  MeanOverRuns(Evaluators evaluators, SamplingDesign& design, const ModelData& model)
      : CombinedEvaluator(std::move(evaluators), design.data.backend()) {
    // Each run has one normal draw in each resample, which all of its slices and metrics share.
    // The draws sum to 0 over the runs, so they scale the runs' deviations from their mean.
    const kernels::RoundKeys keys(design.bootstrap.seed ^ kSeedOfRuns);
    const std::vector<const ModelData*> runs = model.runs();
    const auto count = static_cast<double>(runs.size());
    draws_.resize(runs.size());
    for (i64 resample = 0; resample < design.bootstrap.resamples; ++resample) {
      double sum = 0;
      for (std::size_t run = 0; run < runs.size(); ++run) {
        const double bits = kernels::philox(keys, resample, runs[run]->index, 0)[0];
        sum += draws_[run].emplace_back(normal_quantile((bits + 0.5) * 0x1p-32));
      }
      for (std::vector<double>& draws : draws_)
        draws.back() = (draws.back() - sum / count) / std::sqrt(count * (count - 1));
    }
  }

 private:
  static double number_in_mean(const Value& value) {
    return std::isnan(value.number) && value.counts_as_zero ? 0 : value.number;
  }

  Value value_of(const Estimand& estimand, i64 slice) const override {
    Value mean = observed[0](estimand, slice);
    std::vector<double> numbers;
    for (const ObservedValues& of_run : observed) {
      const Value own = of_run(estimand, slice);
      if (std::isnan(numbers.emplace_back(number_in_mean(own)))) return own;
      mean.trials = std::max(mean.trials, own.trials);
      mean.counts_as_zero = mean.counts_as_zero || own.counts_as_zero;
    }
    const kernels::Replicates<> runs = replicates_of(numbers);
    mean.number = runs.mean();
    mean.run_variance = std::pow(runs.std_error(), 2) / static_cast<double>(runs.valid());
    return mean;
  }

  std::optional<Resampling> resampling_of(std::size_t /*number*/, Range /*slices*/,
                                          const Resampling& resampling) override {
    return resampling;
  }

  void add(const Part& part, std::span<double> sums) const override {
    const Value own = observed[part.number](part.estimand, part.slice);
    if (std::isnan(own.number) && own.counts_as_zero) return;
    for (std::size_t resample = 0; resample < sums.size(); ++resample) {
      sums[resample] += part.values[resample] / static_cast<double>(draws_.size()) +
                        (part.is_jackknife ? 0 : draws_[part.number][resample] * own.number);
    }
  }

  std::vector<std::vector<double>> draws_;  // [run][resample]
};

class TwoWay final : public CombinedEvaluator {
 public:
  TwoWay(Evaluators evaluators, SamplingDesign& time_design)
      : CombinedEvaluator(std::move(evaluators), time_design.data.backend()),
        time_design_(time_design) {}

 private:
  Value value_of(const Estimand& estimand, i64 slice) const override {
    return observed[0](estimand, slice);
  }

  std::optional<Resampling> resampling_of(std::size_t number, Range slices,
                                          const Resampling& resampling) override {
    if (number == 0) return resampling;
    if (resampling.kind == DrawKind::Jackknife) return std::nullopt;
    Resampling of_time = time_design_.resampling(slices);
    of_time.skipped = resampling.skipped;
    return of_time;
  }

  void add(const Part& part, std::span<double> sums) const override {
    const double centre = part.number == 0 ? 0 : value_of(part.estimand, part.slice).number;
    for (std::size_t resample = 0; resample < sums.size(); ++resample)
      sums[resample] += part.values[resample] - centre;
  }

  SamplingDesign& time_design_;
};

}  // namespace

std::unique_ptr<MetricEvaluator> make_mean_over_runs(Evaluators runs, SamplingDesign& design,
                                                     const ModelData& model) {
  return std::make_unique<MeanOverRuns>(std::move(runs), design, model);
}

std::unique_ptr<MetricEvaluator> make_two_way(std::unique_ptr<MetricEvaluator> by_cluster,
                                              std::unique_ptr<MetricEvaluator> by_time,
                                              SamplingDesign& time_design) {
  Evaluators both;
  both.push_back(std::move(by_cluster));
  both.push_back(std::move(by_time));
  return std::make_unique<TwoWay>(std::move(both), time_design);
}

}  // namespace bulkmetrics::host
