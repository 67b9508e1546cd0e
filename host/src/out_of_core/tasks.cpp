#include "out_of_core/tasks.hpp"

namespace bulkmetrics::host {

Bytes run_step(Work& work, const Bytes& step, const Bytes& order) {
  return std::visit(
      [&]<class S>(const S& chosen) {
        const auto own = from_bytes<OrderOf<S>>(order);
        i64 first_row = 0;
        if constexpr (std::is_same_v<OrderOf<S>, Block>) first_row = own.first_row;
        return counting_rows_from(first_row, [&] { return to_bytes(chosen.run(work, own)); });
      },
      from_bytes<Step>(step));
}

}  // namespace bulkmetrics::host
