#include "out_of_core/local_scheduler.hpp"

#include <chrono>
#include <future>

namespace bulkmetrics::host {
namespace {

struct Stopped : std::exception {};

/// Threads that take tasks in order. Those that have not started when it goes are dropped.
class Crew {
 public:
  using Task = std::packaged_task<TaskResult(i64 resample)>;

  explicit Crew(i64 resamples) : lanes_(resamples) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    wake_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  bool is_stopping() const { return stopping_; }

  std::future<TaskResult> submit(Task task) {
    std::future<TaskResult> outcome = task.get_future();
    if (std::ssize(threads_) < lanes_)
      threads_.emplace_back(&Crew::serve, this, std::ssize(threads_));
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    wake_.notify_one();
    return outcome;
  }

 private:
  void serve(i64 resample) {
    while (true) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
      if (stopping_) return;
      Task task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task(resample);
    }
  }

  i64 lanes_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Task> tasks_;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace

LocalScheduler::LocalScheduler(const Session& session, i64 bytes, SpillStore& spill_store,
                               const Batch* borrowed)
    : session_(session), bytes_(bytes), spill_store_(spill_store), borrowed_(borrowed) {
  // This also waits for the caller's stream, which may still be writing the columns.
  session.workspace.backend().release_scratch();
  const int threads = session.workers.size();
  lanes_.emplace_back(EngineOptions{.threads = (threads + 1) / 2});
  if (threads > 1 || session.workspace.device() != kHost)
    lanes_.emplace_back(EngineOptions{.threads = std::max(threads / 2, 1)});
}

TaskResult LocalScheduler::run_call(Runner& resample, const Bytes& task, const TaskCall& call,
                                    const std::function<void(double)>& poll) const {
  TaskResult outcome;
  resample.run_on(session_.workspace.device(), poll, [&](const Session& session) {
    session.workspace.backend().limit(task_bytes() / 2);
    TaskContext context{session.workspace, {}, borrowed_};
    for (const Handle& input : call.inputs)
      context.inputs.push_back(static_cast<const SpillStore::Entry*>(input.get())->read());
    outcome.reply = run_task(context, task, call.arguments);
    for (Bytes& output : context.outputs)
      outcome.outputs.push_back(output.size > 0 ? spill_store_.put(std::move(output)) : nullptr);
    return Report{};
  });
  return outcome;
}

void LocalScheduler::run(const Stage& stage) {
  constexpr std::chrono::milliseconds kPatience{50};
  std::deque<std::future<TaskResult>> running;
  Crew crew(resamples());
  const auto check = [&crew](double /*share*/) {
    if (crew.is_stopping()) throw Stopped();
  };
  for (i64 taken = 0, started = 0; taken < stage.calls; ++taken) {
    for (; started < std::min(taken + 2 * resamples(), stage.calls); ++started) {
      running.push_back(crew.submit(
          Crew::Task([this, &stage, check, call = stage.call_at(started)](i64 resample) {
            return run_call(lanes_[resample], stage.task, call, check);
          })));
    }
    do {
      session_.poll();
    } while (running.front().wait_for(kPatience) != std::future_status::ready);
    stage.take(taken, running.front().get());
    running.pop_front();
  }
}

}  // namespace bulkmetrics::host
