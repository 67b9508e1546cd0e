// Where the rows of a job in parts are kept and its steps run: this process, or a cluster.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "storage/bytes.hpp"

namespace bulkmetrics::host {

/// Bytes that a site keeps for as long as this lasts. Only the site knows what it points to.
using Handle = std::shared_ptr<const void>;

/// One run of a step.
struct TaskCall {
  Bytes arguments;
  std::vector<Handle> inputs;
};

struct TaskResult {
  Bytes reply;
  std::vector<Handle> outputs;  // That of an empty output may be null.
};

struct Stage {
  Bytes task;
  i64 calls = 0;
  std::function<TaskCall(i64)> call_at;
  std::function<void(i64, TaskResult)> take;
};

class Scheduler {
 public:
  virtual ~Scheduler() = default;

  /// Has `run_task` run for each call. Both functions of the round run on this thread, and outcomes
  /// and errors are taken in the order of the calls, so that sums repeat exactly.
  virtual void run(const Stage& stage) = 0;
};

}  // namespace bulkmetrics::host
