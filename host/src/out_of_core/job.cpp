#include "out_of_core/job.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {
namespace {

/// With fewer rows or items than this, a task's fixed cost of some kilobytes would dominate.
constexpr double kMinTaskItems = 16;
/// Larger tasks would be no faster, and would be slow to cancel.
constexpr double kMaxTaskItems = 0x1p26;
/// There is a shuffle block for each block and partition, and tracking one takes about 200 bytes.
constexpr i64 kMaxShuffleBlocks = 4'000'000;

i64 tasks_for(i64 size, double bytes_each, i64 bytes) {
  const double each =
      std::clamp(static_cast<double>(bytes) / bytes_each, kMinTaskItems, kMaxTaskItems);
  return static_cast<i64>(std::ceil(static_cast<double>(size) / each));
}

void check_shuffle_blocks(i64 blocks, i64 partitions) {
  if (blocks <= kMaxShuffleBlocks / partitions) return;
  throw InputError(cat("with so little memory the rows fall into ", blocks, " blocks x ",
                       partitions, " partitions, and the limit is ", kMaxShuffleBlocks),
                   "raise `memory_limit`");
}

}  // namespace

OutOfCoreJob::OutOfCoreJob(Scheduler& scheduler, const Capacity& capacity,
                           const Footprint& footprint, const std::vector<StoredBatch>& batches)
    : scheduler_(scheduler), capacity_(capacity), footprint_(footprint) {
  i64 first_row = 0;
  for (const auto& [handle, rows] : batches) {
    const i64 blocks = tasks_for(rows, footprint.block_row, capacity.task_bytes);
    check_shuffle_blocks(this->blocks() + blocks, 16);
    const i64 size = blocks == 0 ? 0 : kernels::divide_up(rows, blocks);
    for (i64 begin = 0; begin < rows; begin += size)
      blocks_.emplace_back(Block{{begin, std::min(begin + size, rows)}, first_row + begin}, handle);
    first_row += rows;
  }
}

void OutOfCoreJob::summarise_input() {
  InputSummary whole;
  std::vector<std::set<SliceKey>> found;
  std::vector<std::pair<Block, Handle>> filled;
  run_on_blocks(SummariseBlock{settings}, blocks(),
                [&](i64 index, SummariseBlock::Reply reply, const auto& /*outputs*/) {
                  if (reply.input_summary.rows > 0)
                    filled.emplace_back(blocks_[index]).first.rows_before = whole.total_rows;
                  whole.add(reply.input_summary);
                  found.resize(std::max(found.size(), reply.keys.size()));
                  for (std::size_t number = 0; number < reply.keys.size(); ++number) {
                    for (SliceKey& key : reply.keys[number]) found[number].insert(std::move(key));
                    check_slice_count(found[number].size(), *found[number].begin());
                  }
                });
  check_any_left(
      whole.rows, whole.dropped_rows,
      blocks_.empty() ? 0 : blocks_.back().first.first_row + blocks_.back().first.rows.size());
  blocks_ = std::move(filled);
  settings.whole = std::move(whole);
  for (const std::set<SliceKey>& of_slicing : found) {
    keys.emplace_back(of_slicing.begin(), of_slicing.end());
    std::sort(keys.back().begin(), keys.back().end(), KeyOrder{});
  }
}

JoinGroups::Reply OutOfCoreJob::bring_groups_together(const std::vector<std::string>& metrics) {
  // Hashing fills the partitions unevenly, and each is held twice while it is joined.
  std::vector<std::vector<Handle>> partitions = shuffle(
      ShuffleGroups{settings, partitions_for(settings.whole.rows, 2 * footprint_.block_row)});
  blocks_.clear();
  JoinGroups::Reply all;
  run(
      JoinGroups{settings, metrics}, std::ssize(partitions),
      [&](i64 partition) { return std::pair(partition, std::move(partitions[partition])); },
      [&](i64 /*partition*/, const JoinGroups::Reply& own, std::vector<Handle> outputs) {
        if (own.rows == 0) return;
        blocks_.emplace_back(Block{{0, own.rows}}, std::move(outputs[0]));
        all.groups += own.groups;
        if (all.few_ids.size() <= kFewClusters)
          all.few_ids.insert(own.few_ids.begin(), own.few_ids.end());
        all.lacking_queries.resize(own.lacking_queries.size());
        for (std::size_t model = 0; model < own.lacking_queries.size(); ++model)
          add_each(own.lacking_queries[model], all.lacking_queries[model]);
      });
  settings.groups = all.few_ids;
  return all;
}

BlockSettings OutOfCoreJob::settings_for(const SamplingDesign& design, i32 model) const {
  BlockSettings own = settings;
  own.slicing = design.slicing.number;
  own.keys = keys[own.slicing];
  own.bootstrap = design.bootstrap;
  if (design.is_joint) own.bootstrap.keep_resamples = true;  // That keeps the rows from collapsing.
  own.weighted = design.is_weighted();
  own.model = model;
  if (design.data.time) own.ends_of_periods = design.data.time->ends;
  own.by_time = design.is_by_time();
  return own;
}

i64 OutOfCoreJob::partitions_for(i64 items, double bytes_each) const {
  const i64 partitions =
      std::max(tasks_for(items, bytes_each, capacity_.task_bytes), capacity_.min_tasks);
  check_shuffle_blocks(blocks(), partitions);
  return partitions;
}

}  // namespace bulkmetrics::host
