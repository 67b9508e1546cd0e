// Brings columns to the back end, checks every value, and removes the rows that do not count.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "bulkmetrics/options.hpp"
#include "core/workspace.hpp"

namespace bulkmetrics::host {

/// What a column may hold.
enum class ColumnContent : u8 {
  Scores,  // Any number, infinities too.
  Finite,
  Weights,
  Counts,
  Categories,  // Numbers or names.
  Classes,     // The same, for the labels and predictions of a multiclass task.
  Slices,      // Categories that may be missing, as slices and masked labels may.
};

struct CheckedColumn {
  std::string role;  // "label", "score" and so on.
  std::span<const Column> columns;
  View view;
  ColumnStats stats;
  ColumnContent content = ColumnContent::Categories;
  std::vector<u64> distinct{};  // The ordinals that occur, if found along with `stats`.

  bool is_bytes() const { return size_of(view.type) == 1 && view.columns == 1 && view.is_dense(); }
  /// Names the column for messages, as in `score column "p"`.
  std::string describe(i64 column = 0) const;
  const std::optional<std::vector<std::string>>& categories() const {
    return columns.front().categories;
  }
};

void check_any_left(i64 rows, i64 dropped_rows, i64 all_rows);

class Validator {
 public:
  /// A `partial` validator sees only one block of the rows, so dropping all of them is no error.
  Validator(Workspace& workspace, i64 rows, Missing missing, bool partial)
      : workspace_(workspace), rows_(rows), missing_(missing), partial_(partial) {}

  /// The reference lasts as long as the validator, and `finish` updates what it refers to.
  const CheckedColumn& add(std::string role, std::span<const Column> columns,
                           ColumnContent content);
  const CheckedColumn& add(std::string role, const Column& column, ColumnContent content) {
    return add(std::move(role), {&column, 1}, content);
  }

  /// Marks the rows that have this label in the column to be left out.
  void ignore(const CheckedColumn& checked, const std::string& label);
  /// Removes from every column the rows with a missing value, an ignored label or a count of 0.
  void finish();

  i64 rows() const { return rows_; }
  i64 dropped_rows() const { return dropped_rows_; }
  /// The index of each kept row in the caller's columns, or null if no row was left out.
  const i64* kept_rows() const { return kept_.data(); }
  i64 original_row(i64 row) const { return kept_.data() != nullptr ? kept_.fetch(row) : row; }

  /// Formats a count of faults. It says "at least" for a block, since other blocks may have more.
  std::string faults(i64 found, std::string_view noun) const;

 private:
  void column_stats(CheckedColumn& checked) const;
  void check_layout(const CheckedColumn& checked, ColumnContent content) const;
  void check_missing(const CheckedColumn& checked);
  void check_range(const CheckedColumn& checked, ColumnContent content);
  /// Throws unless every value is accepted. `what` names a bad value, as in "negative value".
  void require(const CheckedColumn& checked, kernels::Accepted accepted, const char* what,
               const char* advice = "") const;

  Workspace& workspace_;
  i64 rows_;
  Missing missing_;
  bool partial_;
  std::deque<CheckedColumn> checked_;
  std::vector<kernels::ColumnTest> complete_;
  std::vector<kernels::ColumnTest> counted_;
  Array<i64> kept_;
  i64 dropped_rows_ = 0;
};

}  // namespace bulkmetrics::host
