#include "out_of_core/aggregator.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "evaluate/groups.hpp"
#include "evaluate/rare_events.hpp"
#include "evaluate/serial_errors.hpp"
#include "out_of_core/partitioned_ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;

/// A cluster share is held in several copies while it is read, gathered and sorted.
constexpr double kBytesPerShare = 4 * sizeof(ClusterShare);

/// Aggregates by running a task on every block of rows and merging the replies.
class OutOfCoreAggregator final : public Aggregator {
 public:
  OutOfCoreAggregator(const OutOfCoreJob& job, const Options& options)
      : job_(job),
        has_curves_(options.figures || options.curves > 0),
        reuses_rankings_(has_curves_ || options.bootstrap.bands > 0) {}

  SampleSizes sample_sizes(SamplingDesign& design) override {
    rankings_.clear();  // A new slicing begins, so the previous one's rankings are not needed.
    MeasureSampleSizes task{job_.settings_for(design)};
    task.settings.bootstrap.resamples = 0;
    SampleSizes all;
    job_.ask_blocks(task, [&](const SampleSizes& own) { all.add(own); });
    if (design.clusters && design.is_resampled())
      all.set_clusters(count_clusters(design, all.cluster_cells()));
    return all;
  }

  RowSums sum(SamplingDesign& design, ModelData& model, const SumQuery& query) override {
    const bool needs_groups = query.kind == SumKind::GroupAucs || query.kind == SumKind::GroupMeans;
    const OutOfCoreJob& job = needs_groups && !design.data.is_reduced() ? by_group() : job_;
    return [&job, &design, &model, query](Range slices, const Resampling& resampling) {
      SumTable all;
      job.ask_blocks(SumRows{job.settings_for(design, model.index), query, slices, resampling},
                     [&](const SumTable& own) { all.add(own); });
      return upload(design.data.backend(), all);
    };
  }

  /// Sorting out of core is slow, so curves and bands reuse the metrics' ranking if it weighs the
  /// rows as they do.
  std::shared_ptr<RankedScores> rank(SamplingDesign& design, ModelData& model, Layout layout,
                                     RankingUse use, Buckets buckets) override {
    if (buckets.size > 0 && design.collapses_ranking()) {
      // Rows need their keys to find their buckets, as they do if resamples are kept.
      Bootstrap kept = design.bootstrap;
      kept.keep_resamples = true;
      SamplingDesign keyed(design.data, design.slicing, kept, design.is_weighted());
      return rank(keyed, model, layout, use, {});
    }
    const i32 index = model.index;
    const bool needs_scores = use == RankingUse::Curves;
    if (!reuses_rankings_ || layout != Layout::PerColumn || (needs_scores && !has_curves_) ||
        (design.data.clusters && design.is_by_time()))
      return std::make_shared<PartitionedRanking>(job_, design, index, layout, needs_scores);
    auto& [ranked, collapses] =
        rankings_[{index, design.is_weighted(), design.class_weights().has_value()}];
    const bool serves = ranked && (!design.is_resampled() ||
                                   (design.collapses_ranking() ? collapses : ranked->has_keys()));
    if (!serves) {
      ranked = std::make_shared<PartitionedRanking>(job_, design, index, layout, has_curves_);
      collapses = design.collapses_ranking();
    }
    return ranked;
  }

 private:
  Array<i64> count_confusion(SamplingDesign& design, ModelData& model) override {
    CountConfusion task{job_.settings_for(design, model.index)};
    task.settings.bootstrap.resamples = 0;
    std::vector<i64> all;
    job_.ask_blocks(task, [&](const std::vector<i64>& own) { add_each(own, all); });
    return {design.data.backend().memory(), all};
  }

  std::vector<SampleSize> count_clusters(const SamplingDesign& design, i64 cells) const {
    std::vector<std::vector<Handle>> partitions = job_.shuffle(ShuffleClusters{
        job_.settings_for(design), job_.partitions_for(design.data.rows, kBytesPerShare)});
    std::vector<SampleSize> all;
    job_.run(
        CountClusters{cells, cells / design.slicing.size}, std::ssize(partitions),
        [&](i64 partition) { return std::pair(partition, std::move(partitions[partition])); },
        [&](i64 /*partition*/, const std::vector<SampleSize>& own, const auto& /*outputs*/) {
          add_each(own, all);
        });
    return all;
  }

  /// The other metrics keep the first blocks, since their draws may depend on the rows' numbers.
  const OutOfCoreJob& by_group() {
    if (!by_group_) by_group_.emplace(job_).bring_groups_together({});
    return *by_group_;
  }

  const OutOfCoreJob& job_;
  std::optional<OutOfCoreJob> by_group_;
  bool has_curves_;
  bool reuses_rankings_;
  std::map<std::tuple<i32, bool, bool>, std::pair<std::shared_ptr<RankedScores>, bool>> rankings_;
};

/// Builds the report header from the first block, and gathers the first rows. With positive weights
/// in a binary task it reads every block, to learn whether each class has a single weight.
ReportHeader describe(OutOfCoreJob& job, FirstRows& first_rows) {
  InputSummary& whole = job.settings.whole;
  const bool weighs =
      has_positive_class(job.settings.task) && whole.weights && whole.weights->min() > 0;
  ReportHeader header;
  job.run_on_blocks(DescribeBlock{job.settings},
                    weighs ? job.blocks() : job.blocks_before(kRowsToExamine),
                    [&](i64 block, DescribeBlock::Reply reply, const auto& /*outputs*/) {
                      if (block == 0) header = std::move(reply.header);
                      first_rows.add(reply.first_rows);
                      whole.class_weights = whole.class_weights + reply.class_weights;
                    });
  return header;
}

void reduce_to_groups(const Plan& plan, OutOfCoreJob& job, PreparedData& data) {
  std::vector<std::string> metrics;
  for (const Metric& metric : plan.metrics) metrics.push_back(metric.spelling());
  const JoinGroups::Reply all = job.bring_groups_together(metrics);
  count_groups_as_rows(all.groups, data);
  for (ModelData& model : data.models) model.lacking_queries = all.lacking_queries[model.index];
}

}  // namespace

Report evaluate_out_of_core(const Session& session, Scheduler& scheduler, const Capacity& capacity,
                            const Batch& shape, const std::vector<StoredBatch>& batches,
                            const Options& options) {
  Problem problem = shape.problem();
  const bool by_group = resamples_groups(problem, options.bootstrap);
  if (by_group) problem.rows.cluster = *problem.group;
  OutOfCoreJob job(scheduler, capacity,
                   footprint_of(problem, options, session.workspace.device() != kHost), batches);
  job.settings = {shape.task, filter_of(options), by_group};
  job.settings.grading = grading_of(options);
  job.summarise_input();
  FirstRows first_rows;
  const ReportHeader header = describe(job, first_rows);
  OutOfCoreAggregator aggregator(job, options);
  PreparedData data = data_without_rows(session.workspace, problem, job.settings.whole, header,
                                        job.keys, options.missing);
  // No task needs these two, and they can be large.
  job.settings.whole.times = {};
  job.settings.whole.vanished_slices.clear();
  if (by_group) data.warnings.push_back(groups_warning(true));
  if (has_intervals(options.bootstrap)) first_rows.warn_if_serial(data);
  if (asks_for_defaults(options)) note_rarity(aggregator, data);
  const Plan plan = make_plan(data, options);
  if (is_judged_by_group(problem)) reduce_to_groups(plan, job, data);
  return evaluate(session, data, aggregator, plan, options);
}

}  // namespace bulkmetrics::host
