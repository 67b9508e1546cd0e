#include "parts/steps.hpp"

namespace bulkmetrics::host {

Bytes run_step(Work& work, const Bytes& step, const Bytes& order) {
  return std::visit(
      [&]<class S>(const S& chosen) {
        const auto own = from_bytes<OrderOf<S>>(order);
        try {
          return to_bytes(chosen.run(work, own));
        } catch (const InputError& error) {
          if constexpr (std::is_same_v<OrderOf<S>, Block>) {
            if (error.row())
              throw InputError(error.problem(), error.advice(), *error.row() + own.first_row);
          }
          throw;
        }
      },
      from_bytes<Step>(step));
}

}  // namespace bulkmetrics::host
