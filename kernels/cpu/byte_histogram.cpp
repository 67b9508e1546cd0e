#include "kernels/cpu/byte_histogram.hpp"

#include <array>
#include <mutex>

namespace bulkmetrics::kernels {
namespace {

constexpr i64 kRowsPerTask = i64{1} << 20;
/// Neighbouring rows often share a cell. With counters of their own they need not wait in turn.
constexpr int kCopies = 4;

template <class CellOf>
void count_range(Range rows, const CellOf& cell_of, u32* counts) {
  i64 row = rows.begin;
  for (; row + kCopies <= rows.end; row += kCopies) {
    std::array<u32, kCopies> cell;
    BM_UNROLL for (int copy = 0; copy < kCopies; ++copy) cell[copy] = cell_of(row + copy);
    BM_UNROLL for (int copy = 0; copy < kCopies; ++copy)++ counts[cell[copy] * kCopies + copy];
  }
  for (; row < rows.end; ++row) ++counts[i64{cell_of(row)} * kCopies];
}

}  // namespace

std::vector<i64> count_byte_cells(Workers& workers, const Cells& cells) {
  const auto* outer = static_cast<const u8*>(cells.outer.view.data);
  const auto* inner = static_cast<const u8*>(cells.inner.view.data);
  std::array<u32, kByteValues> outer_share;
  std::array<u32, kByteValues> inner_share;
  for (int byte = 0; byte < kByteValues; ++byte) {
    outer_share[byte] = cells.outer_share(byte);
    inner_share[byte] = cells.inner_share(byte);
  }

  std::vector<i64> totals(cells.size());
  std::mutex mutex;
  workers.run_ranges(cells.rows, kRowsPerTask, [&](Range rows, int /*worker*/) {
    std::vector<u32> counts(cells.size() * kCopies);
    if (inner == nullptr) {
      count_range(
          rows, [&](i64 row) { return outer_share[outer[row]]; }, counts.data());
    } else {
      count_range(
          rows, [&](i64 row) { return outer_share[outer[row]] + inner_share[inner[row]]; },
          counts.data());
    }
    const std::lock_guard lock(mutex);
    for (std::size_t counter = 0; counter < counts.size(); ++counter)
      totals[counter / kCopies] += counts[counter];
  });
  return totals;
}

}  // namespace bulkmetrics::kernels
