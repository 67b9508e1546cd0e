// A scheduler stores the data of an out-of-core job and runs its tasks, locally or on a cluster.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "storage/bytes.hpp"

namespace bulkmetrics::host {

/// Refers to bytes that a scheduler keeps while the handle lives. Only that scheduler can read it.
using Handle = std::shared_ptr<const void>;

/// The serialised arguments and the stored inputs for one call of a task.
struct TaskCall {
  Bytes arguments;
  std::vector<Handle> inputs;
};

struct TaskResult {
  Bytes reply;
  std::vector<Handle> outputs;  // An empty output may have a null handle.
};

struct Stage {
  Bytes task;
  i64 calls = 0;
  std::function<TaskCall(i64)> call_at;
  std::function<void(i64, TaskResult)> take;
  bool has_outputs = true;  // If it is false, the calls give only their replies.
};

class Scheduler {
 public:
  virtual ~Scheduler() = default;

  /// Runs `run_task` for each call. The stage's `call_at` and `take` run on this thread. Results
  /// and errors are delivered in call order, so that floating-point sums repeat exactly.
  virtual void run(const Stage& stage) = 0;
};

}  // namespace bulkmetrics::host
