// The steps of a job in parts. Each is a function of its settings, an order and some stored bytes,
// so it can run anywhere and be run again.
//
// A block is a run of rows. A part is a stretch of a ranking, and is made of a piece from each
// block.
#pragma once

#include <variant>

#include "aggregate/aggregator.hpp"
#include "out_of_core/scheduler.hpp"
#include "prepare/prepare.hpp"
#include "storage/archive.hpp"
#include "storage/batch.hpp"

namespace bulkmetrics::host {

/// What a call of a step works with.
struct Work {
  Workspace& workspace;
  std::vector<Bytes> inputs;
  const Batch* borrowed = nullptr;  // The caller's own columns, for a block without an input.
  std::vector<Bytes> outputs{};
};

struct Block {
  Range rows;           // Of its batch.
  i64 first_row = 0;    // Of the whole input, for messages.
  i64 rows_before = 0;  // That count, each taken `count` times.
};

/// How a block is encoded and resampled.
struct Setting {
  Task task = Task::Binary;
  Missing missing = Missing::Error;
  Outline whole;
  i32 slicing = 0;
  std::vector<SliceKey> keys;  // Of that slicing, in all blocks.
  Bootstrap bootstrap{.resamples = 0};
  bool weighted = false;
  i32 model = 0;

  BM_FIELDS(task, missing, whole, slicing, keys, bootstrap, weighted, model)
};

/// Where an item lies in a ranking. Its block decides between equals, so that any tie can be cut.
struct Place {
  i64 segment = 0;
  u64 ordinal = 0;
  i64 negative = 0;
  i64 block = 0;

  bool ties(const Place& other) const {
    return segment == other.segment && ordinal == other.ordinal;
  }

  friend bool operator<(const Place& a, const Place& b) {
    return std::tie(a.segment, b.ordinal, a.negative, a.block) <
           std::tie(b.segment, a.ordinal, b.negative, b.block);
  }
};

/// The two ends of a piece or a part.
struct Ends {
  i64 items = 0;
  Place first;
  Place last;
  bool among_positives = false;  // Whether the last tie group has any.
};

/// Sorted items.
struct Piece {
  DataType type = DataType::Float32;
  std::vector<i64> segments;  // Those that have items,
  std::vector<i64> lengths;   // and how many.
  Bytes scores;
  Bytes positive;
  Bytes key;
  Bytes size;
  Bytes weight;

  BM_FIELDS(type, segments, lengths, scores, positive, key, size, weight)
};

/// How a part joins its neighbours.
struct Seam {
  bool tie_goes_on = false;  // Its last tie group does, in the next part.
  // For collapsed resamples. An entry belongs to the part in which it ends.
  bool entry_goes_on = false;
  i64 carried_in = 0;    // The units that its first entry has in earlier parts.
  i64 units_before = 0;  // Those that its first segment has there.
};

// Steps on a block. Their order is the `Block`, and their input its batch.

struct Surveying {
  Setting setting;
  BM_FIELDS(setting)

  struct Reply {
    Outline outline;
    std::vector<std::vector<SliceKey>> keys;
    BM_FIELDS(outline, keys)
  };
  Reply run(Work& work, const Block& block) const;
};

struct Describing {
  Setting setting;
  BM_FIELDS(setting)

  struct Reply {
    Description description;
    kernels::ClassWeightRange class_weights;
    BM_FIELDS(description, class_weights)
  };
  Reply run(Work& work, const Block& block) const;
};

struct TakingCensus {
  Setting setting;
  BM_FIELDS(setting)
  Census run(Work& work, const Block& block) const;
};

struct CountingMatrices {
  Setting setting;
  BM_FIELDS(setting)
  std::vector<i64> run(Work& work, const Block& block) const;
};

struct Summing {
  Setting setting;
  SumQuery query;
  Range slices;
  Resampling resampling;
  BM_FIELDS(setting, query, slices, resampling)
  SumTable run(Work& work, const Block& block) const;
};

/// Deals the `ClusterShare`s into outputs by their cluster, and replies with their number.
struct DealingClusters {
  Setting setting;
  i64 hands = 1;
  BM_FIELDS(setting, hands)
  i64 run(Work& work, const Block& block) const;
};

struct Sampling {
  Setting setting;
  kernels::Layout layout = kernels::Layout::PerColumn;
  i64 stride = 1;  // Items for each one taken.
  BM_FIELDS(setting, layout, stride)
  std::vector<Place> run(Work& work, const Block& block) const;
};

/// Sorts the items, and cuts them before each of `cuts` into `Piece`s.
struct Splitting {
  Setting setting;
  kernels::Layout layout = kernels::Layout::PerColumn;
  std::vector<Place> cuts;
  BM_FIELDS(setting, layout, cuts)
  std::vector<Ends> run(Work& work, const Block& block) const;
};

// Steps on what those gave. Segments are counted from the part's first.

struct CountingClusters {
  i64 cells = 0;
  std::vector<Amount> run(Work& work, const i64& hand) const;
};

/// Makes a part of its pieces.
struct Joining {
  bool collapse = false;
  bool keep_scores = false;
  bool clustered = false;

  struct Order {
    Range segments;  // In the whole ranking.
    bool starts_among_positives = false;
  };
  struct Reply {
    std::vector<i64> groups;  // In each segment, if scores are kept.
    i64 entries = 0;          // Collapsed, as are the next two.
    i64 last_entry_units = 0;
    i64 last_segment_units = 0;
    BM_FIELDS(groups, entries, last_entry_units, last_segment_units)
  };
  Reply run(Work& work, const Order& order) const;
};

using SweepOrder = std::pair<Seam, kernels::SweepRequest>;
using CurveOrder = std::pair<Seam, kernels::CurveRequest>;

struct Tallying {
  static std::vector<kernels::RocTally<double>> run(Work& work, const SweepOrder& order);
};

struct Sweeping {
  /// A `RocSweep` on the host.
  struct Reply {
    std::vector<std::vector<Sums>> tallies;
    std::vector<double> bands;
    BM_FIELDS(tallies, bands)
  };

  static Reply run(Work& work, const SweepOrder& order);
};

struct Tracing {
  static kernels::Curves run(Work& work, const CurveOrder& order);
};

using Step =
    std::variant<Surveying, Describing, TakingCensus, CountingMatrices, Summing, DealingClusters,
                 Sampling, Splitting, CountingClusters, Joining, Tallying, Sweeping, Tracing>;

template <class Run>
struct Signature;

template <class R, class O>
struct Signature<R (*)(Work&, const O&)> {
  using Reply = R;
  using Order = O;
};

template <class R, class S, class O>
struct Signature<R (S::*)(Work&, const O&) const> : Signature<R (*)(Work&, const O&)> {};

template <class S>
using OrderOf = typename Signature<decltype(&S::run)>::Order;
template <class S>
using ReplyOf = typename Signature<decltype(&S::run)>::Reply;

/// Gives the reply, and leaves the outputs in `work`.
Bytes run_step(Work& work, const Bytes& step, const Bytes& order);

}  // namespace bulkmetrics::host
