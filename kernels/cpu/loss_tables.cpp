#include "kernels/cpu/loss_tables.hpp"

namespace bulkmetrics::kernels {
namespace {

constexpr i64 kBatch = 256;
constexpr i64 kEntriesPerTask = i64{1} << 15;

/// One instruction adds the four sums of a cell.
using Packed [[gnu::vector_size(sizeof(LossSums)), gnu::may_alias]] = i64;

void fill_table(FeatureSet set, LossSums* table, TableEntries entries) {
  auto* cells = reinterpret_cast<Packed*>(table);
  const auto* sums = reinterpret_cast<const Packed*>(entries.sums);
  // Cells are found a batch ahead of being added to, in a loop that vectorises.
  std::array<i32, kBatch> found;
  for (i64 first = 0; first < entries.size; first += kBatch) {
    const i64 used = min(kBatch, entries.size - first);
    for (i64 entry = 0; entry < used; ++entry) found[entry] = entries.cell(set, first + entry);
    BM_UNROLL for (i64 entry = 0; entry < used; ++entry) cells[found[entry]] += sums[first + entry];
  }
}

}  // namespace

/// Each table belongs to one thread, in whose cache it stays.
void fill_tables(Workers& workers, Isa isa, const LossTables& tables, const TableEntries& entries) {
  const i64 grain = divide_up(kEntriesPerTask, max<i64>(entries.size, 1));
  workers.run_ranges(tables.longest.size(), grain, [&](Range range, int /*worker*/) {
    run_vectorised(isa, [&] {
      for (i64 set = tables.longest.begin + range.begin; set < tables.longest.begin + range.end;
           ++set)
        fill_table(tables.sets[set], tables.cells + tables.sets[set].first_cell, entries);
    });
  });
}

}  // namespace bulkmetrics::kernels
