#include "evaluate/bootstrap.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "evaluate/condensing.hpp"
#include "evaluate/interval_method.hpp"
#include "evaluate/intervals.hpp"
#include "evaluate/results.hpp"
#include "metrics/combined.hpp"

namespace bulkmetrics::host {

std::unique_ptr<MetricEvaluator> make_evaluator(const Plan& plan, const Estimand& estimand,
                                                const EvaluatorContext& context) {
  return estimand.pass() == Pass::Custom ? plan.custom.make_evaluator(context)
                                         : make_evaluator(estimand, context);
}

namespace {

/// Runs one pass over the rows for all models, in batches of slices that fit in memory.
class PassRun {
 public:
  PassRun(const SlicingJob& job, const std::vector<i32>& quantities, Report& report)
      : job_(job),
        report_(report),
        rule_(job.design, job.sample_sizes),
        evaluators_(job.data.models.size()) {
    for (const i32 quantity : quantities) {
      const Estimand& estimand = job.plan.estimands[quantity];
      if (metrics_.empty() || metrics_.back() != estimand.metric) {
        metrics_.push_back(estimand.metric);
        by_metric_.emplace_back();
      }
      by_metric_.back().estimands.push_back(estimand);
      by_metric_.back().quantities.push_back(quantity);
    }
  }

  /// Reports the share of the slices that is done to `advance`.
  void estimate(const std::function<void(double)>& advance) {
    SamplingDesign& design = job_.design;
    const Bootstrap& settings = design.bootstrap;
    std::vector<DeLongErrors> delong;
    if (std::ranges::any_of(
            metrics_, [&](const Metric* metric) { return takes_delong(settings, *metric); })) {
      delong = delong_errors(job_.data, design.slicing, job_.sample_sizes);
    }
    const bool resampled = settings.resamples > 0 &&
                           (settings.keep_resamples || delong.empty() || metrics_.size() > 1);
    make_missing_evaluators(design);
    for_each_batch(std::max<i64>(settings.resamples, 1), [&](Range slices, Batches& batches) {
      const bool jackknife = resampled && std::ranges::any_of(batches, needs_jackknife);
      std::vector<ModelValues> models(evaluators_.size());
      for (std::size_t model = 0; model < models.size(); ++model) {
        if (evaluators_[model]) models[model].observed = evaluators_[model]->observe(slices);
        if (!delong.empty()) models[model].delong = &delong[model];
      }
      for (ResultBatch& batch : batches) {
        if (resampled) batch.condensed = records_to_condense(batch, evaluators_);
      }
      for (std::size_t model = 0; resampled && model < models.size(); ++model) {
        MetricEvaluator* evaluator = evaluators_[model].get();
        if (evaluator == nullptr) continue;
        advance_in_model_ = [&, model](double share) {
          const double of_batch =
              (static_cast<double>(model) + share) / static_cast<double>(models.size());
          advance(
              (static_cast<double>(slices.begin) + of_batch * static_cast<double>(slices.size())) /
              static_cast<double>(design.slicing.size));
        };
        models[model].bootstrap = resample(*evaluator, batches, design.resampling(slices));
        if (jackknife) models[model].jackknife = resample(*evaluator, batches, design.jackknife());
      }
      for (const ResultBatch& batch : batches) fill_results(batch, models);
      advance(static_cast<double>(slices.end) / static_cast<double>(design.slicing.size));
    });
  }

  /// Call this after `estimate`, since a ranking is reused without its weights.
  void estimate_unweighted(SamplingDesign& design) {
    for (auto& evaluator : evaluators_) {
      if (evaluator) evaluator = evaluator->without_weights(design);
    }
    make_missing_evaluators(design);
    for_each_batch(1, [&](Range slices, const Batches& batches) {
      for (i32 model = 0; model < std::ssize(evaluators_); ++model) {
        if (!evaluators_[model]) continue;
        const ObservedValues values = evaluators_[model]->observe(slices);
        for (const ResultBatch& batch : batches) fill_unweighted(batch, model, values);
      }
    });
  }

