#include "evaluate/bootstrap.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "evaluate/delong.hpp"
#include "evaluate/results.hpp"
#include "metrics/evaluator.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

std::unique_ptr<MetricEvaluator> make_evaluator(const Plan& plan, FamilyKind kind,
                                                const EvaluatorContext& context,
                                                std::vector<Warning>& warnings) {
  switch (kind) {
    case FamilyKind::Ranking:
      return make_ranking(context, Layout::PerColumn);
    case FamilyKind::PooledRanking:
      return make_ranking(context, Layout::Pooled);
    case FamilyKind::PairRanking:
      return make_ranking(context, Layout::Pairs);
    case FamilyKind::Custom:
      return plan.custom.make_evaluator(context);
    case FamilyKind::GroupAuc:
      return make_group_auc(context);
    case FamilyKind::RowCredit:
      return make_row_credit(context);
    case FamilyKind::Confusion:
      return make_confusion(context);
    case FamilyKind::Probability:
      return make_probability(context, warnings);
    case FamilyKind::Calibration:
      return make_calibration(context);
    case FamilyKind::Regression:
      return make_regression(context);
  }
  throw std::logic_error("an unknown family");
}

/// Runs one family for all models, which share their resamples.
class FamilyRun {
 public:
  FamilyRun(const SlicingJob& job, FamilyKind kind, const std::vector<i32>& quantities,
            Report& report)
      : job_(job), kind_(kind), report_(report), evaluators_(job.data.models.size()) {
    for (const i32 quantity : quantities) {
      const Estimand& estimand = job.plan.estimands[quantity];
      if (metrics_.empty() || metrics_.back() != estimand.metric) {
        metrics_.push_back(estimand.metric);
        estimands_.emplace_back();
      }
      estimands_.back().estimands.push_back(estimand);
      estimands_.back().quantities.push_back(quantity);
    }
  }

  /// `advance` is told the share of the slices that is done.
  void estimate(const std::function<void(double)>& advance) {
    const Bootstrap& settings = job_.design.bootstrap;
    std::vector<DeLongErrors> delong;
    if (std::any_of(metrics_.begin(), metrics_.end(),
                    [&](const Metric* metric) { return takes_delong(settings, *metric); })) {
      delong = delong_errors(job_.data, job_.design.slicing, job_.sample_sizes);
    }
    const bool resample = settings.resamples > 0 &&
                          (settings.keep_resamples || delong.empty() || metrics_.size() > 1);
    make_evaluators(job_.design);
    for_each_batch(std::max<i64>(settings.resamples, 1), [&](Range slices) {
      const bool jackknife =
          resample && std::any_of(metrics_.begin(), metrics_.end(), [&](const Metric* metric) {
            return takes_jackknife(job_, *metric, slices);
          });
      std::vector<ModelValues> models(evaluators_.size());
      for (std::size_t model = 0; model < models.size(); ++model) {
        MetricEvaluator* evaluator = evaluators_[model].get();
        if (evaluator == nullptr) continue;
        models[model].observed = evaluator->observe(slices);
        if (resample)
          models[model].bootstrap = evaluator->resample(slices, job_.design.resampling(slices));
        if (jackknife)
          models[model].jackknife = evaluator->resample(slices, job_.design.jackknife());
        if (!delong.empty()) models[model].delong = &delong[model];
      }
      for (const MetricEstimands& estimands : estimands_)
        fill_results({job_, estimands, slices}, models, report_);
      advance(static_cast<double>(slices.end) / static_cast<double>(job_.design.slicing.size));
    });
  }

  /// After `estimate`.
  void estimate_unweighted(SamplingDesign& design) {
    for (auto& evaluator : evaluators_) {
      if (evaluator) evaluator = evaluator->without_weights(design);
    }
    make_evaluators(design);
    for_each_batch(1, [&](Range slices) {
      for (std::size_t model = 0; model < evaluators_.size(); ++model) {
        if (!evaluators_[model]) continue;
        const ObservedValues values = evaluators_[model]->observe(slices);
        for (const MetricEstimands& estimands : estimands_)
          fill_unweighted({job_, estimands, slices}, model, values, report_);
      }
    });
  }

 private:
  /// Those that are needed and not there yet.
  void make_evaluators(SamplingDesign& design) {
    for (std::size_t model = 0; model < evaluators_.size(); ++model) {
      if (evaluators_[model] || !job_.plan.uses(static_cast<i64>(model), kind_)) continue;
      evaluators_[model] = make_evaluator(job_.plan, kind_,
                                          {design, job_.data.models[model], metrics_, job_.workers},
                                          report_.warnings);
    }
  }

  template <class Use>
  void for_each_batch(i64 resamples, const Use& use) const {
    i64 cells = 0;
    for (const auto& evaluator : evaluators_)
      cells += evaluator ? evaluator->cells_per_slice() * resamples : 0;
    const i64 step = std::max<i64>(job_.data.backend().batch_cells() / cells, 1);
    const i64 slices = job_.design.slicing.size;
    for (i64 first = 0; first < slices; first += step)
      use(Range{first, std::min(first + step, slices)});
  }

  const SlicingJob& job_;
  FamilyKind kind_;
  Report& report_;
  std::vector<const Metric*> metrics_;
  std::vector<MetricEstimands> estimands_;  // Of each of the metrics.
  std::vector<std::unique_ptr<MetricEvaluator>> evaluators_;
};

}  // namespace

void estimate(const SlicingJob& job, Report& report) {
  std::map<FamilyKind, std::vector<i32>> families;
  for (i32 estimand = 0; estimand < std::ssize(job.plan.estimands); ++estimand) {
    families[job.plan.estimands[estimand].evaluator].push_back(estimand);
  }
  SamplingDesign unweighted(job.data, job.design.slicing, {.resamples = 0}, false);
  double done = 0;
  for (const auto& [kind, estimands] : families) {
    FamilyRun run(job, kind, estimands, report);
    run.estimate(
        [&](double share) { job.advance((done + share) / static_cast<double>(families.size())); });
    if (job.data.weights) run.estimate_unweighted(unweighted);
    ++done;
  }
}

}  // namespace bulkmetrics::host
