// A job in parts: its blocks of rows, and the running of steps over them.
#pragma once

#include "out_of_core/footprint.hpp"
#include "out_of_core/tasks.hpp"

namespace bulkmetrics::host {

/// Rows at a site. A null handle stands for the batch that the site has borrowed.
struct StoredBatch {
  Handle handle;
  i64 rows = 0;
};

/// What a site can take on.
struct Capacity {
  i64 task_bytes = 0;  // The memory of one call.
  i64 min_tasks = 1;   // To keep it busy.
};

class OutOfCoreJob {
 public:
  OutOfCoreJob(Scheduler& scheduler, const Capacity& capacity, const Footprint& footprint,
               const std::vector<StoredBatch>& batches);

  /// For the survey of all blocks to fill in.
  BlockSettings settings;
  std::vector<std::vector<SliceKey>> keys;

  /// Checks every row, and finds `settings.whole` and `keys`.
  void summarise_input();

  BlockSettings settings_for(const SamplingDesign& design, i32 model = 0) const;
  i64 blocks() const { return std::ssize(blocks_); }
  /// How many parts this many items need.
  i64 partitions_for(i64 items, double bytes_each) const;
  const Footprint& footprint() const { return footprint_; }

  /// `arguments_at(i)` gives an order and its inputs, and `take(i, reply, outputs)` gets its
  /// outcome.
  template <class S, class ArgumentsAt, class Take>
  void run(const S& task, i64 calls, const ArgumentsAt& arguments_at, const Take& take) const {
    scheduler_.run({to_bytes(WorkerTask(task)), calls,
                    [&](i64 index) {
                      std::pair<ArgumentsOf<S>, std::vector<Handle>> call = arguments_at(index);
                      return TaskCall{to_bytes(call.first), std::move(call.second)};
                    },
                    [&](i64 index, TaskResult outcome) {
                      take(index, from_bytes<ReplyOf<S>>(outcome.reply),
                           std::move(outcome.outputs));
                    }});
  }

  /// On the first `calls` blocks.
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

  /// `take(reply)` for each block.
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
};

}  // namespace bulkmetrics::host
