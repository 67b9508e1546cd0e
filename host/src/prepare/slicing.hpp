#pragma once

#include <span>

#include "prepare/data.hpp"
#include "prepare/validator.hpp"

namespace bulkmetrics::host {

constexpr const char* kSlicesAdvice = "group its values into bands before giving it to `slices`";
constexpr const char* kFoldsAdvice = "for leave-one-out, leave out `fold`";

/// Orders slice keys as `slice_by` does: by the natural order of each column's value in turn.
struct KeyOrder {
  bool operator()(const SliceKey& a, const SliceKey& b) const;
};

/// Throws if the blocks of rows have too many slices between them.
void check_slice_count(std::size_t slices, const SliceKey& example);

/// One slice for each combination of the columns' values that occurs, in natural order. `advice`
/// says what to do if there are too many.
Slicing slice_by(Backend& backend, std::span<const CheckedColumn* const> columns,
                 const char* advice);

/// Writes a slice for messages, as in `country=DE, device=phone`.
std::string name_of(const SliceKey& key);
/// Writes a fold as "FOLD" or "REPEAT/FOLD".
std::string name_of_fold(const SliceKey& key);
/// The names of the key's columns, in sorted order.
std::vector<std::string> columns_of(const SliceKey& key);

}  // namespace bulkmetrics::host
