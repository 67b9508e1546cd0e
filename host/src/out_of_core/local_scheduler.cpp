#include "out_of_core/local_scheduler.hpp"

#include <chrono>
#include <future>

namespace bulkmetrics::host {
namespace {

struct Stopped : std::exception {};

/// Threads that take tasks in order. Those that have not started when it goes are dropped.
class Crew {
 public:
  using Task = std::packaged_task<Outcome(i64 lane)>;

  explicit Crew(i64 lanes) : lanes_(lanes) {}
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

  std::future<Outcome> submit(Task task) {
    std::future<Outcome> outcome = task.get_future();
    if (std::ssize(threads_) < lanes_)
      threads_.emplace_back(&Crew::serve, this, std::ssize(threads_));
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    wake_.notify_one();
    return outcome;
  }

 private:
  void serve(i64 lane) {
    while (true) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
      if (stopping_) return;
      Task task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task(lane);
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

LocalSite::LocalSite(const Session& session, i64 bytes, Spool& spool, const Batch* borrowed)
    : session_(session), bytes_(bytes), spool_(spool), borrowed_(borrowed) {
  // This also waits for the caller's stream, which may still be writing the columns.
  session.workspace.backend().release_scratch();
  const int threads = session.workers.size();
  lanes_.emplace_back(EngineOptions{.threads = (threads + 1) / 2});
  if (threads > 1 || session.workspace.device() != kHost)
    lanes_.emplace_back(EngineOptions{.threads = std::max(threads / 2, 1)});
}

Outcome LocalSite::run_call(Runner& lane, const Bytes& step, const Call& call,
                            const std::function<void(double)>& poll) const {
  Outcome outcome;
  lane.run_on(session_.workspace.device(), poll, [&](const Session& session) {
    session.workspace.backend().limit(step_bytes() / 2);
    Work work{session.workspace, {}, borrowed_};
    for (const Handle& input : call.inputs)
      work.inputs.push_back(static_cast<const Spool::Entry*>(input.get())->read());
    outcome.reply = run_step(work, step, call.order);
    for (Bytes& output : work.outputs)
      outcome.outputs.push_back(output.size > 0 ? spool_.put(std::move(output)) : nullptr);
    return Report{};
  });
  return outcome;
}

void LocalSite::run(const Round& round) {
  constexpr std::chrono::milliseconds kPatience{50};
  std::deque<std::future<Outcome>> running;
  Crew crew(lanes());
  const auto check = [&crew](double /*share*/) {
    if (crew.is_stopping()) throw Stopped();
  };
  for (i64 taken = 0, started = 0; taken < round.calls; ++taken) {
    for (; started < std::min(taken + 2 * lanes(), round.calls); ++started) {
      running.push_back(
          crew.submit(Crew::Task([this, &round, check, call = round.call_at(started)](i64 lane) {
            return run_call(lanes_[lane], round.step, call, check);
          })));
    }
    do {
      session_.poll();
    } while (running.front().wait_for(kPatience) != std::future_status::ready);
    round.take(taken, running.front().get());
    running.pop_front();
  }
}

}  // namespace bulkmetrics::host
