#include "core/backends.hpp"

#include <atomic>
#include <chrono>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

constexpr int kMaxThreads = 1024;

/// Passes the share done to the caller's function, but not too often.
class Progress {
 public:
  explicit Progress(const ProgressListener& listener) : listener_(listener) {}

  /// Any thread may call this.
  void set(double share) { share_ = share; }

  void poll() {
    if (!listener_ || Clock::now() < due_) return;
    listener_(share_);
    due_ = Clock::now() + kPeriod;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPeriod{100};

  const ProgressListener& listener_;
  Clock::time_point due_ = Clock::now() + kPeriod;
  std::atomic<double> share_ = 0;
};

/// Calls a function when it goes out of scope.
template <class F>
class Finally {
 public:
  explicit Finally(F action) : action_(std::move(action)) {}
  Finally(const Finally&) = delete;
  Finally& operator=(const Finally&) = delete;
  ~Finally() { action_(); }

 private:
  F action_;
};

}  // namespace

Backends::Backends(const EngineOptions& options)
    : options_(options), workers_(options.threads), cpu_(kernels::make_cpu_backend(workers_)) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw InputError(cat("the number of threads must be from 0 to ", kMaxThreads),
                     "check `threads`");
  }
  if (options.device == Device::Cuda) require_gpu(options.gpu.value_or(0));
}

void Backends::run_on(int device, const ProgressListener& listener,
                      const std::function<void(const Session&)>& work) {
  Progress progress(listener);
  const auto in_session = [&](const kernels::Poll& poll) {
    Backend& backend = backend_of(device);
    const Finally leave([&] {
      workers_.set_poll({});
      backend.leave();
      if (device != kHost) cpu_->leave();
      workers_.stop();
    });
    if (listener) workers_.set_poll(poll);
    Workspace workspace(backend, device, *cpu_);
    const auto advance = [&](double share) {
      progress.set(share);
      poll();
    };
    work({workspace, workers_, advance, poll});
  };
  const kernels::Poll poll = [&] { progress.poll(); };
  if (device == kHost) {
    in_session(poll);
  } else {
    require_gpu(device);
    kernels::on_gpu(device, poll, in_session);
  }
}

void Backends::release_scratch() {
  cpu_->release_scratch();
  for (const auto& gpu : gpus_)
    kernels::on_gpu(gpu.first, {},
                    [&](const kernels::Poll& /*poll*/) { gpu.second->release_scratch(); });
}

const kernels::CudaStatus& Backends::cuda() {
  if (!cuda_) cuda_ = kernels::cuda_status();
  return *cuda_;
}

void Backends::require_gpu(int device) {
  if (device >= 0 && device < cuda().devices) return;
  const std::string reason =
      cuda().devices == 0 ? cuda().problem : "there are " + counted(cuda().devices, "GPU");
  throw InputError(cat("cannot run on cuda:", device, ": ", reason),
                   "use `device=auto` or `device=cpu`");
}

Backend& Backends::backend_of(int device) {
  if (device == kHost) return *cpu_;
  if (!gpus_.contains(device))
    gpus_.emplace(device, kernels::make_cuda_backend(device, options_.stream, workers_));
  return *gpus_[device];
}

}  // namespace bulkmetrics::host
