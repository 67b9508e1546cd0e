// Lining up the categories, classes and slices of two data sets.
#pragma once

#include <cmath>
#include <map>
#include <span>
#include <utility>

#include "data.hpp"
#include "text.hpp"

namespace bulkmetrics::host {

/// What a value keeps whatever type it was stored in: "1", "1.0" and "True" are the same, and so is
/// a fraction in float32 and in float64.
inline std::string meaning_of(const std::string& name) {
  std::string word = name;
  for (char& letter : word)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  if (word == "true" || word == "yes") return "1";
  if (word == "false" || word == "no") return "0";
  const double number = parse_number(name);
  if (!(std::abs(number) < 0x1p53)) return name;
  return number == std::floor(number) ? shortest(number) : shortest(static_cast<float>(number));
}

inline SliceKey meaning_of(SliceKey key) {
  for (auto& [column, value] : key) {
    if (value) value = meaning_of(*value);
  }
  return key;
}

/// Gives distinct names the spelling that they have in `like`. Exact matches come first and each
/// name is matched once, so "1.1" and "1.10" stay apart where a data set has both.
template <class Name>
void respell(std::vector<Name>& names, const std::vector<Name>& like) {
  std::map<Name, bool> is_shared;
  for (const Name& name : like) is_shared.emplace(name, false);
  for (const Name& name : names) {
    if (const auto found = is_shared.find(name); found != is_shared.end()) found->second = true;
  }
  std::map<Name, const Name*> unmatched;
  for (const auto& [name, shared] : is_shared) {
    if (!shared) unmatched.emplace(meaning_of(name), &name);
  }
  for (Name& name : names) {
    if (unmatched.empty() || is_shared.contains(name)) continue;
    if (const auto match = unmatched.extract(meaning_of(name))) name = *match.mapped();
  }
}

/// The reference takes the current data's spelling of classes, categories and slices.
inline void agree_on_spellings(Data& reference, const Data& current) {
  respell(reference.classes, current.classes);
  for (std::size_t index = 0; index < reference.features.size(); ++index) {
    auto& before = reference.features[index].categories;
    const auto& after = current.features[index].categories;
    if (before && after) respell(before->keys, after->keys);
  }
  for (std::size_t index = 0; index < reference.slicings.size(); ++index)
    respell(reference.slicings[index].keys, current.slicings[index].keys);
}

/// The slice of the reference that a slice of the current data is set against.
inline SliceKey reference_key(const SliceKey& current, const std::optional<std::string>& window) {
  return current.size() == 1 && current[0].first == window ? SliceKey{} : current;
}

inline std::vector<SliceKey> keys_of(const Report& report) {
  std::vector<SliceKey> keys;
  keys.reserve(report.slices.size());
  for (const Slice& slice : report.slices) keys.push_back(slice.key);
  return keys;
}

/// Gives a report without comparisons the slices `keys`, which include its own. The results of the
/// new ones are undefined, so that a gate on every slice does not pass them over.
inline void fill_slices(std::span<const SliceKey> keys, const char* note, Report& report) {
  if (keys.size() == report.slices.size()) return;
  std::map<SliceKey, std::size_t> old_places;
  for (const Slice& slice : report.slices) old_places.emplace(slice.key, old_places.size());
  std::vector<std::vector<Result>> of_slice(report.slices.size());
  for (const Result& result : report.results) of_slice[result.slice].push_back(result);

  const std::vector<Slice> old_slices = std::exchange(report.slices, {});
  std::vector<i32> new_places(old_slices.size());
  report.results.clear();
  for (const SliceKey& key : keys) {
    const auto place = static_cast<i32>(report.slices.size());
    const auto found = old_places.find(key);
    const bool absent = found == old_places.end();
    report.slices.push_back(absent ? Slice{key} : old_slices[found->second]);
    if (!absent) new_places[found->second] = place;
    for (const Result& result : of_slice[absent ? 0 : found->second]) {
      report.results.push_back(
          absent ? Result{{.model = result.model, .quantity = result.quantity, .note = note}}
                 : result);
      report.results.back().slice = place;
    }
  }
  for (Finding& finding : report.findings) {
    if (finding.slice) finding.slice = new_places[*finding.slice];
  }
}

}  // namespace bulkmetrics::host
