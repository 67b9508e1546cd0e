#include "out_of_core/tasks.hpp"

namespace bulkmetrics::host {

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
