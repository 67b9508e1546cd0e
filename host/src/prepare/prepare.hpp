// Checks and encodes the input, either all at once or one block of rows at a time.
#pragma once

#include <deque>

#include "bulkmetrics/errors.hpp"
#include "prepare/data.hpp"
#include "prepare/input_summary.hpp"
#include "prepare/labels.hpp"

namespace bulkmetrics::host {

std::string model_name(const Problem& problem, std::size_t index);

/// Whether the groups serve as the clusters. They do unless the method takes none.
bool resamples_groups(const Problem& problem, const Bootstrap& settings);
Warning groups_warning(bool are_resampled);

/// Throws `InputError` for anything that cannot be evaluated.
PreparedData prepare(Workspace& workspace, Problem problem, const Options& options);

/// Says what is needed from a block of rows, so that other columns are not uploaded or encoded.
struct PrepareScope {
  bool partial = false;
  std::optional<i32> slicing{};  // By default all slicings are needed.
  bool clusters = true;
};

/// Says which rows are left out.
struct RowFilter {
  Missing missing = Missing::Error;
  std::optional<std::string> ignored_label{};

  BM_FIELDS(missing, ignored_label)
};

inline RowFilter filter_of(const Options& options) {
  return {options.missing, options.ignore_label};
}

using NamedColumns = std::map<std::string, const CheckedColumn*>;

class Preparation {
 public:
  /// Stages and checks every column.
  Preparation(Workspace& workspace, const Problem& problem, const RowFilter& filter,
              PrepareScope scope = {});

  InputSummary input_summary() const;
  const i64* kept_rows() const { return validator_.kept_rows(); }
  /// Encodes all but the slicings. There must be rows. `whole` summarises all blocks, if several.
  /// `groups` then holds the `few_group_ids` of all blocks together.
  PreparedData encode(const InputSummary* whole = nullptr,
                      const std::set<i64>* groups = nullptr) const;
  std::set<i64> few_group_ids() const { return few_ids(workspace_.backend(), *group_); }

  /// Counts the slicings. The whole data comes first, and the folds last.
  i32 slicings() const { return static_cast<i32>(slices_.size()) + (folds_.empty() ? 1 : 2); }
  Slicing slicing(i32 number) const;

 private:
  /// Removes the rows that do not count, and notes the slices, folds and classes that had no
  /// others.
  void drop_rows(const std::optional<std::string>& ignored_label);
  const CheckedColumn* output(std::size_t model) const;
  std::optional<ColumnStats> range_of_output(std::size_t model) const;

  std::map<std::string, std::optional<ColumnStats>> named_ranges() const;

  Workspace& workspace_;
  const Problem& problem_;
  PrepareScope scope_;
  bool is_masked_;
  std::vector<ModelData> models_;
  Validator validator_;
  std::deque<std::vector<Column>> ordered_;
  ClassColumns labels_;
  std::vector<const CheckedColumn*> scores_;
  std::vector<ClassColumns> predictions_;
  std::vector<std::map<SummaryPart, const CheckedColumn*>> summaries_;
  std::vector<const CheckedColumn*> samples_;
  std::vector<NamedColumns>
      named_;  // Each model's own columns for formulas, and those of all models.
  const CheckedColumn* weight_ = nullptr;
  const CheckedColumn* count_ = nullptr;
  const CheckedColumn* cluster_ = nullptr;
  const CheckedColumn* group_ = nullptr;
  const CheckedColumn* time_ = nullptr;
  std::vector<const CheckedColumn*> folds_;  // The repeat and the fold, where given.
  std::vector<const CheckedColumn*> features_;
  std::vector<std::vector<const CheckedColumn*>> slices_;
  std::set<SliceKey> vanished_slices_;
};

Warning dropped_rows(i64 rows);

/// Runs `work` on a block that starts at row `first`, and shifts the row in any error to match.
template <class Work>
auto counting_rows_from(i64 first, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    if (!error.row()) throw;
    throw InputError(error.problem(), error.advice(), *error.row() + first);
  }
}

/// The report fields that depend only on the input summary, and so are the same for every block.
struct ReportHeader {
  std::vector<std::string> classes;
  std::vector<ModelSummary> models;
  std::vector<Warning> warnings;

  BM_FIELDS(classes, models, warnings)
};

ReportHeader describe(const PreparedData& data);

/// Builds the data for an aggregator that holds the rows itself. `keys` has each slicing's keys.
PreparedData data_without_rows(Workspace& workspace, const Problem& problem,
                               const InputSummary& whole, const ReportHeader& header,
                               std::vector<std::vector<SliceKey>> keys, Missing missing);

}  // namespace bulkmetrics::host
