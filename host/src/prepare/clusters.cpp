#include "prepare/clusters.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "kernels/common/ids.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::is_id;

/// Finds the id of each ordinal, none of them missing. Only text and fractions go through the host.
Array<i64> find_ids(Backend& backend, const CheckedColumn& column, const Array<u64>& ordinals) {
  const kernels::Accepted whole{-kernels::kLargestId, kernels::kLargestId, true};
  if (!column.categories() &&
      (!is_floating(column.view.type) || backend.reject({column.view, whole}).count == 0)) {
    return backend.ids(ordinals, column.view.type);
  }
  const std::vector<double> ids = ids_of(column, ordinals.to_host());
  return {backend.memory(), {ids.begin(), ids.end()}};
}

}  // namespace

i64 id_of(std::string_view text) {
  if (const double number = parse_number(text); is_id(number) && shortest(number) == text)
    return static_cast<i64>(number);
  kernels::TextHash hash;
  for (const char letter : text) hash.add(static_cast<u8>(letter));
  return hash.id();
}

std::vector<double> ids_of(const CheckedColumn& column, const std::vector<u64>& ordinals) {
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

Clusters number_clusters(Backend& backend, const CheckedColumn& column, const std::set<i64>* all) {
  const Array<u64> ordinals = distinct_ordinals(backend, column);
  Clusters clusters{number_ids(backend, column, ordinals), find_ids(backend, column, ordinals)};
  if (all != nullptr && all->size() > kFewClusters) return clusters;

  const View ids = view_of(clusters.keys);
  const ColumnStats stats = backend.column_stats(ids);
  const Array<u64> sorted = backend.distinct(ids, stats);
  if (sorted.size() > static_cast<i64>(kFewClusters)) return clusters;
  const Array<i32> ranks = backend.encode(ids, stats, sorted, nullptr);
  if (all == nullptr) {
    clusters.keys = backend.integers(view_of(ranks));
    return clusters;
  }
  // Other blocks have clusters that this one lacks, so its ranks leave gaps.
  const std::vector<i64> everywhere(all->begin(), all->end());
  std::vector<i64> among_all;
  for (const u64 ordinal : sorted.to_host()) {
    const auto id = static_cast<i64>(ordinal - kernels::kWideZero);
    among_all.push_back(std::lower_bound(everywhere.begin(), everywhere.end(), id) -
                        everywhere.begin());
  }
  clusters.keys = look_up(backend, ranks, among_all);
  return clusters;
}

std::set<i64> few_ids(Backend& backend, const CheckedColumn& column) {
  std::set<i64> few;
  for (const i64 id : find_ids(backend, column, distinct_ordinals(backend, column)).to_host()) {
    if (few.size() > kFewClusters) break;
    few.insert(id);
  }
  return few;
}

}  // namespace bulkmetrics::host
