// The steps of a job in parts. Each is a function of its settings, an order and some stored bytes,
// so it can run anywhere and be run again.
//
// A block is a run of rows. A partition is a stretch of a ranking, and is made of a piece from each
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
struct TaskContext {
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
struct BlockSettings {
  Task task = Task::Binary;
  Missing missing = Missing::Error;
  InputSummary whole;
  i32 slicing = 0;
  std::vector<SliceKey> keys;  // Of that slicing, in all blocks.
  Bootstrap bootstrap{.resamples = 0};
  bool weighted = false;
  i32 model = 0;

  BM_FIELDS(task, missing, whole, slicing, keys, bootstrap, weighted, model)
};

/// Where an item lies in a ranking. Its block decides between equals, so that any tie can be cut.
struct SortKey {
  i64 segment = 0;
  u64 ordinal = 0;
  i64 negative = 0;
  i64 block = 0;

  bool ties(const SortKey& other) const {
    return segment == other.segment && ordinal == other.ordinal;
  }

  friend bool operator<(const SortKey& a, const SortKey& b) {
    return std::tie(a.segment, b.ordinal, a.negative, a.block) <
           std::tie(b.segment, a.ordinal, b.negative, b.block);
  }
};

/// The two ends of a piece or a partition.
struct KeyRange {
  i64 items = 0;
  SortKey first;
  SortKey last;
  bool among_positives = false;  // Whether the last tie group has any.
};

/// Sorted items.
struct ShuffleBlock {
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

/// How a partition joins its neighbours.
struct Boundary {
  bool tie_continues = false;  // Its last tie group does, in the next partition.
  // For collapsed resamples. An entry belongs to the partition in which it ends.
  bool entry_continues = false;
  i64 carried_in = 0;    // The units that its first entry has in earlier parts.
  i64 units_before = 0;  // Those that its first segment has there.
};

// Steps on a block. Their order is the `Block`, and their input its batch.

struct SummariseBlock {
  BlockSettings settings;
  BM_FIELDS(settings)

  struct Reply {
    InputSummary input_summary;
    std::vector<std::vector<SliceKey>> keys;
    BM_FIELDS(input_summary, keys)
  };
  Reply run(TaskContext& context, const Block& block) const;
};

struct DescribeBlock {
  BlockSettings settings;
  BM_FIELDS(settings)

  struct Reply {
    ReportHeader header;
    kernels::ClassWeightRange class_weights;
    BM_FIELDS(header, class_weights)
  };
  Reply run(TaskContext& context, const Block& block) const;
};

struct MeasureSampleSizes {
  BlockSettings settings;
  BM_FIELDS(settings)
  SampleSizes run(TaskContext& context, const Block& block) const;
};

struct CountConfusion {
  BlockSettings settings;
  BM_FIELDS(settings)
  std::vector<i64> run(TaskContext& context, const Block& block) const;
};

struct SumRows {
  BlockSettings settings;
  SumQuery query;
  Range slices;
  Resampling resampling;
  BM_FIELDS(settings, query, slices, resampling)
  SumTable run(TaskContext& context, const Block& block) const;
};

/// Deals the `ClusterShare`s into outputs by their cluster, and replies with their number.
struct ShuffleClusters {
  BlockSettings settings;
  i64 partitions = 1;
  BM_FIELDS(settings, partitions)
  i64 run(TaskContext& context, const Block& block) const;
};

struct SampleKeys {
  BlockSettings settings;
  kernels::Layout layout = kernels::Layout::PerColumn;
  i64 stride = 1;  // Items for each one taken.
  BM_FIELDS(settings, layout, stride)
  std::vector<SortKey> run(TaskContext& context, const Block& block) const;
};

/// Sorts the items, and cuts them before each of `splitters` into `ShuffleBlock`s.
struct SortAndSplit {
  BlockSettings settings;
  kernels::Layout layout = kernels::Layout::PerColumn;
  std::vector<SortKey> splitters;
  BM_FIELDS(settings, layout, splitters)
  std::vector<KeyRange> run(TaskContext& context, const Block& block) const;
};

// Steps on what those gave. Segments are counted from the partition's first.

struct CountClusters {
  i64 cells = 0;
  std::vector<SampleSize> run(TaskContext& context, const i64& partition) const;
};

/// Makes a partition of its pieces.
struct MergePartition {
  bool collapse = false;
  bool keep_scores = false;
  bool clustered = false;

  struct Arguments {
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
  Reply run(TaskContext& context, const Arguments& arguments) const;
};

using SweepArguments = std::pair<Boundary, kernels::SweepRequest>;
using CurveArguments = std::pair<Boundary, kernels::CurveRequest>;

struct TallyPartition {
  static std::vector<kernels::RocTally<double>> run(TaskContext& context,
                                                    const SweepArguments& arguments);
};

struct SweepPartition {
  /// A `RocSweep` on the host.
  struct Reply {
    std::vector<std::vector<Sums>> tallies;
    std::vector<double> bands;
    BM_FIELDS(tallies, bands)
  };

  static Reply run(TaskContext& context, const SweepArguments& arguments);
};

struct TraceCurves {
  static kernels::Curves run(TaskContext& context, const CurveArguments& arguments);
};

using WorkerTask = std::variant<SummariseBlock, DescribeBlock, MeasureSampleSizes, CountConfusion,
                                SumRows, ShuffleClusters, SampleKeys, SortAndSplit, CountClusters,
                                MergePartition, TallyPartition, SweepPartition, TraceCurves>;

template <class Run>
struct Signature;

template <class R, class O>
struct Signature<R (*)(TaskContext&, const O&)> {
  using Reply = R;
  using Arguments = O;
};

template <class R, class S, class O>
struct Signature<R (S::*)(TaskContext&, const O&) const>
    : Signature<R (*)(TaskContext&, const O&)> {};

template <class S>
using ArgumentsOf = typename Signature<decltype(&S::run)>::Arguments;
template <class S>
using ReplyOf = typename Signature<decltype(&S::run)>::Reply;

/// Gives the reply, and leaves the outputs in `context`.
Bytes run_task(TaskContext& context, const Bytes& task, const Bytes& arguments);

}  // namespace bulkmetrics::host
