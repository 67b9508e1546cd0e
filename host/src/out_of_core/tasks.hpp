// Declares the tasks of an out-of-core job. Each depends only on its settings, its arguments and
// some stored bytes, so it can run on any worker and be retried.
//
// A block is a range of rows. A partition is a range of a ranking, and is merged from shuffle
// blocks, one from each block that has items in that range.
#pragma once

#include <variant>

#include "aggregate/aggregator.hpp"
#include "evaluate/serial_errors.hpp"
#include "metrics/metric.hpp"
#include "out_of_core/scheduler.hpp"
#include "prepare/prepare.hpp"
#include "storage/archive.hpp"
#include "storage/batch.hpp"

namespace bulkmetrics::host {

/// The workspace, inputs and outputs of one call of a task.
struct TaskContext {
  Workspace& workspace;
  std::vector<Bytes> inputs;
  const Batch* borrowed = nullptr;  // A block with no input reads the caller's columns from here.
  std::vector<Bytes> outputs{};
};

struct Block {
  Range rows;           // The range is relative to the block's batch.
  i64 first_row = 0;    // This counts from the start of the whole input, for error messages.
  i64 rows_before = 0;  // This counts earlier rows that were kept, each taken `count` times.
};

/// How a block is encoded and resampled.
struct BlockSettings {
  Task task = Task::Binary;
  RowFilter filter;
  bool resamples_groups = false;
  InputSummary whole;
  i32 slicing = 0;
  std::vector<SliceKey> keys;  // These are the slices of `slicing` across all blocks.
  Bootstrap bootstrap{.resamples = 0};
  bool weighted = false;
  i32 model = 0;
  kernels::Grading grading{};
  /// Once each block holds whole groups, these are the `few_group_ids` of all blocks.
  std::optional<std::set<i64>> groups{};
  std::vector<double> ends_of_periods{};
  bool by_time = false;

  BM_FIELDS(task, filter, resamples_groups, whole, slicing, keys, bootstrap, weighted, model,
            grading, groups, ends_of_periods, by_time)
};

/// The block's rows, with the columns that the settings give them.
Batch batch_of(const TaskContext& context, const BlockSettings& settings, const Block& block);

std::deque<Metric> metrics_named(const std::vector<std::string>& names, Task task);

/// An item's position in a ranking. The block breaks ties, so a splitter can divide a large tie.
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

/// The size and the first and last keys of a shuffle block or a partition.
struct KeyRange {
  i64 items = 0;
  SortKey first;
  SortKey last;
  bool among_positives = false;  // This is true if the last tie group has a positive.
};

/// The sorted items that one block sends to one partition.
struct ShuffleBlock {
  DataType type = DataType::Float32;
  std::vector<i64> segments;  // Only segments that have items are listed.
  std::vector<i64> lengths;   // Each listed segment has this many items.
  Bytes scores;
  Bytes positive;
  Bytes key;
  Bytes size;
  Bytes weight;

