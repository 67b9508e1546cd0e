#include "clusters.hpp"

#include <algorithm>
#include <cmath>

#include "text.hpp"

namespace bulkmetrics::host {
namespace {

constexpr double kExact = 0x1p53;

bool is_id(double number) { return std::abs(number) < kExact && number == std::floor(number); }

std::vector<i64> keys_of(const Staged& column, const std::vector<u64>& ordinals) {
  const std::vector<double> ids = ids_of(column, ordinals);
  return {ids.begin(), ids.end()};
}

std::set<i64> first_few(const std::vector<i64>& ids) {
  std::set<i64> few;
  for (auto id = ids.begin(); id != ids.end() && few.size() <= kFewClusters; ++id) few.insert(*id);
  return few;
}

}  // namespace

i64 id_of(std::string_view text) {
  if (const double number = parse_number(text); is_id(number) && shortest(number) == text)
    return static_cast<i64>(number);
  u64 hash = 0xCBF29CE484222325ULL;  // FNV-1a, whose last letters Philox spreads over all bits.
  for (const char letter : text) hash = (hash ^ static_cast<u8>(letter)) * 0x100000001B3ULL;
  const auto words = kernels::philox(0, hash, 0, 0);
  return static_cast<i64>((u64{words[0]} << 32 | words[1]) >> 11);
}

std::vector<double> ids_of(const Staged& column, const std::vector<u64>& ordinals) {
  std::vector<double> ids;
  ids.reserve(ordinals.size());
  for (const u64 ordinal : ordinals) {
    double id = kernels::number_of(ordinal, column.view.type);
    if (column.categories() || !is_id(id)) {
      const std::optional<std::string> name = name_of(ordinal, column);
      id = name ? static_cast<double>(id_of(*name)) : kNaN;
    }
    ids.push_back(id);
  }
  return ids;
}

Clusters number_clusters(Backend& backend, const Staged& column, const std::set<i64>* all) {
  const std::vector<u64> ordinals = distinct_ordinals(backend, column, kMostCodes, "");
  Clusters clusters{number_in_order(backend, column.view, column.survey, ordinals),
                    keys_of(column, ordinals)};
  const std::set<i64> few = all != nullptr ? *all : first_few(clusters.keys);
  if (few.size() > kFewClusters) return clusters;
  const std::vector<i64> sorted(few.begin(), few.end());
  for (i64& key : clusters.keys)
    key = std::lower_bound(sorted.begin(), sorted.end(), key) - sorted.begin();
  return clusters;
}

std::set<i64> few_ids(Backend& backend, const Staged& column) {
  return first_few(keys_of(column, distinct_ordinals(backend, column, kMostCodes, "")));
}

}  // namespace bulkmetrics::host
