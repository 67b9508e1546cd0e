// Running steps in this process, two at a time: while one copies or reads, the other computes.
#pragma once

#include <deque>

#include "out_of_core/tasks.hpp"
#include "runtime/runner.hpp"
#include "storage/spill_store.hpp"

namespace bulkmetrics::host {

/// Its handles are `SpillStore::Entry`s.
class LocalScheduler final : public Scheduler {
 public:
  /// The steps run on the session's device, and have `bytes` between them.
  LocalScheduler(const Session& session, i64 bytes, SpillStore& spill_store, const Batch* borrowed);

  i64 resamples() const { return std::ssize(lanes_); }
  i64 task_bytes() const { return bytes_ / resamples(); }
  void run(const Stage& stage) override;

 private:
  TaskResult run_call(Runner& resample, const Bytes& task, const TaskCall& call,
                      const std::function<void(double)>& poll) const;

  const Session& session_;
  i64 bytes_;
  SpillStore& spill_store_;
  const Batch* borrowed_;
  std::deque<Runner> lanes_;  // Each has its own threads, or its own stream.
};

}  // namespace bulkmetrics::host
