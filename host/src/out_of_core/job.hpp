// Divides the rows of an out-of-core evaluation into blocks, and runs tasks on them.
#pragma once

#include "out_of_core/footprint.hpp"
#include "out_of_core/tasks.hpp"

namespace bulkmetrics::host {

/// A batch that the scheduler holds. A null handle means the caller's own columns, read in place.
struct StoredBatch {
  Handle handle;
  i64 rows = 0;
};

/// The scheduler's resources, which decide the sizes of blocks and partitions.
struct Capacity {
  i64 task_bytes = 0;  // One call of a task may use this much memory.
  i64 min_tasks = 1;   // It takes this many calls to keep all workers busy.
};

class OutOfCoreJob {
 public:
  OutOfCoreJob(Scheduler& scheduler, const Capacity& capacity, const Footprint& footprint,
               const std::vector<StoredBatch>& batches);

  BlockSettings settings;
  std::vector<std::vector<SliceKey>> keys;

  /// Validates every row, and fills in `settings.whole` and `keys`, the slices of each slicing.
  void summarise_input();

  /// Shuffles the rows into new blocks that hold whole groups. Returns what those sum up to.
  JoinGroups::Reply bring_groups_together(const std::vector<std::string>& metrics);

  BlockSettings settings_for(const SamplingDesign& design, i32 model = 0) const;
  i64 blocks() const { return std::ssize(blocks_); }
  /// The number of blocks that start before this many rows were kept.
  i64 blocks_before(i64 rows) const {
    return std::ranges::count_if(blocks_,
                                 [&](const auto& each) { return each.first.rows_before < rows; });
  }
  /// Returns enough partitions for each to fit in a task's memory and for all workers to be busy.
  i64 partitions_for(i64 items, double bytes_each) const;
  const Footprint& footprint() const { return footprint_; }

  /// Runs `task` `calls` times. `arguments_at(i)` returns the arguments and inputs of call i, and
  /// `take(i, reply, outputs)` receives its result.
  template <class S, class ArgumentsAt, class Take>
  void run(const S& task, i64 calls, const ArgumentsAt& arguments_at, const Take& take) const {
    scheduler_.run({to_bytes(WorkerTask(task)), calls,
                    [&](i64 index) {
      std::pair<ArgumentsOf<S>, std::vector<Handle>> call = arguments_at(index);
      return TaskCall{to_bytes(call.first), std::move(call.second)};
                    },
                    [&](i64 index, TaskResult outcome) {
      take(index, from_bytes<ReplyOf<S>>(outcome.reply), std::move(outcome.outputs));
}, requires { S::kHasOutputs;
  }});
}  // namespace bulkmetrics::host

/// Runs `task` on each of the first `calls` blocks.
template <class S, class Take>
void run_on_blocks(const S& task, i64 calls, const Take& take) const {
  run(
      task, calls,
      [&](i64 index) {
        const auto& [block, batch] = blocks_[index];
        return std::pair(block, batch ? std::vector{batch} : std::vector<Handle>{});
      },
      take);
}

/// Runs `task` on every block, and returns the outputs that are meant for each partition.
template <class S>
std::vector<std::vector<Handle>> shuffle(const S& task) const {
  std::vector<std::vector<Handle>> partitions(task.partitions);
  run_on_blocks(task, blocks(), [&](i64 /*block*/, i64 /*size*/, std::vector<Handle> outputs) {
    for (std::size_t partition = 0; partition < partitions.size(); ++partition) {
      if (outputs[partition]) partitions[partition].push_back(std::move(outputs[partition]));
    }
  });
  return partitions;
}

/// Runs `task` on every block, and passes the replies to `take(reply)` in block order.
template <class S, class Take>
void ask_blocks(const S& task, const Take& take) const {
  run_on_blocks(
      task, blocks(),
      [&](i64 /*block*/, const ReplyOf<S>& reply, const auto& /*outputs*/) { take(reply); });
}

private:
Scheduler& scheduler_;
Capacity capacity_;
Footprint footprint_;
std::vector<std::pair<Block, Handle>> blocks_;
}
;

}  // namespace bulkmetrics::host
