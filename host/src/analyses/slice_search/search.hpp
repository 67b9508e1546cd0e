// Searches the binned rows of one call for the slices in which one model does worst.
#pragma once

#include "analyses/slice_search/confirm.hpp"
#include "analyses/slice_search/losses.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics::host {

class Search {
 public:
  Search(PreparedData& data, const Problem& problem, const SliceSearch& search,
         const Options& options);

  /// The number of cells that are searched.
  i64 slices() const { return sets_.back().first_cell + sets_.back().cells() - 1; }

  struct Found : Confirmed {
    kernels::Half half = kernels::Half::HeldOut;  // The rows that confirmed the slices.
    bool could_find = true;
    bool is_cut_short = false;  // It confirmed more slices than it may list.
  };

  /// The chance that noise alone gives a slice is at most `share` of the significance `level`.
  Found find(const Session& session, const Metric& metric, i32 model, const RowLosses& losses,
             double level, double share) const;
  /// The mean of a value over the rows of this half that lie outside the slice.
  double mean_outside(const Array<double>& values, const Candidate& slice,
                      kernels::Half half) const;

  SliceKey key_of(const Candidate& slice) const;
  std::string sql_of(const Candidate& slice) const;
  /// Counts the rows of both halves, whether the metric does or not.
  i64 rows_in(const Conditions& conditions) const;
  PreparedData rows_of(const Candidate& slice, kernels::Half half, Workspace& workspace) const;

 private:
  /// Whether some feature divides the rows that count into two parts that are large enough to
  /// judge.
  bool can_find_any(const SearchRows& rows) const;
  std::array<double, kernels::kMaxConditions + 1> all_that_could_be_chosen() const;

  PreparedData& data_;
  Backend& backend_;
  i64 top_;
  i64 min_rows_;
  Array<u8> bins_;
  SearchRows rows_;
  std::vector<FeatureBins> features_;
  std::vector<FeatureSet> sets_;
  kernels::HeldOut held_out_;
};

}  // namespace bulkmetrics::host
