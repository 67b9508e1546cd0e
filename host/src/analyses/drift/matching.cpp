#include "analyses/drift/matching.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "analyses/numbers.hpp"
#include "core/label_key.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

std::string match_key(const std::string& name) { return loose_label_key(name); }

SliceKey match_key(SliceKey key) {
  for (auto& [column, value] : key) {
    if (value) value = match_key(*value);
  }
  return key;
}

template <class Name>
void respell_any(std::vector<Name>& names, const std::vector<Name>& like) {
  std::map<Name, bool> is_shared;
  for (const Name& name : like) is_shared.emplace(name, false);
  for (const Name& name : names) {
    if (const auto found = is_shared.find(name); found != is_shared.end()) found->second = true;
  }
  std::map<Name, const Name*> unmatched;
  for (const auto& [name, shared] : is_shared) {
    if (!shared) unmatched.emplace(match_key(name), &name);
  }
  for (Name& name : names) {
    if (unmatched.empty() || is_shared.contains(name)) continue;
    if (const auto match = unmatched.extract(match_key(name))) name = *match.mapped();
  }
}

}  // namespace

void respell(std::vector<std::string>& names, const std::vector<std::string>& like) {
  respell_any(names, like);
}

std::vector<Mismatch> agree_on_kinds(Problem& reference, Problem& current) {
  std::vector<Mismatch> mismatches;
  for (std::size_t index = 0; index < current.features.size(); ++index) {
    Variable& before = reference.features[index];
    Variable& after = current.features[index];
    if (before.categorical == after.categorical) continue;
    Mismatch& mismatch = mismatches.emplace_back(Mismatch{index, before.categorical});
    if (const auto& names = (before.categorical ? before : after).column->categories) {
      std::copy_if(names->begin(), names->end(), std::back_inserter(mismatch.words),
                   [](const std::string& name) { return std::isnan(parse_number(name)); });
      mismatch.as_numbers = 2 * mismatch.words.size() <= names->size();
    }
    if (!mismatch.as_numbers) before.categorical = after.categorical = true;
  }
  return mismatches;
}

void convert_mismatch(const Mismatch& mismatch, PreparedData& reference, PreparedData& current,
                      std::vector<Warning>& warnings) {
  const PreparedData& numeric = mismatch.current_has_numbers ? current : reference;
  PreparedData& other = mismatch.current_has_numbers ? reference : current;
  Feature& text = other.features[mismatch.feature];
  // A column with only missing values has no real type, so it gets no warning about a change.
  const bool empty =
      !text.categories->keys[0][0].second ||
      numeric.backend().reject({numeric.features[mismatch.feature].numbers.view, {}}).count ==
          numeric.rows;
  std::string outcome = "so its values count as categories";
  if (mismatch.as_numbers) {
    text.numbers = numbers_in(other, *text.categories);
    text.categories.reset();
    outcome = "where it is read as numbers";
    if (!mismatch.words.empty())
      outcome += cat(", with ", quote_some(mismatch.words), " as missing");
  }
  if (empty) return;
  warnings.push_back(
      {"feature_changed_type", cat(quote(text.name), " holds numbers in the ",
                                   mismatch.current_has_numbers ? "current" : "reference",
                                   " data but not in the other, ", outcome)});
}

void agree_on_spellings(PreparedData& reference, const PreparedData& current) {
  respell(reference.classes, current.classes);
  for (std::size_t index = 0; index < reference.features.size(); ++index) {
    auto& before = reference.features[index].categories;
    const auto& after = current.features[index].categories;
    if (before && after) respell_any(before->keys, after->keys);
  }
  for (std::size_t index = 0; index < reference.slicings.size(); ++index)
    respell_any(reference.slicings[index].keys, current.slicings[index].keys);
}

SliceKey reference_key(const SliceKey& current, const std::optional<std::string>& window) {
  return current.size() == 1 && current[0].first == window ? SliceKey{} : current;
}

std::vector<SliceKey> keys_of(const Report& report) {
  std::vector<SliceKey> keys;
  keys.reserve(report.slices.size());
  for (const Slice& slice : report.slices) keys.push_back(slice.key);
  return keys;
}

void fill_slices(std::span<const SliceKey> keys, const char* note, Report& report) {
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
