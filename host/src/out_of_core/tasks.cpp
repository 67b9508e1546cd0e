#include "out_of_core/tasks.hpp"

namespace bulkmetrics::host {

Batch batch_of(const TaskContext& context, const BlockSettings& settings, const Block& block) {
  Batch batch = context.inputs.empty() ? *context.borrowed : unpack(context.inputs[0]);
  batch.narrow(block.rows);
  batch.task = settings.task;
  if (settings.resamples_groups) batch.rows.cluster = batch.group;
  return batch;
}

std::deque<Metric> metrics_named(const std::vector<std::string>& names, Task task) {
  std::deque<Metric> metrics;
  for (const std::string& name : names) metrics.push_back(parse_metric(name, task));
  return metrics;
}

Bytes run_task(TaskContext& context, const Bytes& task, const Bytes& arguments) {
  return std::visit(
      [&]<class S>(const S& chosen) {
        const auto own = from_bytes<ArgumentsOf<S>>(arguments);
        i64 first_row = 0;
        if constexpr (std::is_same_v<ArgumentsOf<S>, Block>) first_row = own.first_row;
        return counting_rows_from(first_row, [&] { return to_bytes(chosen.run(context, own)); });
      },
      from_bytes<WorkerTask>(task));
}

}  // namespace bulkmetrics::host
