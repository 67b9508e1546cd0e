// A thread pool that lives no longer than one evaluation, which makes it safe across fork().
#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

class Workers {
 public:
  using Task = std::function<void(i64 task, int worker)>;

  /// 0 means one for each processor that this process may use.
  explicit Workers(int threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  int size() const { return size_; }

  /// Runs tasks 0 to `tasks` - 1, on the caller too, and rethrows the first exception. Threads
  /// start when first needed. `worker` is below `size()` and never in two tasks at once.
  void run(i64 tasks, const Task& task);

  /// Runs `use(range, worker)` over [0, size) in ranges of `grain`.
  template <class Use>
  void run_ranges(i64 size, i64 grain, const Use& use) {
    run(divide_up(size, grain), [&](i64 task, int worker) {
      use(Range{task * grain, min(size, (task + 1) * grain)}, worker);
    });
  }

  /// Has the caller's thread call `poll` before each of its tasks. It may throw to end the work.
  void set_poll(std::function<void()> poll) { poll_ = std::move(poll); }

  void poll() const {
    if (poll_) poll_();
  }

  /// Joins the threads.
  void stop() noexcept;

 private:
  void serve(int worker, u64 seen_round);
  void drain(int worker);
  void noting_failure(const std::function<void()>& work);
  void run_one(const Task& task, i64 index, int worker) const;

  int size_;
  std::function<void()> poll_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable idle_;
  const Task* task_ = nullptr;  // Null between rounds.
  i64 tasks_ = 0;
  std::atomic<i64> next_ = 0;
  u64 round_ = 0;
  int busy_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
};

}  // namespace bulkmetrics::kernels
