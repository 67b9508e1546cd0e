#include "runtime/memory_plan.hpp"

#include <cmath>

#include "core/text.hpp"
#include "evaluate/support.hpp"
#include "out_of_core/aggregator.hpp"
#include "out_of_core/local_scheduler.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::kNoLimit;

/// Calls that need fewer bytes than this skip asking for the free memory, which would slow them.
constexpr double kSurelyFree = 0x1p26;
/// The rows may take this share of the memory, and the rest is left for the tallies.
constexpr double kShareOfRows = 0.75;

bool on_gpu(const Session& session) { return session.workspace.device() != kHost; }

i64 room_in(Backend& backend, const Options& options) {
  return std::min(options.memory_limit.value_or(kNoLimit), backend.free_bytes());
}

double need_of(const Session& session, const Problem& problem, i64 rows, const Options& options) {
  return footprint_of(problem, options, on_gpu(session)).row * static_cast<double>(rows) /
         kShareOfRows;
}

i64 room_for(const Session& session, double need, const Options& options) {
  if (!on_gpu(session) && need < kSurelyFree) return options.memory_limit.value_or(kNoLimit);
  return room_in(session.workspace.backend(), options);
}

/// Only an explicit limit refuses a call. Without one it is tried, as `need` is an upper estimate.
void refuse_over_limit(const std::string& what, double need, const Options& options) {
  if (need <= static_cast<double>(options.memory_limit.value_or(kNoLimit))) return;
  throw InputError(cat(what, " needs all rows in memory at once, which takes up to ",
                       std::ceil(need / 1e6), " MB"),
                   "raise `memory_limit`");
}

bool runs_whole(const Session& session, const Problem& problem, double need, bool fits_host,
                const Options& options) {
  const i64 room = room_for(session, need, options);
  if (!fits_host || need > static_cast<double>(room)) {
    const std::optional<std::string> obstacle = obstacle_to(Mode::OutOfCore, problem, options);
    if (!obstacle) return false;
    refuse_over_limit(*obstacle, need, options);
  }
  session.workspace.backend().limit(room);
  return true;
}

/// Tasks get half of the memory, and the spill store and the merged tallies get a quarter each.
Report run_locally(const Session& session, SpillStore& spill_store, const Batch& shape,
                   const Batch* borrowed, const std::vector<StoredBatch>& batches,
                   const Options& options) {
  Backend& backend = session.workspace.backend();
  const i64 room = std::min(room_in(backend, options), room_in(session.workspace.cpu(), options));
  backend.limit(room / 2);
  LocalScheduler scheduler(session, room / 2, spill_store, borrowed);
  return evaluate_out_of_core(session, scheduler, {scheduler.task_bytes(), scheduler.slots()},
                              shape, batches, options);
}

Report run_batches(const Session& session, const Batch& shape, const BatchStore& batches,
                   const Options& options) {
  const Problem problem = shape.problem();
  // Joining the batches needs room for a full copy beside the batches themselves.
  const auto joining =
      static_cast<double>(batches.bytes() + batches.rows() * shape.bytes_per_row());
  const double need =
      need_of(session, problem, batches.rows(), options) + (on_gpu(session) ? 0 : joining);
  const bool fits_host =
      !on_gpu(session) || joining < static_cast<double>(room_in(session.workspace.cpu(), options));
  if (runs_whole(session, problem, need, fits_host, options)) {
    Batch all = join(session.workspace.cpu(), batches.all());
    all.task = shape.task;
    return evaluate(session, all.problem(), options);
  }
  std::vector<StoredBatch> stored;
  for (const auto& [packed, rows] : batches.all()) stored.push_back({packed, rows});
  return run_locally(session, batches.spill_store(), shape, nullptr, stored, options);
}

}  // namespace

Report evaluate_to_fit(const Session& session, const Problem& problem, const Options& options) {
  const i64 rows = problem.size();
  if (runs_whole(session, problem, need_of(session, problem, rows, options), true, options))
    return evaluate(session, problem, options);
  const Batch batch(problem);
  const auto spill_store =
      std::make_shared<SpillStore>(room_in(session.workspace.cpu(), options) / 4);
  return run_locally(session, *spill_store, batch, &batch, {{nullptr, rows}}, options);
}

Report evaluate_batches(Runner& runner, const Batch& shape, const BatchStore& batches,
                        const Options& options) {
  const auto values = static_cast<double>(batches.rows() * std::ssize(shape.problem().columns()));
  return runner.run_on_host_data(values, options, [&](const Session& session) {
    return run_batches(session, shape, batches, options);
  });
}

void require_fit(const Session& session, const char* analysis,
                 std::initializer_list<const Problem*> problems, const Options& options) {
  constexpr double kBytesToRank = 48;  // Ranking one column takes this much for each row.
  double need = 0;
  for (const Problem* problem : problems) {
    if (problem == nullptr || problem->columns().empty()) continue;
    const i64 rows = problem->columns()[0]->size;
    need += need_of(session, *problem, rows, options) + kBytesToRank * static_cast<double>(rows);
  }
  refuse_over_limit(analysis, need, options);
  session.workspace.backend().limit(room_for(session, need, options));
}

}  // namespace bulkmetrics::host