  BM_FIELDS(type, segments, lengths, scores, positive, key, size, weight)
};

/// Describes what a partition shares with its neighbours, so that it can be swept on its own.
struct Boundary {
  bool tie_continues = false;  // The last tie group continues in the next partition.
  // The fields below are for collapsed resamples. An entry belongs to the partition where it ends.
  bool entry_continues = false;
  i64 carried_in = 0;    // The first entry has this many units in earlier partitions.
  i64 units_before = 0;  // The first segment has this many units in earlier partitions.
};

// The tasks below take a `Block` as their argument, and the block's batch as their input.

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
    FirstRows first_rows;
    BM_FIELDS(header, class_weights, first_rows)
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

/// Hashes the block's `ClusterShare`s by cluster into partitions, and returns the number of shares.
struct ShuffleClusters {
  static constexpr bool kHasOutputs = true;
  BlockSettings settings;
  i64 partitions = 1;
  BM_FIELDS(settings, partitions)
  i64 run(TaskContext& context, const Block& block) const;
};

/// Hashes the block's rows by group into partitions, and returns the number of rows.
struct ShuffleGroups {
  static constexpr bool kHasOutputs = true;
  BlockSettings settings;
  i64 partitions = 1;
  BM_FIELDS(settings, partitions)
  i64 run(TaskContext& context, const Block& block) const;
};

struct SampleKeys {
  BlockSettings settings;
  kernels::Layout layout = kernels::Layout::PerColumn;
  i64 stride = 1;  // One item in this many is sampled.
  BM_FIELDS(settings, layout, stride)
  std::vector<SortKey> run(TaskContext& context, const Block& block) const;
};

/// Sorts a block's items, and splits them before each of `splitters` into `ShuffleBlock`s.
struct SortAndSplit {
  static constexpr bool kHasOutputs = true;
  BlockSettings settings;
  kernels::Layout layout = kernels::Layout::PerColumn;
  std::vector<SortKey> splitters;
  BM_FIELDS(settings, layout, splitters)
  std::vector<KeyRange> run(TaskContext& context, const Block& block) const;
};

// The tasks below work on one partition, and number segments from the partition's first.

struct CountClusters {
  i64 cells = 0;
  i64 width = 1;
  std::vector<SampleSize> run(TaskContext& context, const i64& partition) const;
};

/// Joins rows that were shuffled by group into a batch, which is its only output, and checks that
/// each group can be judged by the metrics.
struct JoinGroups {
  static constexpr bool kHasOutputs = true;
  BlockSettings settings;
  std::vector<std::string> metrics;
  BM_FIELDS(settings, metrics)

  struct Reply {
    i64 rows = 0;
    i64 groups = 0;
    std::set<i64> few_ids{};
    std::vector<std::vector<i64>> lacking_queries{};  // For each model.
    BM_FIELDS(rows, groups, few_ids, lacking_queries)
  };
  Reply run(TaskContext& context, const i64& partition) const;
};

/// Merges the shuffle blocks of one partition into a sorted ranking, which is its only output.
struct MergePartition {
  static constexpr bool kHasOutputs = true;
  bool collapse = false;
  bool keep_scores = false;
  bool clustered = false;

  struct Arguments {
    Range segments;  // These are numbered as in the whole ranking.
    bool starts_among_positives = false;
  };
  struct Reply {
    std::vector<i64> groups;  // This counts each segment's tie groups, if scores are kept.
    i64 entries = 0;          // This and the next two fields describe the collapsed ranking.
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
  /// Holds the contents of a `RocSweep` in host memory, so that they can be serialised.
  struct Reply {
    std::vector<std::vector<Sums>> tallies;
    std::vector<double> bands;
    BM_FIELDS(tallies, bands)
  };

  static Reply run(TaskContext& context, const SweepArguments& arguments);
};

struct CutPartition {
  kernels::Resolution resolution = kernels::Resolution::Coarse;
  std::vector<kernels::BlockPiece> run(TaskContext& context, const SweepArguments& arguments) const;
};

struct ComputeInfluenceCarry {
  static kernels::InfluenceCarry run(TaskContext& context, const SweepArguments& arguments);
};

struct SumInfluences {
  using Arguments = std::pair<SweepArguments, kernels::InfluenceCarry>;
  static std::vector<Sums> run(TaskContext& context, const Arguments& arguments);
};

struct TraceCurves {
  static kernels::Curves run(TaskContext& context, const CurveArguments& arguments);
};

using WorkerTask =
    std::variant<SummariseBlock, DescribeBlock, MeasureSampleSizes, CountConfusion, SumRows,
                 ShuffleClusters, SampleKeys, SortAndSplit, CountClusters, MergePartition,
                 TallyPartition, SweepPartition, CutPartition, ComputeInfluenceCarry, SumInfluences,
                 TraceCurves, ShuffleGroups, JoinGroups>;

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

/// Runs one call of a serialised task. Returns the reply, and leaves the outputs in `context`.
Bytes run_task(TaskContext& context, const Bytes& task, const Bytes& arguments);

}  // namespace bulkmetrics::host