 private:
  using Batches = std::vector<ResultBatch>;  // One for each metric.

  std::unique_ptr<MetricEvaluator> evaluator_of(ModelData& model, SamplingDesign& design) {
    Evaluators runs;
    for (ModelData* run : model.runs()) {
      const auto make = [&](SamplingDesign& own, const SampleSizes& sizes) {
        return make_evaluator(
            job_.plan, by_metric_[0].estimands[0],
            {job_.aggregator, own, sizes, *run, metrics_, job_.workers, report_.warnings,
             [this](double share) { advance_in_model_(share); }});
      };
      runs.push_back(make(design, job_.sample_sizes));
      if (TimeDesign* time = job_.by_time; time != nullptr && design.is_resampled())
        runs.back() = make_two_way(std::move(runs.back()), make(time->design, time->sample_sizes),
                                   time->design);
    }
    return runs.size() == 1 ? std::move(runs[0])
                            : make_mean_over_runs(std::move(runs), design, model);
  }

  void make_missing_evaluators(SamplingDesign& design) {
    const Estimand& first = by_metric_[0].estimands[0];
    for (i32 model = 0; model < std::ssize(evaluators_); ++model) {
      if (evaluators_[model] || !job_.plan.uses(model, first.pass())) continue;
      evaluators_[model] = evaluator_of(job_.data.models[model], design);
    }
  }

  /// The slices from `first` that fit the budget, if each takes as much room as the largest.
  Range batch_from(i64 first, i64 resamples) const {
    const i64 budget = job_.data.backend().batch_cells();
    i64 cells = 0;
    for (const auto& evaluator : evaluators_)
      cells += evaluator ? evaluator->parts() * evaluator->cells_per_slice() * resamples : 0;
    i64 largest = cells;
    i64 end = first;
    for (; end < job_.design.slicing.size; ++end) {
      i64 own = cells;
      for (const auto& evaluator : evaluators_)
        own += evaluator && rule_.is_large(end) ? evaluator->condensed_size(end) : 0;
      largest = std::max(largest, own);
      if (end > first && (end - first + 1) * largest > budget) break;
    }
    return {first, end};
  }

  void for_each_batch(i64 resamples, const std::function<void(Range, Batches&)>& use) const {
    for (Range slices; slices.end < job_.design.slicing.size;) {
      slices = batch_from(slices.end, resamples);
      Batches batches;
      batches.reserve(by_metric_.size());
      for (const MetricEstimands& of_metric : by_metric_)
        batches.push_back({job_, of_metric, slices, report_, rule_.buckets()});
      use(slices, batches);
    }
  }

  const SlicingJob& job_;
  Report& report_;
  CondenseRule rule_;
  std::function<void(double)> advance_in_model_;  // It is valid while a model is resampled.
  std::vector<const Metric*> metrics_;
  std::vector<MetricEstimands> by_metric_;
  std::vector<std::unique_ptr<MetricEvaluator>> evaluators_;  // Null for a model that needs none.
};

}  // namespace

void estimate(const SlicingJob& job, Report& report) {
  std::map<std::tuple<Pass, bool, std::string>, std::vector<i32>> by_pass;
  for (i32 quantity = 0; const Estimand& estimand : job.plan.estimands)
    by_pass[estimand.pass_key()].push_back(quantity++);
  SamplingDesign unweighted(job.data, job.design.slicing, {.resamples = 0}, false);
  double done = 0;
  for (const auto& [pass, quantities] : by_pass) {
    PassRun run(job, quantities, report);
    run.estimate(
        [&](double share) { job.advance((done + share) / static_cast<double>(by_pass.size())); });
    if (job.data.weights) run.estimate_unweighted(unweighted);
    ++done;
  }
}

}  // namespace bulkmetrics::host
