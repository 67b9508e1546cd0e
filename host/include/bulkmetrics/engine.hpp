#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "bulkmetrics/analyses.hpp"
#include "bulkmetrics/inputs.hpp"
#include "bulkmetrics/options.hpp"
#include "bulkmetrics/report.hpp"

namespace bulkmetrics {

namespace host {
class Runner;
}  // namespace host

enum class Device : std::uint8_t {
  Auto,  ///< Uses the GPU that holds the data, or for host data any GPU if the job is large.
  Cpu,
  Cuda,  ///< Fails if there is no GPU.
};

struct EngineOptions {
  Device device = Device::Auto;
  std::optional<int> gpu{};  ///< By default the one that holds the data, else the first.
  int threads = 0;           ///< 0 means one for each processor that the process may use.
  /// A `cudaStream_t` of that GPU for all work. Without one the engine makes its own, which waits
  /// for the default stream.
  std::optional<void*> stream{};
};

/// Evaluates predictions, and keeps its scratch memory for the next call.
///
/// An engine serves one thread at a time; separate engines are independent. No thread and no GPU
/// work outlives a call. Bad input throws `InputError`, and a CUDA failure `DeviceError`.
class Engine {
 public:
  explicit Engine(const EngineOptions& options = {});
  Engine(Engine&& other) noexcept;
  Engine& operator=(Engine&& other) noexcept;
  ~Engine();

  Report evaluate(const Input& input, const Options& options = {});

  /// Finds the best threshold in each slice and evaluates it on `test`, or else out of bag. The
  /// saving is measured against the model's own threshold.
  Report best_threshold(const Binary& input, const ThresholdGoal& goal = {},
                        const Options& options = {}, const std::optional<Binary>& test = {});

  /// Distances between the two data sets' outputs and features and, if they have labels, the change
  /// in the label rate and in each metric.
  Report drift(const Drift& input, const Options& options = {});

  /// Training and validation values against the training size, or against a hyperparameter.
  Report learning_curve(const Trials& trials, const Options& options = {});
  Report validation_curve(const Trials& trials, const Options& options = {});

  /// Each model of the input is one training run. The loss is squared for regression, else 0-1.
  Report bias_variance(const Input& runs, const Options& options = {});

  /// How well each feature alone predicts the label.
  Report find_leaks(const Dataset& data, const Options& options = {});

  /// Searches combinations of the features for the slices in which a model does worst or, with
  /// several models, in which each later one falls furthest behind the first.
  Report find_slices(const Dataset& data, const SliceSearch& search = {},
                     const Options& options = {});

  /// Frees the scratch memory.
  void release_memory();

 private:
  friend class host::Runner;
  std::unique_ptr<host::Runner> runner_;
};

/// The number of GPUs that this build can use here.
int gpu_count();

}  // namespace bulkmetrics
