#include "kernels/cpu/workers.hpp"

#include <sched.h>

#include <chrono>

#include <cmath>
#include <utility>

#include "kernels/cpu/control_groups.hpp"

namespace bulkmetrics::kernels {

namespace {

constexpr std::chrono::milliseconds kTimeBetweenPolls{100};

int allowed_processors() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

/// More threads than the quota pays for would all be stopped for a part of each period.
int usable_processors() {
  static const double kQuota = std::ceil(ControlGroups().processors());
  return static_cast<int>(min<double>(allowed_processors(), kQuota));
}

}  // namespace

Workers::Workers(int threads) : size_(threads > 0 ? threads : usable_processors()) {}

void Workers::run(i64 tasks, const Task& task) {
  if (tasks <= 1 || size_ == 1) {
    for (i64 index = 0; index < tasks; ++index) run_one(task, index, 0);
    return;
  }
  while (std::ssize(threads_) + 1 < min<i64>(size_, tasks)) {
    threads_.emplace_back(&Workers::serve, this, static_cast<int>(threads_.size()) + 1, round_);
  }
  {
    const std::lock_guard lock(mutex_);
    task_ = &task;
    tasks_ = tasks;
    next_ = 0;
    ++round_;
  }
  if (tasks > std::ssize(threads_)) {
    wake_.notify_all();
  } else {
    for (i64 woken = 1; woken < tasks; ++woken) wake_.notify_one();
  }
  drain(0);

  std::unique_lock lock(mutex_);
  while (!idle_.wait_for(lock, kTimeBetweenPolls, [&] { return busy_ == 0; })) {
    lock.unlock();
    noting_failure([&] { poll(); });
    lock.lock();
  }
  task_ = nullptr;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Workers::stop() noexcept {
  if (threads_.empty()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
  stopping_ = false;
}

void Workers::serve(int worker, u64 seen_round) {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [&] { return stopping_ || (task_ != nullptr && round_ != seen_round); });
    if (stopping_) return;
    seen_round = round_;
    ++busy_;
    lock.unlock();
    drain(worker);
    lock.lock();
    if (--busy_ == 0) idle_.notify_one();
  }
}

void Workers::run_one(const Task& task, i64 index, int worker) const {
  if (worker == 0) poll();

  task(index, worker);
}

void Workers::drain(int worker) {
  noting_failure([&] {
    for (i64 index = next_++; index < tasks_; index = next_++) run_one(*task_, index, worker);
  });
}

void Workers::noting_failure(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    next_ = tasks_;
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace bulkmetrics::kernels
