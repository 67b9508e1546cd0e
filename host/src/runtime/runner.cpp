#include "runtime/runner.hpp"

#include <atomic>
#include <chrono>
#include <cmath>

#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

constexpr int kMaxThreads = 1024;

/// Whether a GPU would finish a job on host data sooner. A resample costs about a hundredth of a
/// sort there, and a fortieth on the CPU.
bool gains_from_gpu(double rows, double resamples, int threads, int gpu) {
  constexpr double kMinRows = 1e5;
  constexpr double kSecondsToStartCuda = 0.3;
  constexpr double kCpuSecondsPerRow = 5e-9;
  if (rows * (1 + resamples / 100) < kMinRows) return false;
  // Memory, not arithmetic, limits many threads.
  const double cpu_seconds = rows * kCpuSecondsPerRow * (1 + resamples / 40) / std::sqrt(threads);
  return cpu_seconds > kSecondsToStartCuda || kernels::cuda_has_started(gpu);
}

/// The GPU that holds any of the columns.
std::optional<int> home_of(const ColumnList& columns) {
  std::optional<int> home;
  for (const Column* column : columns) {
    if (column->device == kHost) continue;
    if (home && *home != column->device) {
      throw InputError(cat("the columns are on GPUs ", *home, " and ", column->device),
                       "move them to one");
    }
    home = column->device;
  }
  return home;
}

/// Passes the share done to the caller's function, but not too often.
class Progress {
 public:
  explicit Progress(const std::function<void(double)>& listener) : listener_(listener) {}

  /// From any thread.
  void set(double share) { share_ = share; }

  void poll() {
    if (!listener_ || Clock::now() < due_) return;
    listener_(share_);
    due_ = Clock::now() + kPeriod;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPeriod{100};

  const std::function<void(double)>& listener_;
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

Runner::Runner(const EngineOptions& options)
    : options_(options), workers_(options.threads), cpu_(kernels::make_cpu_backend(workers_)) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw InputError(cat("the number of threads must be from 0 to ", kMaxThreads),
                     "check `threads`");
  }
  if (options.device == Device::Cuda) require_gpu(options.gpu.value_or(0));
}

Report Runner::run(std::initializer_list<const Problem*> problems, ColumnList columns,
                   const Options& options, const Task& task) {
  for (const Problem* problem : problems) {
    if (problem == nullptr) continue;
    check_options(*problem, options);
    for (const Column* column : problem->columns()) columns.push_back(column);
  }
  if (const std::optional<int> home = home_of(columns)) {
    if (options_.device == Device::Cpu || options_.gpu.value_or(*home) != *home) {
      throw InputError(cat("the data is on GPU ", *home, ", but another device was asked for"),
                       "move the data, or use `device=auto`");
    }
    return run_on(*home, options.progress, task);
  }
  double values = 0;
  for (const Column* column : columns) values += static_cast<double>(column->size);
  return run_on_host_data(values, options, task);
}

Report Runner::run_on_host_data(double values, const Options& options, const Task& task) {
  const int gpu = options_.gpu.value_or(0);
  if (options_.device != Device::Auto)
    return run_on(options_.device == Device::Cpu ? kHost : gpu, options.progress, task);

  // A small job does not even ask for the GPUs, since that alone starts the driver.
  std::string reason = "the job is too small to gain from a GPU";
  std::optional<Warning> failure;
  if (gains_from_gpu(values / 2, static_cast<double>(options.bootstrap.resamples), workers_.size(),
                     gpu)) {
    reason = cuda().problem;
    try {
      if (cuda().devices > 0) return run_on(gpu, options.progress, task);
    } catch (const DeviceError& error) {
      reason = "the GPU failed";
      failure = {"gpu_failed", cat("ran on the CPU after ", error.what())};
    }
  }
  Report report = run_on(kHost, options.progress, task);
  report.backend_note = reason;
  if (failure) report.warnings.push_back(*failure);
  return report;
}

Report Runner::run_on(int device, const Listener& listener, const Task& task) {
  Progress progress(listener);
  Report report;
  const auto work = [&](const kernels::Poll& poll) {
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
    report = task({workspace, workers_, advance, poll});
  };
  const kernels::Poll poll = [&] { progress.poll(); };
  if (device == kHost) {
    work(poll);
  } else {
    require_gpu(device);
    kernels::on_gpu(device, poll, work);
  }
  report.backend = device == kHost ? "cpu" : "cuda";
  return report;
}

void Runner::release_scratch() {
  cpu_->release_scratch();
  for (const auto& gpu : gpus_)
    kernels::on_gpu(gpu.first, {},
                    [&](const kernels::Poll& /*poll*/) { gpu.second->release_scratch(); });
}

const kernels::CudaStatus& Runner::cuda() {
  if (!cuda_) cuda_ = kernels::cuda_status();
  return *cuda_;
}

void Runner::require_gpu(int device) {
  if (device >= 0 && device < cuda().devices) return;
  const std::string reason =
      cuda().devices == 0 ? cuda().problem : "there are " + counted(cuda().devices, "GPU");
  throw InputError(cat("cannot run on cuda:", device, ": ", reason),
                   "use `device=auto` or `device=cpu`");
}

Backend& Runner::backend_of(int device) {
  if (device == kHost) return *cpu_;
  if (!gpus_.contains(device))
    gpus_.emplace(device, kernels::make_cuda_backend(device, options_.stream, workers_));
  return *gpus_[device];
}

}  // namespace bulkmetrics::host
