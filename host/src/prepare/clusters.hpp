// Keys for the draws of clusters. They come from the clusters' values alone, so that a cluster
// draws the same counts in every block of rows that it has some in.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "prepare/categories.hpp"

namespace bulkmetrics::host {

/// Up to this many clusters are keyed by rank, which gives each of the first its own jackknife
/// group. More are keyed by id.
constexpr std::size_t kFewClusters = 4096;

/// A whole number that a double holds exactly: the one that the text spells, or else a hash.
i64 id_of(std::string_view text);

struct Clusters : Codes {
  Array<i64> keys;  // Of each code.
};

/// `all` has the ids of all blocks, as in `InputSummary`. It is null if this is the only one.
Clusters number_clusters(Backend& backend, const CheckedColumn& column, const std::set<i64>* all);

/// The id of each of the column's ordinals, where NaN is a missing one.
std::vector<double> ids_of(const CheckedColumn& column, const std::vector<u64>& ordinals);

/// The column's ids, as `InputSummary` holds them.
std::set<i64> few_ids(Backend& backend, const CheckedColumn& column);

}  // namespace bulkmetrics::host
