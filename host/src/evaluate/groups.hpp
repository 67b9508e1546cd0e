// In a mean or ranking task with groups, each group gets its values first and then counts as one
// row. Slices, weights, clusters and intervals then work as they do for any mean.
#pragma once

#include "evaluate/plan.hpp"

namespace bulkmetrics::host {

bool is_judged_by_group(const Problem& problem);

inline kernels::Grading grading_of(const Options& options) {
  return {options.gain == Gain::Exponential, options.relevant_from};
}

/// The groups of some prepared rows, each of which lies within them whole.
class Groups {
 public:
  Groups(const Problem& problem, PreparedData& data);

  /// Gives each group its values of one model's metrics.
  void judge(const std::deque<Metric>& metrics, kernels::Grading grading, ModelData& model) const;
  /// Replaces the rows by the groups. Throws if a group's rows differ in weight, cluster, slice,
  /// fold or feature.
  void replace_rows() const;

  /// Keeps a value for each group until the call ends.
  View keep(Array<double> values) const;
  [[noreturn]] void fail(const std::string& problem, const char* advice, i64 row) const;

  PreparedData& data;
  Backend& backend;
  const i64 size;
  const Grouping grouping;
  const Array<i64> first_rows;

 private:
  void judge_formulas(const std::map<std::string, std::string>& formulas, ModelData& model) const;
  View take_shared(const std::string& what, const View& of_row) const;
  void take_shared(const std::string& what, Array<i32>& codes) const;
  void take_shared(const std::string& what, const View& of_row, const View& of_group) const;

  bool has_all_rows_;
};

/// Judges the groups for every model, and replaces the rows by them.
void reduce_to_groups(const Problem& problem, const std::deque<Metric>& metrics,
                      kernels::Grading grading, PreparedData& data);

/// Describes the data as so many groups, each of which counts once.
void count_groups_as_rows(i64 groups, PreparedData& data);

}  // namespace bulkmetrics::host
