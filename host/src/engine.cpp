// Choosing a back end, and keeping it between calls.
#include "bulkmetrics/engine.hpp"

#include <chrono>
#include <map>

#include "analyses/analyses.hpp"
#include "text.hpp"

namespace bulkmetrics {
namespace {

using host::Backend;
using host::cat;
using host::Problem;
using host::problem_of;
using host::Session;

using ColumnList = std::vector<const Column*>;
using Job = std::function<Report(const Session&)>;

/// Work, in scores to sort, below which starting a GPU and copying to it is not worth while. A
/// resample costs about a hundredth of a sort.
constexpr double kLeastGpuWork = 1e6;
constexpr int kMostThreads = 1024;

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

double work_of(const ColumnList& columns, const Options& options) {
  double values = 0;
  for (const Column* column : columns) values += static_cast<double>(column->size);
  return values / 2 * (1 + static_cast<double>(options.bootstrap.resamples) / 100);
}

/// Passes the share done to the caller's function, but not too often.
class Progress {
 public:
  explicit Progress(const std::function<void(double)>& listener) : listener_(listener) {}

  void advance(double share) {
    share_ = share;
    poll();
  }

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
  double share_ = 0;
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

class Engine::State {
 public:
  explicit State(const EngineOptions& options)
      : options_(options), workers_(options.threads), cpu_(kernels::make_cpu_backend(workers_)) {
    if (options.threads < 0 || options.threads > kMostThreads) {
      throw InputError(cat("the number of threads must be from 0 to ", kMostThreads),
                       "check `threads`");
    }
    if (options.device == Device::Cuda) require_gpu(options.gpu.value_or(0));
  }

  /// Runs a job on the problems and on any further `columns`.
  Report run(std::initializer_list<const Problem*> problems, ColumnList columns,
             const Options& options, const Job& job) {
    for (const Problem* problem : problems) {
      if (problem == nullptr) continue;
      host::check_options(*problem, options);
      for (const Column* column : problem->columns()) columns.push_back(column);
    }
    if (const std::optional<int> home = home_of(columns)) {
      if (options_.device == Device::Cpu || options_.gpu.value_or(*home) != *home) {
        throw InputError(cat("the data is on GPU ", *home, ", but another device was asked for"),
                         "move the data, or use `device=auto`");
      }
      return run_on(*home, job, options);
    }
    if (options_.device == Device::Cpu) return run_on(kHost, job, options);
    if (options_.device == Device::Cuda) return run_on(options_.gpu.value_or(0), job, options);
    return choose_and_run(work_of(columns, options), job, options);
  }

  Report trial_curve(const Trials& trials, Analysis analysis, const Options& options) {
    const Problem problem = problem_of(trials.input);
    return run({&problem}, {&trials.parameter, &trials.split}, options,
               [&](const Session& session) {
                 return host::trial_curve(session, trials, analysis, options);
               });
  }

  void release_scratch() {
    cpu_->release_scratch();
    for (const auto& [device, backend] : gpus_) backend->release_scratch();
  }

 private:
  const kernels::CudaStatus& cuda() {
    if (!cuda_) cuda_ = kernels::cuda_status();
    return *cuda_;
  }

  void require_gpu(int device) {
    if (device >= 0 && device < cuda().devices) return;
    const std::string reason =
        cuda().devices == 0 ? cuda().problem : "there are " + host::counted(cuda().devices, "GPU");
    throw InputError(cat("cannot run on cuda:", device, ": ", reason),
                     "use `device=auto` or `device=cpu`");
  }

  Backend& backend_of(int device) {
    if (device == kHost) return *cpu_;
    if (!gpus_.contains(device)) {
      require_gpu(device);
      gpus_.emplace(device, kernels::make_cuda_backend(device, options_.stream));
    }
    return *gpus_[device];
  }

  Report choose_and_run(double work, const Job& job, const Options& options) {
    // A small job does not even ask for the GPUs, since that alone starts the driver.
    std::string reason = "the job is too small to gain from a GPU";
    std::optional<Warning> failure;
    if (work >= kLeastGpuWork) {
      reason = cuda().problem;
      try {
        if (cuda().devices > 0) return run_on(options_.gpu.value_or(0), job, options);
      } catch (const DeviceError& error) {
        reason = "the GPU failed";
        failure = {"gpu_failed", cat("ran on the CPU after ", error.what())};
      }
    }
    Report report = run_on(kHost, job, options);
    report.backend_note = reason;
    if (failure) report.warnings.push_back(*failure);
    return report;
  }

  Report run_on(int device, const Job& job, const Options& options) {
    Backend& backend = backend_of(device);
    Progress progress(options.progress);
    backend.enter();
    const Finally leave([&] {
      backend.leave();
      if (device != kHost) cpu_->leave();
      workers_.set_poll({});
      workers_.stop();
    });
    if (options.progress) workers_.set_poll([&] { progress.poll(); });
    host::Workspace workspace(backend, device, *cpu_);
    Report report = job({workspace, workers_, [&](double share) { progress.advance(share); }});
    report.backend = device == kHost ? "cpu" : "cuda";
    return report;
  }

  EngineOptions options_;
  kernels::Workers workers_;
  std::unique_ptr<Backend> cpu_;
  std::optional<kernels::CudaStatus> cuda_;
  std::map<int, std::unique_ptr<Backend>> gpus_;
};

Engine::Engine(const EngineOptions& options) : state_(std::make_unique<State>(options)) {}
Engine::Engine(Engine&& other) noexcept = default;
Engine& Engine::operator=(Engine&& other) noexcept = default;
Engine::~Engine() = default;

Report Engine::evaluate(const Input& input, const Options& options) {
  const Problem problem = problem_of(input);
  return state_->run({&problem}, {}, options, [&](const Session& session) {
    return host::evaluate(session, problem, options);
  });
}

Report Engine::best_threshold(const Binary& input, const ThresholdGoal& goal,
                              const Options& options, const std::optional<Binary>& test) {
  const Problem problem = problem_of(input);
  const std::optional<Problem> tested = test ? std::optional(problem_of(*test)) : std::nullopt;
  const Problem* second = tested ? &*tested : nullptr;
  return state_->run({&problem, second}, {}, options, [&](const Session& session) {
    return host::best_threshold(session, problem, second, goal, options);
  });
}

Report Engine::drift(const Drift& input, const Options& options) {
  const Problem reference = problem_of(input.reference);
  const Problem current = problem_of(input.current);
  return state_->run({&reference, &current},
                     input.window ? ColumnList{&*input.window} : ColumnList{}, options,
                     [&](const Session& session) { return host::drift(session, input, options); });
}

Report Engine::learning_curve(const Trials& trials, const Options& options) {
  return state_->trial_curve(trials, Analysis::LearningCurve, options);
}

Report Engine::validation_curve(const Trials& trials, const Options& options) {
  return state_->trial_curve(trials, Analysis::ValidationCurve, options);
}

Report Engine::bias_variance(const Input& runs, const Options& options) {
  const Problem problem = problem_of(runs);
  return state_->run({&problem}, {}, options, [&](const Session& session) {
    return host::bias_variance(session, problem, options);
  });
}

Report Engine::find_leaks(const Dataset& data, const Options& options) {
  const Problem problem = problem_of(data);
  return state_->run({&problem}, {}, options, [&](const Session& session) {
    return host::find_leaks(session, problem, options);
  });
}

void Engine::release_scratch() { state_->release_scratch(); }

int gpu_count() { return kernels::cuda_status().devices; }

}  // namespace bulkmetrics
