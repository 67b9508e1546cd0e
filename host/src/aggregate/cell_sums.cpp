#include "aggregate/cell_sums.hpp"

#include "aggregate/condense_rule.hpp"

namespace bulkmetrics::host {

Tallies CellSums::tally(Range slices, const Resampling& resampling) {
  const bool is_scattered = !resampling.is_random() && terms_.columns == 1 && cells_.size() > 1;
  if (is_scattered && cells_.size() * resampling.resamples <= kSlotsInCache)
    return sum_in_one_table(slices, resampling);
  if (is_scattered && resampling.kind == DrawKind::Buckets && terms_.known == nullptr)
    return sum_arranged(slices, resampling);
  return sum_slices(design_, grouping(), slices, terms_, design_.units(resampling), resampling);
}

/// Each row is added straight to its own cell, which spares grouping the rows.
Tallies CellSums::sum_in_one_table(Range slices, const Resampling& resampling) {
  Backend& backend = design_.data.backend();
  Array<Sums>& all = tables_[resampling.kind];
  if (all.data() == nullptr) {
    all = backend.sum_cells(cells_, terms_, design_.units(resampling),
                            resampling.kind == DrawKind::Buckets ? resampling.buckets : Buckets{1});
  }
  const i64 width = cells_.size() / cells_.slices;
  const Range own = slices.times(width * resampling.resamples);
  Tallies table{{backend.memory(), own.size()}, width, resampling.resamples};
  const auto numbers = [&](const Sums* first) {
    return dense(first, DataType::Float64, own.size() * kernels::kTerms);
  };
  backend.copy(numbers(all.data() + own.begin), nullptr, numbers(table.sums.data()));
  return table;
}

/// A cell's rows lie far apart, and fetching each takes longer than all else that is done with it.
/// So the columns are first copied in the order of the cells.
Tallies CellSums::sum_arranged(Range slices, const Resampling& resampling) {
  const Grouping& cells = grouping();
  const auto arranged_array = [&]<class T>(const T* array, DataType type) {
    return static_cast<const T*>(arranged(dense(array, type, cells_.rows)).data);
  };
  Terms terms = terms_;
  terms.a = arranged(terms.a);
  terms.b = arranged(terms.b);
  terms.label = arranged_array(terms.label, DataType::UInt8);
  Units units = design_.units(resampling);
  units.key = units.key != nullptr ? arranged_array(units.key, DataType::Int64) : cells.rows.data();
  units.size = arranged_array(units.size, DataType::Int64);
  units.weight = arranged_array(units.weight, DataType::Float64);
  units.bucket = arranged_array(units.bucket, DataType::UInt16);
  const Grouping in_order{
      {}, {design_.data.backend().integers(view_of(cells.offsets.starts)), cells.offsets.entries}};
  return sum_slices(design_, in_order, slices, terms, units, resampling);
}

/// All sums by slice share their copies, for as long as one of them needs each.
View CellSums::arranged(const View& column) {
  if (column.data == nullptr) return column;
  const ColumnIdentity identity{column.data, column.type, column.row_stride};
  std::shared_ptr<Array<u8>>& own = arranged_[identity];
  if (!own && !grouping_) own = design_.arranged[identity].lock();
  if (!own) own = std::make_shared<Array<u8>>(design_.data.backend().arrange(column, grouping()));
  if (!grouping_) design_.arranged[identity] = own;
  return dense(own->data(), column.type, cells_.rows);
}

const Grouping& CellSums::grouping() {
  if (cells_.size() == cells_.slices) return design_.by_slice();
  if (!grouping_) grouping_ = design_.data.backend().group(cells_);
  return *grouping_;
}

}  // namespace bulkmetrics::host
