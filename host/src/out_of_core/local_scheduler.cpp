#include "out_of_core/local_scheduler.hpp"

#include <atomic>
#include <chrono>
#include <future>

namespace bulkmetrics::host {

LocalScheduler::LocalScheduler(const Session& session, i64 bytes, SpillStore& spill_store,
                               const Batch* borrowed)
    : session_(session), bytes_(bytes), spill_store_(spill_store), borrowed_(borrowed) {
  // This also waits for the caller's stream, which may still be writing the columns.
  session.workspace.backend().release_scratch();
  const int threads = session.workers.size();
  slots_.emplace_back((threads + 1) / 2);
  if (threads > 1 || session.workspace.device() != kHost)
    slots_.emplace_back(std::max(threads / 2, 1));
}

TaskResult LocalScheduler::run_call(Slot& slot, const Bytes& task, const TaskCall& call,
                                    const ProgressListener& check_cancelled) const {
  const std::lock_guard lock(slot.busy);
  check_cancelled(0);
  TaskResult result;
  slot.backends.run_on(session_.workspace.device(), check_cancelled, [&](const Session& session) {
    session.workspace.backend().limit(task_bytes() / 2);
    TaskContext context{session.workspace, {}, borrowed_};
    for (const Handle& input : call.inputs)
      context.inputs.push_back(static_cast<const SpillStore::Entry*>(input.get())->read());
    result.reply = run_task(context, task, call.arguments);
    for (Bytes& output : context.outputs)
      result.outputs.push_back(output.size > 0 ? spill_store_.put(std::move(output)) : nullptr);
  });
  return result;
}

void LocalScheduler::run(const Stage& stage) {
  constexpr std::chrono::milliseconds kPollPeriod{50};
  std::atomic<bool> cancelled = false;
  const auto check_cancelled = [&](double /*share*/) {
    if (cancelled) throw std::runtime_error("cancelled");
  };
  // Destroying a future waits for its task, so no task outlives this call.
  std::deque<std::future<TaskResult>> running;
  try {
    for (i64 taken = 0, started = 0; taken < stage.calls; ++taken) {
      // Each slot has one task running and one waiting, so that it is never idle.
      for (; started < std::min(taken + 2 * slots(), stage.calls); ++started) {
        running.push_back(std::async(std::launch::async, &LocalScheduler::run_call, this,
                                     std::ref(slots_[started % slots()]), stage.task,
                                     stage.call_at(started), check_cancelled));
      }
      do {
        session_.poll();
      } while (running.front().wait_for(kPollPeriod) != std::future_status::ready);
      stage.take(taken, running.front().get());
      running.pop_front();
    }
  } catch (...) {
    cancelled = true;
    throw;
  }
}

}  // namespace bulkmetrics::host
