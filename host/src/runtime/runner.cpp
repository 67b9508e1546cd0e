#include "runtime/runner.hpp"

#include <cmath>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "evaluate/check_options.hpp"

namespace bulkmetrics::host {
namespace {

/// Estimates whether a GPU would finish a job on host data sooner. A resample costs about a
/// hundredth of a sort on the GPU, and a fortieth of a sort on the CPU.
bool gains_from_gpu(double rows, double resamples, int threads, int gpu) {
  constexpr double kMinRows = 1e5;
  constexpr double kSecondsToStartCuda = 0.3;
  constexpr double kCpuSecondsPerRow = 5e-9;
  if (rows * (1 + resamples / 100) < kMinRows) return false;
  // Threads are limited by memory bandwidth, so the speed-up is taken as their square root.
  const double cpu_seconds = rows * kCpuSecondsPerRow * (1 + resamples / 40) / std::sqrt(threads);
  return cpu_seconds > kSecondsToStartCuda || kernels::cuda_has_started(gpu);
}

/// Returns the GPU that holds any of the columns, and throws if they are on different GPUs.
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

}  // namespace

Report Runner::run(std::initializer_list<const Problem*> problems, ColumnList columns,
                   const Options& options, const Job& job) {
  for (const Problem* problem : problems) {
    if (problem == nullptr) continue;
    check_options(*problem, options);
    for (const Column* column : problem->columns()) columns.push_back(column);
  }
  const auto recorded = [&](Report report) {
    if (problems.size() > 0) record_settings(**problems.begin(), options, report);
    return report;
  };
  if (const std::optional<int> home = home_of(columns)) {
    if (engine_options().device == Device::Cpu || engine_options().gpu.value_or(*home) != *home) {
      throw InputError(cat("the data is on GPU ", *home, ", but another device was asked for"),
                       "move the data, or use `device=auto`");
    }
    return recorded(report_on(*home, options.progress, job));
  }
  double values = 0;
  for (const Column* column : columns) values += static_cast<double>(column->size);
  return recorded(run_on_host_data(values, options, job));
}

Report Runner::run_on_host_data(double values, const Options& options, const Job& job) {
  const int gpu = engine_options().gpu.value_or(0);
  if (engine_options().device != Device::Auto)
    return report_on(engine_options().device == Device::Cpu ? kHost : gpu, options.progress, job);

  // A small job does not even ask for the GPUs, since that alone starts the driver.
  std::string reason = "the job is too small to gain from a GPU";
  std::optional<Warning> failure;
  if (gains_from_gpu(values / 2, static_cast<double>(options.bootstrap.resamples), threads(),
                     gpu)) {
    reason = cuda().problem;
    try {
      if (cuda().devices > 0) return report_on(gpu, options.progress, job);
    } catch (const DeviceError& error) {
      reason = "the GPU failed";
      failure = {"gpu_failed", cat("ran on the CPU after ", error.what())};
    }
  }
  Report report = report_on(kHost, options.progress, job);
  report.backend_note = reason;
  if (failure) report.warnings.push_back(*failure);
  return report;
}

void Runner::run_beside(const Column& column, const ProgressListener& listener,
                        const std::function<void(const Session&)>& use) {
  if (column.device == kHost) return run_on(kHost, listener, use);
  run({}, {&column}, {.progress = listener}, [&](const Session& session) {
    use(session);
    return Report{};
  });
}

Report Runner::report_on(int device, const ProgressListener& listener, const Job& job) {
  Report report;
  run_on(device, listener, [&](const Session& session) { report = job(session); });
  report.backend = device == kHost ? "cpu" : "cuda";
  return report;
}

}  // namespace bulkmetrics::host
