// Lining up the features, categories, classes and slices of two data sets.
#pragma once

#include <span>

#include "core/problem.hpp"
#include "prepare/data.hpp"

namespace bulkmetrics::host {

/// A feature that is numbers on one side only.
struct Mismatch {
  std::size_t feature;
  bool current_has_numbers;
  bool as_numbers = false;           // Else both sides count as categories.
  std::vector<std::string> words{};  // The text that is no number.
};

/// Text of mostly numbers is read as numbers. As categories they would nearly all differ, and one
/// stray word would hide any shift.
std::vector<Mismatch> agree_on_kinds(Problem& reference, Problem& current);
/// Carries that out once the data is encoded, and warns of it.
void convert_mismatch(const Mismatch& mismatch, PreparedData& reference, PreparedData& current,
                      std::vector<Warning>& warnings);

/// Gives distinct names the spelling that they have in `like`. Exact matches come first and each
/// name is matched once, so "1.1" and "1.10" stay apart where a data set has both.
void respell(std::vector<std::string>& names, const std::vector<std::string>& like);

/// The reference takes the current data's spelling of classes, categories and slices.
void agree_on_spellings(PreparedData& reference, const PreparedData& current);

/// The slice of the reference that a slice of the current data is set against.
SliceKey reference_key(const SliceKey& current, const std::optional<std::string>& window);

std::vector<SliceKey> keys_of(const Report& report);

/// Gives a report without comparisons the slices `keys`, which include its own. The results of the
/// new ones are undefined, so that a gate on every slice does not pass them over.
void fill_slices(std::span<const SliceKey> keys, const char* note, Report& report);

}  // namespace bulkmetrics::host
