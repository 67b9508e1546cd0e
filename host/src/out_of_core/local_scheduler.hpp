// Running steps in this process, two at a time: while one copies or reads, the other computes.
#pragma once

#include <deque>

#include "out_of_core/tasks.hpp"
#include "runtime/runner.hpp"
#include "storage/spill_store.hpp"

namespace bulkmetrics::host {

/// Its handles are `Spool::Entry`s.
class LocalSite final : public Site {
 public:
  /// The steps run on the session's device, and have `bytes` between them.
  LocalSite(const Session& session, i64 bytes, Spool& spool, const Batch* borrowed);

  i64 lanes() const { return std::ssize(lanes_); }
  i64 step_bytes() const { return bytes_ / lanes(); }
  void run(const Round& round) override;

 private:
  Outcome run_call(Runner& lane, const Bytes& step, const Call& call,
                   const std::function<void(double)>& poll) const;

  const Session& session_;
  i64 bytes_;
  Spool& spool_;
  const Batch* borrowed_;
  std::deque<Runner> lanes_;  // Each has its own threads, or its own stream.
};

}  // namespace bulkmetrics::host
