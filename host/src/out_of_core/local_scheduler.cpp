#include "out_of_core/local_scheduler.hpp"

#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

namespace bulkmetrics::host {

LocalScheduler::LocalScheduler(const Session& session, i64 bytes, SpillStore& spill_store,
                               const Batch* borrowed)
    : session_(session), bytes_(bytes), spill_store_(spill_store), borrowed_(borrowed) {
  // This also waits for the caller's stream, which may still be writing the columns.
  session.workspace.backend().release_scratch();
  const int threads = session.workers.size();
  // A task copies and writes on one thread, so many threads need many tasks. Each must still have
  // room for enough rows to be worth its shuffle blocks. One GPU is kept busy by two.
  constexpr i64 kLeastTaskBytes = i64{64} << 20;
  const i64 worthwhile = std::min<i64>(threads, std::max<i64>(bytes / kLeastTaskBytes, 2));
  const i64 count = session.workspace.device() != kHost ? 2 : worthwhile;
  for (i64 slot = 0; slot < count; ++slot)
    slots_.emplace_back(
        EngineOptions{.threads = static_cast<int>(std::max<i64>((threads + slot) / count, 1))});
}

TaskResult LocalScheduler::run_call(Backends& slot, const Bytes& task, const TaskCall& call,
                                    const ProgressListener& check_cancelled) const {
  TaskResult result;
  slot.run_on(session_.workspace.device(), check_cancelled, [&](const Session& session) {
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
  using Job = std::packaged_task<TaskResult(Backends&, const ProgressListener&)>;
  std::deque<Job> waiting;
  std::mutex mutex;
  std::condition_variable_any wake;
  const auto serve = [&](const std::stop_token& stop, Backends& slot) {
    const ProgressListener check_cancelled = [&](double /*share*/) {
      if (stop.stop_requested()) throw std::runtime_error("cancelled");
    };
    std::unique_lock lock(mutex);
    while (wake.wait(lock, stop, [&] { return !waiting.empty(); }) && !stop.stop_requested()) {
      Job job = std::move(waiting.front());
      waiting.pop_front();
      lock.unlock();
      job(slot, check_cancelled);
      lock.lock();
    }
  };
  // Destroying a thread stops it and waits for it, so no task outlives this call.
  std::vector<std::jthread> threads;
  threads.reserve(slots_.size());
  for (Backends& slot : slots_) threads.emplace_back(serve, std::ref(slot));

  std::deque<std::future<TaskResult>> results;
  for (i64 taken = 0, started = 0; taken < stage.calls; ++taken) {
    // Each slot has one task running and one waiting, so that it is never idle.
    for (; started < std::min(taken + 2 * slots(), stage.calls); ++started) {
      Job job([&, call = stage.call_at(started)](Backends& slot, const ProgressListener& check) {
        return run_call(slot, stage.task, call, check);
      });
      results.push_back(job.get_future());
      const std::lock_guard lock(mutex);
      waiting.push_back(std::move(job));
      wake.notify_one();
    }
    do {
      session_.poll();
    } while (results.front().wait_for(kPollPeriod) != std::future_status::ready);
    stage.take(taken, results.front().get());
    results.pop_front();
  }
}

}  // namespace bulkmetrics::host
