// Reads the class that a column's name stands for, as in "prob_cat" or "p1".
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/task.hpp"

namespace bulkmetrics::host {

using Places = std::vector<std::size_t>;

/// The names "0" to `size` - 1.
Names numbers_below(i64 size);

/// Looser than `label_key`: letter case, spaces, underscores and zeros in front of a number do not
/// count either, and "yes" and "pos" are 1.
std::string stem_key(const std::string& stem);

/// The names less each prefix and suffix that they all share, from the names as they are to the
/// shortest stems. No cut divides a number.
std::vector<Names> readings_of(const Names& names);

/// Where each of `wanted` stands among `names`, if both name the same distinct classes once their
/// shared prefixes and suffixes are left out.
std::optional<Places> places_of(const Names& wanted, const Names& names);

/// Whether the names suggest some other order than `classes`, without naming all of them.
bool hint_at_another_order(const Names& classes, const Names& names);

/// The same, where only words count. Numbers may count the columns and not the classes.
bool name_other_classes(const Names& classes, const Names& names);

/// Where each class's column stands among `names`: by the `leaders`' names, else by the `declared`
/// classes or their numbers, else by position. Throws if the names leave that in doubt.
Places match_columns(const Names& leaders, const Names& declared, const Names& names);

}  // namespace bulkmetrics::host
