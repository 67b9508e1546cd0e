// Gives each cluster the key that its random draws depend on. Keys come from the clusters' values
// alone, so that a cluster draws the same counts in every block that holds some of its rows.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "prepare/categories.hpp"

namespace bulkmetrics::host {

/// Up to this many clusters are keyed by rank, so that a small number of them get one jackknife
/// group each. With more clusters, the key is the id.
constexpr std::size_t kFewClusters = 4096;

/// Returns an id that is exact in a double: the integer that the text spells, or else its hash.
i64 id_of(std::string_view text);

struct Clusters : Codes {
  Array<i64> keys;  // One key for each code.
};

/// `all` holds the `few_ids` of all blocks together. It is null if this is the only block.
Clusters number_clusters(Backend& backend, const CheckedColumn& column, const std::set<i64>* all);

/// Returns the id of each of the column's ordinals, or NaN for a missing value.
std::vector<double> ids_of(const CheckedColumn& column, const std::vector<u64>& ordinals);

/// Collects the column's distinct ids, and stops once it has more than `kFewClusters`.
std::set<i64> few_ids(Backend& backend, const CheckedColumn& column);

}  // namespace bulkmetrics::host
