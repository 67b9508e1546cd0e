#include "prepare/validator.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

bool holds_categories(Content content) {
  return content == Content::Categories || content == Content::Classes ||
         content == Content::Slices;
}

}  // namespace

std::string Staged::describe(i64 column) const {
  const std::string& name = columns[column].name;
  if (!name.empty()) return cat(role, " column ", quote(name));
  return columns.size() > 1 ? cat(role, " column ", column) : cat(role, " column");
}

const Staged& Intake::add(std::string role, std::span<const Column> columns, Content content) {
  Staged& staged = staged_.emplace_back(Staged{std::move(role), columns, {}, {}, content});
  check_layout(staged, content);
  staged.view = workspace_.stage(columns, holds_categories(content));
  survey(staged);
  if (content != Content::Slices) check_missing(staged);
  check_range(staged, content);
  return staged;
}

void Intake::survey(Staged& staged) const {
  Backend& backend = workspace_.backend();
  if (staged.content != Content::Classes || !staged.is_bytes()) {
    staged.survey = backend.survey(staged.view);
    return;
  }
  // Counting the bytes gives their range and their distinct values in one pass.
  const DataType type = staged.view.type;
  const std::vector<i64> counts =
      backend
          .count({.rows = rows_, .outer = staged.view, .outer_cells = kernels::kByteValues},
                 nullptr)
          .to_host();
  staged.survey = {{}, type};
  staged.distinct.clear();
  for (i64 value = 0; value < kernels::kByteValues; ++value) {
    if (counts[value] == 0) continue;
    const i64 number =
        type == DataType::Int8 && value > INT8_MAX ? value - kernels::kByteValues : value;
    const u64 ordinal = staged.distinct.emplace_back(kernels::ordinal_of(number));
    staged.survey.extent =
        staged.survey.extent + kernels::Extent<u64>::of(ordinal, kernels::ordinal_of_zero(type));
  }
  std::sort(staged.distinct.begin(), staged.distinct.end());
}

void Intake::check_layout(const Staged& staged, Content content) const {
  for (i64 index = 0; index < std::ssize(staged.columns); ++index) {
    const Column& column = staged.columns[index];
    const auto fail = [&](const std::string& problem) {
      throw InputError(cat(staged.describe(index), problem));
    };
    const i64 element = size_of(column.type);
    if (column.size != rows_) {
      fail(cat(" has ", counted(column.size, "row"), " but the ", staged_.front().role, "s have ",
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

void Intake::check_missing(const Staged& staged) {
  const bool coded = staged.categories().has_value();
  if (!staged.survey.has_nan() && !(coded && staged.survey.min() < 0)) return;
  const kernels::Accepted present{.low = coded ? 0 : -kInfinity};
  if (missing_ == Missing::Error) {
    require(staged, present, "missing value", "pass `missing=drop` to skip such rows");
  }
  complete_.push_back({staged.view, present});
}

void Intake::check_range(const Staged& staged, Content content) {
  // The survey settles most columns without another pass. A NaN, dealt with before, hides the
  // range.
  const auto check = [&](kernels::Accepted accepted, const char* what) {
    const Survey& survey = staged.survey;
    const bool settled = accepted(survey.min()) && accepted(survey.max()) &&
                         !(accepted.whole && is_floating(survey.type));
    accepted.nan = true;
    if (!settled) require(staged, accepted, what);
  };
  if (const auto& categories = staged.categories()) {
    check({.high = static_cast<double>(categories->size()) - 1}, "unnamed category code");
  }
  if (content == Content::Weights || content == Content::Counts)
    check({.low = 0}, "negative value");
  if (content == Content::Weights || content == Content::Counts || content == Content::Finite) {
    check({.low = -kLargest, .high = kLargest}, "infinite value");
  }
  if (content == Content::Counts) {
    check({.whole = true}, "fractional value");
    check({.high = static_cast<double>(kMostRows) / static_cast<double>(rows_)}, "oversized value");
    if (!(staged.survey.min() > 0)) counted_ = {staged.view, {.low = 1}};
  }
}

void Intake::require(const Staged& staged, kernels::Accepted accepted, const char* what,
                     const char* advice) const {
  Backend& backend = workspace_.backend();
  const kernels::Rejected rejected = backend.reject({staged.view, accepted});
  if (rejected.count == 0) return;
  const i64 columns = staged.view.columns;
  const i64 column = rejected.first % columns;
  const i64 count = columns == 1 ? rejected.count
                                 : backend.reject({column_of(staged.view, column), accepted}).count;
  throw InputError(cat(staged.describe(column), " has ", faults(count, what)), advice,
                   rejected.first / columns);
}

std::string Intake::faults(i64 found, std::string_view noun) const {
  return (partial_ ? "at least " : "") + counted(found, noun);
}

void check_any_left(i64 rows, i64 dropped_rows, i64 all_rows) {
  if (all_rows == 0) throw InputError("there are no rows");
  if (rows == 0)
    throw InputError(dropped_rows == all_rows ? "every row has a missing value"
                                              : "every count is 0");
}

void Intake::finish() {
  Backend& backend = workspace_.backend();
  if (!complete_.empty()) {
    kept_ = backend.select(complete_);
    dropped_rows_ = rows_ - kept_.size();
  }
  if (counted_) {
    complete_.push_back(*counted_);
    kept_ = backend.select(complete_);
  }
  if (complete_.empty()) return;
  if (!partial_) check_any_left(kept_.size(), dropped_rows_, rows_);
  rows_ = kept_.size();
  if (rows_ == 0) return;
  for (Staged& staged : staged_) {
    const View compact = workspace_.allocate(staged.view.type, rows_, staged.view.columns);
    backend.copy(staged.view, kept_.data(), compact);
    staged.view = compact;
    survey(staged);
  }
}

}  // namespace bulkmetrics::host
