#pragma once

#include <map>

#include "bulkmetrics/engine.hpp"
#include "core/session.hpp"

namespace bulkmetrics::host {

using ProgressListener = std::function<void(double)>;

/// The CPU back end and one for each GPU that has been used. They last between calls, so that their
/// scratch memory is reused.
class Backends {
 public:
  explicit Backends(const EngineOptions& options);

  /// Runs `work` on `device`, which is the number of a GPU or `kHost`.
  void run_on(int device, const ProgressListener& listener,
              const std::function<void(const Session&)>& work);
  void release_scratch();

  const EngineOptions& engine_options() const { return options_; }
  int threads() const { return workers_.size(); }
  /// The first call starts the CUDA driver.
  const kernels::CudaStatus& cuda();

 private:
  void require_gpu(int device);
  Backend& backend_of(int device);

  EngineOptions options_;
  kernels::Workers workers_;
  std::unique_ptr<Backend> cpu_;
  std::optional<kernels::CudaStatus> cuda_;
  std::map<int, std::unique_ptr<Backend>> gpus_;
};

}  // namespace bulkmetrics::host
