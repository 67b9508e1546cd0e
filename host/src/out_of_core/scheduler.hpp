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
struct Call {
  Bytes order;
  std::vector<Handle> inputs;
};

struct Outcome {
  Bytes reply;
  std::vector<Handle> outputs;  // That of an empty output may be null.
};

struct Round {
  Bytes step;
  i64 calls = 0;
  std::function<Call(i64)> call_at;
  std::function<void(i64, Outcome)> take;
};

class Site {
 public:
  virtual ~Site() = default;

  /// Has `run_step` run for each call. Both functions of the round run on this thread, and outcomes
  /// and errors are taken in the order of the calls, so that sums repeat exactly.
  virtual void run(const Round& round) = 0;
};

}  // namespace bulkmetrics::host
