// Matches the features, categories, classes and slices of two data sets with each other.
#pragma once

#include <span>

#include "core/problem.hpp"
#include "prepare/data.hpp"

namespace bulkmetrics::host {

/// A feature that is numeric in one data set and categorical in the other.
struct Mismatch {
  std::size_t feature;
  bool current_has_numbers;
  bool as_numbers = false;           // If false, both sides are treated as categories.
  std::vector<std::string> words{};  // These categories do not parse as numbers.
};

/// Finds the mismatched features and decides how to read each. Text that is mostly numbers is read
/// as numbers, because as categories nearly all would differ and one stray word would hide a shift.
std::vector<Mismatch> agree_on_kinds(Problem& reference, Problem& current);
/// Converts the encoded feature as `agree_on_kinds` decided, and warns that its type changed.
void convert_mismatch(const Mismatch& mismatch, PreparedData& reference, PreparedData& current,
                      std::vector<Warning>& warnings);

/// Gives distinct names the spelling that they have in `like`. Exact matches come first and each
/// name is matched once, so "1.1" and "1.10" stay apart where a data set has both.
void respell(std::vector<std::string>& names, const std::vector<std::string>& like);

/// Respells the reference's classes, categories and slices as the current data spells them.
void agree_on_spellings(PreparedData& reference, const PreparedData& current);

/// Returns the reference slice to compare with. A window is compared with the whole reference.
SliceKey reference_key(const SliceKey& current, const std::optional<std::string>& window);

std::vector<SliceKey> keys_of(const Report& report);

/// Extends a report that has no comparisons to the slices `keys`, which include its own. Added
/// slices get undefined results, so that a gate on every slice does not skip them.
void fill_slices(std::span<const SliceKey> keys, const char* note, Report& report);

}  // namespace bulkmetrics::host
