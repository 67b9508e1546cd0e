#include "prepare/validator.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "bulkmetrics/errors.hpp"
#include "core/label_key.hpp"
#include "core/text.hpp"
#include "core/uploads.hpp"

namespace bulkmetrics::host {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

bool holds_categories(ColumnContent content) {
  return content == ColumnContent::Categories || content == ColumnContent::Classes ||
         content == ColumnContent::Slices;
}

}  // namespace

std::string CheckedColumn::describe(i64 column) const {
  const std::string& name = columns[column].name;
  if (!name.empty()) return cat(role, " column ", quote(name));
  return columns.size() > 1 ? cat(role, " column ", column) : cat(role, " column");
}

const CheckedColumn& Validator::add(std::string role, std::span<const Column> columns,
                                    ColumnContent content) {
  CheckedColumn& checked =
      checked_.emplace_back(CheckedColumn{std::move(role), columns, {}, {}, content});
  check_layout(checked, content);
  checked.view = stage(workspace_, columns, holds_categories(content));
  column_stats(checked);
  if (content != ColumnContent::Slices) check_missing(checked);
  check_range(checked, content);
  return checked;
}

void Validator::column_stats(CheckedColumn& checked) const {
  Backend& backend = workspace_.backend();
  if (checked.content != ColumnContent::Classes || !checked.is_bytes()) {
    checked.stats = backend.column_stats(checked.view);
    return;
  }
  // Counting the bytes gives their range and their distinct values in one pass.
  const DataType type = checked.view.type;
  const std::vector<i64> counts =
      backend
          .count({.rows = rows_, .outer = checked.view, .outer_cells = kernels::kByteValues},
                 nullptr)
          .to_host();
  checked.stats = {{}, type};
  checked.distinct.clear();
  for (i64 value = 0; value < kernels::kByteValues; ++value) {
    if (counts[value] == 0) continue;
    const i64 number =
        type == DataType::Int8 && value > INT8_MAX ? value - kernels::kByteValues : value;
    const u64 ordinal = checked.distinct.emplace_back(kernels::ordinal_of(number));
    checked.stats.extent =
        checked.stats.extent + kernels::Extent<u64>::of(ordinal, kernels::ordinal_of_zero(type));
  }
  std::sort(checked.distinct.begin(), checked.distinct.end());
}

void Validator::check_layout(const CheckedColumn& checked, ColumnContent content) const {
  for (i64 index = 0; index < std::ssize(checked.columns); ++index) {
    const Column& column = checked.columns[index];
    const auto fail = [&](const std::string& problem) {
      throw InputError(cat(checked.describe(index), problem));
    };
    const i64 element = size_of(column.type);
    if (column.size != rows_) {
      fail(cat(" has ", counted(column.size, "row"), " but the ", checked_.front().role, "s have ",
               rows_));
    }
    if (column.data == nullptr) fail(" has no data");
    if (reinterpret_cast<std::uintptr_t>(column.data) % element != 0 ||
        column.stride % element != 0) {
      fail(" is not aligned to the size of its values");
    }
    if (column.categories && !holds_categories(content)) {
      fail(" holds text where numbers are needed");
    }
    if (column.categories && is_floating(column.type))
      fail(" has categories but is not of integers");
  }
}

void Validator::check_missing(const CheckedColumn& checked) {
  const bool coded = checked.categories().has_value();
  if (!checked.stats.has_nan() && !(coded && checked.stats.min() < 0)) return;
  const kernels::Accepted present{.low = coded ? 0 : -kInfinity};
  if (missing_ == Missing::Error) {
    require(checked, present, "missing value",
            checked.role == "score"
                ? "pass `missing=drop` to skip such rows, but score a ranking's missed items -inf"
                : "pass `missing=drop` to skip such rows");
  }
  complete_.push_back({checked.view, present});
}

void Validator::check_range(const CheckedColumn& checked, ColumnContent content) {
  // The column's minimum and maximum usually settle a check without another pass. A NaN hides them
  // and forces the pass, which accepts NaNs because missing values are handled separately.
  const auto check = [&](kernels::Accepted accepted, const char* what) {
    const ColumnStats& stats = checked.stats;
    const bool settled = accepted(stats.min()) && accepted(stats.max()) &&
                         !(accepted.whole && is_floating(stats.type));
    accepted.nan = true;
    if (!settled) require(checked, accepted, what);
  };
  if (const auto& categories = checked.categories()) {
    check({.high = static_cast<double>(categories->size()) - 1}, "unnamed category code");
  }
  if (content == ColumnContent::Weights || content == ColumnContent::Counts)
    check({.low = 0}, "negative value");
  if (content == ColumnContent::Weights || content == ColumnContent::Counts ||
      content == ColumnContent::Finite) {
    check({.low = -kLargest, .high = kLargest}, "infinite value");
  }
  if (content == ColumnContent::Counts) {
    check({.whole = true}, "fractional value");
    check({.high = static_cast<double>(kMaxRows) / static_cast<double>(rows_)}, "oversized value");
    if (!(checked.stats.min() > 0)) counted_.push_back({checked.view, {.low = 1}});
  }
}

void Validator::require(const CheckedColumn& checked, kernels::Accepted accepted, const char* what,
                        const char* advice) const {
  Backend& backend = workspace_.backend();
  const kernels::Rejected rejected = backend.reject({checked.view, accepted});
  if (rejected.count == 0) return;
  const i64 columns = checked.view.columns;
  const i64 column = rejected.first % columns;
  const i64 count = columns == 1
                        ? rejected.count
                        : backend.reject({column_of(checked.view, column), accepted}).count;
  throw InputError(cat(checked.describe(column), " has ", faults(count, what)), advice,
                   rejected.first / columns);
}

void Validator::ignore(const CheckedColumn& checked, const std::string& label) {
  const auto leave_out = [&](double stored) {
    if (std::isnan(stored) || stored < checked.stats.min() || stored > checked.stats.max()) return;
    counted_.push_back({checked.view, {.nan = true, .except = stored}});
  };
  const std::string key = label_key(label);
  if (!checked.categories()) return leave_out(parse_number(key));
  for (std::size_t code = 0; code < checked.categories()->size(); ++code) {
    if (label_key((*checked.categories())[code]) == key) leave_out(static_cast<double>(code));
  }
}

std::string Validator::faults(i64 found, std::string_view noun) const {
  return (partial_ ? "at least " : "") + counted(found, noun);
}

void check_any_left(i64 rows, i64 dropped_rows, i64 all_rows) {
  if (all_rows == 0) throw InputError("there are no rows");
  if (rows == 0)
    throw InputError(dropped_rows == all_rows ? "every row has a missing value"
                                              : "every count is 0, or every label is ignored");
}

void Validator::finish() {
  Backend& backend = workspace_.backend();
  if (!complete_.empty()) {
    kept_ = backend.select(complete_);
    dropped_rows_ = rows_ - kept_.size();
  }
  if (!counted_.empty()) {
    complete_.insert(complete_.end(), counted_.begin(), counted_.end());
    kept_ = backend.select(complete_);
  }
  if (complete_.empty()) return;
  if (!partial_) check_any_left(kept_.size(), dropped_rows_, rows_);
  rows_ = kept_.size();
  if (rows_ == 0) return;
  for (CheckedColumn& checked : checked_) {
    const View compact = workspace_.allocate(checked.view.type, rows_, checked.view.columns);
    backend.copy(checked.view, kept_.data(), compact);
    checked.view = compact;
    column_stats(checked);
  }
}

}  // namespace bulkmetrics::host
