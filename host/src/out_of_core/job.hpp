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
  i64 step_bytes = 0;   // The memory of one call.
  i64 least_calls = 1;  // To keep it busy.
};

class Job {
 public:
  Job(Site& site, const Capacity& capacity, const Footprint& footprint,
      const std::vector<StoredBatch>& batches);

  /// For the survey of all blocks to fill in.
  Setting setting;
  std::vector<std::vector<SliceKey>> keys;

  /// Checks every row, and finds `setting.whole` and `keys`.
  void survey();

  Setting setting_of(const Design& design, i32 model = 0) const;
  i64 blocks() const { return std::ssize(blocks_); }
  /// How many parts this many items need.
  i64 parts_for(i64 items, double bytes_each) const;
  const Footprint& footprint() const { return footprint_; }

  /// `order_at(i)` gives an order and its inputs, and `take(i, reply, outputs)` gets its outcome.
  template <class S, class OrderAt, class Take>
  void run(const S& step, i64 calls, const OrderAt& order_at, const Take& take) const {
    site_.run({to_bytes(Step(step)), calls,
               [&](i64 index) {
                 std::pair<OrderOf<S>, std::vector<Handle>> call = order_at(index);
                 return Call{to_bytes(call.first), std::move(call.second)};
               },
               [&](i64 index, Outcome outcome) {
                 take(index, from_bytes<ReplyOf<S>>(outcome.reply), std::move(outcome.outputs));
               }});
  }

  /// On the first `calls` blocks.
  template <class S, class Take>
  void run_on_blocks(const S& step, i64 calls, const Take& take) const {
    run(
        step, calls,
        [&](i64 index) {
          const auto& [block, batch] = blocks_[index];
          return std::pair(block, batch ? std::vector{batch} : std::vector<Handle>{});
        },
        take);
  }

  /// `take(reply)` for each block.
  template <class S, class Take>
  void ask_blocks(const S& step, const Take& take) const {
    run_on_blocks(
        step, blocks(),
        [&](i64 /*block*/, const ReplyOf<S>& reply, const auto& /*outputs*/) { take(reply); });
  }

 private:
  Site& site_;
  Capacity capacity_;
  Footprint footprint_;
  std::vector<std::pair<Block, Handle>> blocks_;
};

}  // namespace bulkmetrics::host
