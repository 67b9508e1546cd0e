#pragma once

#include <deque>

#include "core/backends.hpp"
#include "out_of_core/tasks.hpp"
#include "storage/spill_store.hpp"

namespace bulkmetrics::host {

/// Runs tasks in this process, several at a time, so that some compute while others read or copy.
/// Its handles point to entries of the spill store.
class LocalScheduler final : public Scheduler {
 public:
  /// The tasks run on the session's device and share `bytes` of memory. Blocks that were never
  /// stored are read from the caller's own columns, which `borrowed` refers to.
  LocalScheduler(const Session& session, i64 bytes, SpillStore& spill_store, const Batch* borrowed);

  i64 slots() const { return std::ssize(slots_); }
  i64 task_bytes() const { return bytes_ / slots(); }
  void run(const Stage& stage) override;

 private:
  TaskResult run_call(Backends& slot, const Bytes& task, const TaskCall& call,
                      const ProgressListener& check_cancelled) const;

  const Session& session_;
  i64 bytes_;
  SpillStore& spill_store_;
  const Batch* borrowed_;
  std::deque<Backends> slots_;  // Each runs one task at a time, on threads or a stream of its own.
};

}  // namespace bulkmetrics::host
