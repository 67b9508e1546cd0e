// Sums the metrics of queries that need only their top few tie groups. Each group takes one pass
// over items that stay in the cache, which vectorises and has no comparison to mispredict.
#pragma once

#include "kernels/common/queries.hpp"
#include "kernels/requests.hpp"
#include "kernels/stages/arrange.hpp"
#include "kernels/stages/executor.hpp"
#include "kernels/stages/tiles.hpp"

namespace bulkmetrics::kernels {

struct TopGroup {
  u64 ordinal = 0;
  TiedItems tied;
};

/// A GPU keeps the ordinals of a tile in registers, and the CPU in its first cache.
constexpr int kQueryTile = 512;

template <class Reader>
struct QueryRows {
  Reader column;
  View grades;
  Grading grading;
  bool ties_are_alike;  // In the ideal order, tied items have one grade.

  BM_INLINE auto ordinal(i64 row) const { return column.ordinal(row); }
  BM_INLINE TiedItems items(i64 row) const { return grading.item(grades.number(row)); }
};

struct StoredGroups {
  const TopGroup* groups;
  bool ties_are_alike = false;

  BM_INLINE u64 ordinal(i64 entry) const { return groups[entry].ordinal; }
  BM_INLINE TiedItems items(i64 entry) const { return groups[entry].tied; }
};

/// The ordinals of a tile, of which each member of a team holds a share. Zeros fill the last
/// vector.
template <class Ordinal, class Team>
class TileOrdinals {
 public:
  struct Ties {
    u32 size = 0;
    u32 first = kQueryTile;
  };

  template <class Entries>
  BM_INLINE TileOrdinals(const Entries& entries, Range range)
      : size_(static_cast<int>(range.size())), padded_((size_ + kVector - 1) / kVector * kVector) {
    Ordinal highest = 0;
    if constexpr (Team::kSize == 1) {
      for (int place = 0; place < kVector; ++place) own_[padded_ - kVector + place] = 0;
      for (int place = 0; place < size_; ++place)
        own_[place] = entries.ordinal(range.begin + place);
    }
    for_each([&](u32 place, Ordinal& own) {
      if constexpr (Team::kSize > 1)
        own = static_cast<int>(place) < size_ ? entries.ordinal(range.begin + place) : 0;
      highest = max(highest, own);
    });
    top_ = Team::combine(highest, Maximum{});
  }

  BM_INLINE Ordinal top() const { return top_; }

  /// Finds the entries at the top, which then moves down to the next ordinal.
  BM_INLINE Ties pass_top() {
    const Ordinal top = top_;
    Ordinal next = 0;
    u32 ties = 0;
    u32 from_end = 0;
    for_each([&](u32 place, Ordinal own) {
      next = max(next, own & (Ordinal{0} - static_cast<Ordinal>(own < top)));
      ties += static_cast<u32>(own == top);
      from_end = max(from_end, (kQueryTile - place) & (0U - static_cast<u32>(own == top)));
    });
    top_ = Team::combine(next, Maximum{});
    return {Team::combine(ties, Plus{}) - (top == 0 ? padded_ - size_ : 0),
            kQueryTile - Team::combine(from_end, Maximum{})};
  }

 private:
  static constexpr int kVector = max(Team::kSize, 16);

  template <class Use>
  BM_INLINE void for_each(const Use& use) {
    if constexpr (Team::kSize == 1) {
      for (int place = 0; place < (padded_ & -kVector); ++place) use(place, own_[place]);
    } else {
      BM_FOR_LANES(turn, kQueryTile / Team::kSize) {
        if (turn * Team::kSize >= padded_) break;
        use(turn * Team::kSize + Team::member(), own_[turn]);
      }
    }
  }

  alignas(64) Ordinal own_[kQueryTile / Team::kSize];
  int size_;
  int padded_;
  Ordinal top_;
};

/// Sums a query that is one tile. Each tile of a longer one stores its own top groups instead.
template <class Entries>
struct TopsOfTile {
  Entries entries;
  QueryOrder order;
  Tiles tiles;
  i64 groups_per_tile;
  const i64* first_group;  // Of each query.
  TopGroup* groups;

