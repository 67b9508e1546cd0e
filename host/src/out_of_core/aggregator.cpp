#include "out_of_core/aggregator.hpp"

#include <map>

#include "core/text.hpp"
#include "out_of_core/partitioned_ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

/// Every part holds all the points of the curves that it has a share in.
constexpr i64 kMostCurvePoints = 100'000;
/// As it is read, gathered and sorted.
constexpr double kBytesPerShare = 4 * sizeof(ClusterShare);

class SharedRanking final : public Ranked {
 public:
  explicit SharedRanking(std::shared_ptr<Ranked> ranked) : ranked_(std::move(ranked)) {}

  kernels::RocSweep sweep(const kernels::SweepRequest& request) override {
    return ranked_->sweep(request);
  }
  kernels::Curves curves(i64 most_points) override { return ranked_->curves(most_points); }

 private:
  std::shared_ptr<Ranked> ranked_;
};

class TallierOfBlocks final : public Tallier {
 public:
  TallierOfBlocks(const Job& job, const Options& options)
      : job_(job),
        has_curves_(options.figures || options.curves > 0),
        reuses_rankings_(has_curves_ || options.bootstrap.bands > 0) {}

  Census census(const Design& design) override {
    rankings_.clear();  // Each slicing starts with its census.
    TakingCensus step{job_.setting_of(design)};
    step.setting.bootstrap.resamples = 0;
    Census all;
    job_.ask_blocks(step, [&](const Census& own) { all.add(own); });
    if (design.data.clusters && design.is_resampled())
      all.set_clusters(count_clusters(design, all.cluster_cells()));
    return all;
  }

  SumTable sum(const Design& design, i32 model, const SumQuery& query, Range slices,
               const Resampling& resampling) override {
    SumTable all;
    job_.ask_blocks(Summing{job_.setting_of(design, model), query, slices, resampling},
                    [&](const SumTable& own) {
                      add_each(own.sums, all.sums);
                      all.width = own.width;
                      all.lanes = own.lanes;
                      all.unnormalised_rows += own.unnormalised_rows;
                    });
    return all;
  }

  std::vector<i64> count_matrices(const Design& design, i32 model) override {
    CountingMatrices step{job_.setting_of(design, model)};
    step.setting.bootstrap.resamples = 0;
    std::vector<i64> all;
    job_.ask_blocks(step, [&](const std::vector<i64>& own) { add_each(own, all); });
    return all;
  }

  /// The ranking that the metrics had also serves curves and bands, if it weighs rows as they do.
  std::unique_ptr<Ranked> rank(const Design& design, i32 model, Layout layout) override {
    if (!reuses_rankings_ || layout != Layout::PerColumn)
      return std::make_unique<RankedInParts>(job_, design, model, layout, false);
    auto& [ranked, resampled] =
        rankings_[{model, design.is_weighted(), design.class_weights().has_value()}];
    if (!ranked || (design.is_resampled() && !resampled)) {
      ranked = std::make_shared<RankedInParts>(job_, design, model, layout, has_curves_);
      resampled = design.is_resampled();
    }
    return std::make_unique<SharedRanking>(ranked);
  }

 private:
  std::vector<Amount> count_clusters(const Design& design, i64 cells) const {
    std::vector<std::vector<Handle>> hands(job_.parts_for(design.data.rows, kBytesPerShare));
    job_.run_on_blocks(DealingClusters{job_.setting_of(design), std::ssize(hands)}, job_.blocks(),
                       [&](i64 /*block*/, i64 /*shares*/, std::vector<Handle> dealt) {
                         for (std::size_t hand = 0; hand < hands.size(); ++hand) {
                           if (dealt[hand]) hands[hand].push_back(std::move(dealt[hand]));
                         }
                       });
    std::vector<Amount> all;
    job_.run(
        CountingClusters{cells}, std::ssize(hands),
        [&](i64 hand) { return std::pair(hand, std::move(hands[hand])); },
        [&](i64 /*hand*/, const std::vector<Amount>& own, const auto& /*outputs*/) {
          add_each(own, all);
        });
    return all;
  }

  const Job& job_;
  bool has_curves_;
  bool reuses_rankings_;
  std::map<std::tuple<i32, bool, bool>, std::pair<std::shared_ptr<Ranked>, bool>> rankings_;
};

/// One block can say it all, except whether each class has one weight.
Description describe(Job& job) {
  Outline& whole = job.setting.whole;
  const bool weighs = job.setting.task == Task::Binary && whole.weights && whole.weights->min() > 0;
  Description description;
  job.run_on_blocks(Describing{job.setting}, weighs ? job.blocks() : 1,
                    [&](i64 block, Describing::Reply reply, const auto& /*outputs*/) {
                      if (block == 0) description = std::move(reply.description);
                      whole.class_weights = whole.class_weights + reply.class_weights;
                    });
  return description;
}

}  // namespace

std::optional<std::string> needs_all_rows(const Problem& problem, const Options& options) {
  const Bootstrap& bootstrap = options.bootstrap;
  if (bootstrap.interval == Interval::DeLong) return "DeLong's interval";
  if (bootstrap.resamples > 0 && bootstrap.scheme != Scheme::Poisson)
    return bootstrap.scheme == Scheme::Stratified ? "the stratified scheme"
                                                  : "the multinomial scheme";
  if (problem.group != nullptr) return "group_auc";
  if (options.curves > kMostCurvePoints)
    return cat("a curve of more than ", kMostCurvePoints, " points");
  if (problem.rows.cluster && (problem.rows.fold || problem.rows.repeat))
    return "checking folds against clusters";
  return std::nullopt;
}

Report evaluate_in_parts(const Session& session, Site& site, const Capacity& capacity,
                         const Batch& shape, const std::vector<StoredBatch>& batches,
                         const Options& options) {
  const Problem problem = shape.problem();
  Job job(site, capacity, footprint_of(problem, options, session.workspace.device() != kHost),
          batches);
  job.setting = {shape.task, options.missing};
  job.survey();
  const Description description = describe(job);
  TallierOfBlocks tallier(job, options);
  Data data = data_without_rows(session.workspace, problem, job.setting.whole, description,
                                job.keys, tallier);
  return evaluate(session, data, make_plan(data, options), options);
}

}  // namespace bulkmetrics::host
