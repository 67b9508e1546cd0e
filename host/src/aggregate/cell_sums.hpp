// Sums the terms of rows in the cells of each slice, by the way that suits the size of the tables.
#pragma once

#include "aggregate/aggregator.hpp"

namespace bulkmetrics::host {

class CellSums {
 public:
  /// What the cells and terms point to must outlive this.
  CellSums(SamplingDesign& design, const Cells& cells, const Terms& terms)
      : design_(design), cells_(cells), terms_(terms) {}

  Tallies tally(Range slices, const Resampling& resampling);

 private:
  Tallies sum_in_one_table(Range slices, const Resampling& resampling);
  Tallies sum_arranged(Range slices, const Resampling& resampling);
  View arranged(const View& column);
  const Grouping& grouping();

  SamplingDesign& design_;
  Cells cells_;
  Terms terms_;
  std::optional<Grouping> grouping_;
  std::map<DrawKind, Array<Sums>> tables_;  // Of all slices, for their later batches.
  std::map<ColumnIdentity, std::shared_ptr<Array<u8>>> arranged_;
};

}  // namespace bulkmetrics::host