  template <class Team>
  BM_INLINE void operator()(i64 index, Team team) const {
    const Tile tile = tiles[index];
    const bool is_whole = tile.siblings.size() == 1;
    TopGroup* stored =
        groups + first_group[tile.segment] + (index - tile.siblings.begin) * groups_per_tile;
    TileOrdinals<decltype(entries.ordinal(0)), Team> ordinals(entries, tile.entries);
    i64 found = 0;
    for (TiedItems above; above.items < order.depth && ordinals.top() >= order.least;) {
      const u64 ordinal = ordinals.top();
      const auto [ties, first] = ordinals.pass_top();
      if (ties == 0) break;
      const TiedItems tied =
          items_at<Team>(ordinal, ties, {tile.entries.begin + first, tile.entries.end});
      if (is_whole) add<Team>(tile.segment, tied, above);
      if (!is_whole && team.member() == 0) stored[found] = {ordinal, tied};
      ++found;
      if (ordinal == 0) break;
      above = above + tied;
    }
    for (found += team.member(); !is_whole && found < groups_per_tile; found += Team::kSize)
      stored[found] = {};
  }

  /// The range starts with the first of the ties.
  template <class Team>
  BM_INLINE TiedItems items_at(u64 ordinal, u32 ties, Range range) const {
    if (ties == 1 || entries.ties_are_alike) {
      const TiedItems one = entries.items(range.begin);
      return {ties * one.items, ties * one.relevant, ties * one.gain};
    }
    TiedItems own;
    for (i64 entry = range.begin + Team::member(); entry < range.end; entry += Team::kSize) {
      if (entries.ordinal(entry) == ordinal) own = own + entries.items(entry);
    }
    return {Team::combine(own.items, Plus{}), Team::combine(own.relevant, Plus{}),
            Team::combine(own.gain, Plus{})};
  }

  template <class Team>
  BM_INLINE void add(i64 query, const TiedItems& tied, const TiedItems& above) const {
    if (Team::member() == 0 && above.items == 0) order.lacks[query] = lacks_of(tied);
    for (i64 metric = 0; metric < order.metric_count; ++metric) {
      const double earned = earned_by<Team>(tied, above, order.metrics[metric], order.discounts);
      if (Team::member() == 0) order.sums[query * order.metric_count + metric] += earned;
    }
  }
};

/// Sums the short queries, and then the longer ones from the groups that their tiles stored.
template <class Exec, class Entries>
void sum_tops_of(Exec& exec, const Entries& entries, const Offsets& by_query,
                 const QueryOrder& order, i64 longest, i64 groups) {
  const Tiling tiling = cut_tiles(exec, by_query, by_query.all(), 1, kQueryTile);
  const Tiles tiles = tiling.tiles;
  Offsets stored(prefixes(exec, tiles.segments,
                          [=] BM_LAMBDA(i64 query) {
                            const i64 own = tiles.of_segment(query).size();
                            return own > 1 ? own * groups : 0;
                          }),
                 {});
  if (longest > kQueryTile) stored.entries.end = stored.starts.fetch(tiles.segments);
  const Array<TopGroup> tops(exec.memory(), stored.entries.end);
  exec.for_each_team(
      tiles.count,
      TopsOfTile<Entries>{entries, order, tiles, groups, stored.starts.data(), tops.data()},
      groups * min<i64>(longest, kQueryTile) / 4 + 1);
  if (longest > kQueryTile)
    sum_tops_of(exec, StoredGroups{tops.data()}, stored, order,
                divide_up(longest, kQueryTile) * groups, groups);
}

/// No query is longer than `longest`, or has more than `groups` tie groups within the depth.
template <class Exec>
void sum_top_groups(Exec& exec, const Grouping& by_query, const QueryOrder& order, i64 longest,
                    i64 groups) {
  std::vector<Array<u8>> arranged;
  const auto in_order = [&](const View& view) {
    if (by_query.rows.data() == nullptr) return view;
    arranged.push_back(arrange(exec, view, by_query));
    return View{arranged.back().data(), view.type,         view.rows, 1,
                size_of(view.type),     size_of(view.type)};
  };
  const View grades = in_order(order.grades);
  with_reader(order.is_ideal ? grades : in_order(order.column), [&]<class Reader>(Reader column) {
    sum_tops_of(exec, QueryRows<Reader>{column, grades, order.grading, order.is_ideal},
                by_query.offsets, order, longest, groups);
  });
}

}  // namespace bulkmetrics::kernels
