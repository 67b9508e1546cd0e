// What the stages take and give. Pointers and views are in the back end's memory; vectors are on
// the host.
#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/common/accepted.hpp"
#include "kernels/common/cuts.hpp"
#include "kernels/common/draws.hpp"
#include "kernels/common/items.hpp"
#include "kernels/common/keys.hpp"
#include "kernels/common/marks.hpp"
#include "kernels/common/objective.hpp"
#include "kernels/common/program.hpp"
#include "kernels/common/queries.hpp"
#include "kernels/common/search.hpp"
#include "kernels/common/slopes.hpp"
#include "kernels/common/steps.hpp"
#include "kernels/common/terms.hpp"
#include "kernels/memory.hpp"

namespace bulkmetrics::kernels {

template <class T>
View view_of(const Array<T>& array) {
  return view_of(array.data(), array.size());
}

/// The elements that failed a test.
struct Rejected {
  i64 count = 0;
  i64 first = std::numeric_limits<i64>::max();  // Flat index, row by row.

  BM_INLINE friend Rejected operator+(Rejected a, Rejected b) {
    return {a.count + b.count, min(a.first, b.first)};
  }
};

struct ColumnTest {
  View view;
  Accepted accepted;
};

/// The least and greatest weight among negatives (index 0) and positives (1).
struct ClassWeightRange {
  std::array<double, 2> low = {kInfinity, kInfinity};
  std::array<double, 2> high = {0, 0};

  BM_INLINE friend ClassWeightRange operator+(ClassWeightRange a, const ClassWeightRange& b) {
    BM_FOR_LANES(label, 2) {
      a.low[label] = min(a.low[label], b.low[label]);
      a.high[label] = max(a.high[label], b.high[label]);
    }
    return a;
  }
};

/// A dense column of bytes or 32-bit integers, each of which is a code or, with a table, stands for
/// one. The table lets a caller's bytes serve as class numbers without a copy.
struct CodeView {
  View view;
  const i32* table = nullptr;  // The code of each of the 256 bytes.

  CodeView() = default;
  CodeView(const View& view, const i32* table = nullptr) : view(view), table(table) {}

  bool is_bytes() const { return view.data != nullptr && size_of(view.type) == 1; }

  /// An absent column gives 0.
  BM_INLINE i32 operator()(i64 row) const {
    if (view.data == nullptr) return 0;
    if (view.type == DataType::Int32) return static_cast<const i32*>(view.data)[row];
    return code_of(static_cast<const u8*>(view.data)[row]);
  }

  BM_INLINE i32 code_of(u8 byte) const { return table != nullptr ? table[byte] : byte; }
};

/// Assigns each row to cell (slice * outer_cells + outer) * inner_cells + inner. An absent input
/// counts as 0.
struct Cells {
  i64 rows = 0;
  const i32* slice = nullptr;
  i64 slices = 1;
  CodeView outer{};
  i64 outer_cells = 1;
  CodeView inner{};
  i64 inner_cells = 1;

  BM_INLINE i64 size() const { return slices * outer_cells * inner_cells; }

  BM_INLINE i64 operator()(i64 row) const {
    const i64 first = slice != nullptr ? slice[row] : 0;
    return (first * outer_cells + outer(row)) * inner_cells + inner(row);
  }

  // What a byte of each column adds to the cell, when there is one slice.
  BM_INLINE i32 outer_share(u8 byte) const {
    return outer.code_of(byte) * static_cast<i32>(inner_cells);
  }
  BM_INLINE i32 inner_share(u8 byte) const {
    return inner.view.data != nullptr ? inner.code_of(byte) : 0;
  }
};

/// The cells that hold any row, in order. Each is a pair of the inner code (`second`) and all that
/// comes before it (`first`).
struct Pairs {
  Array<i32> of_row;
  Array<i32> first;
  Array<i32> second;

  i64 size() const { return first.size(); }
};

/// Where each segment of some entries starts, and the end. There can be as many segments as rows,
/// so the host knows only the two ends.
struct Offsets {
  Array<i64> starts;
  Range entries;

  Offsets() = default;
  Offsets(Array<i64> starts, Range entries) : starts(std::move(starts)), entries(entries) {}
  Offsets(Memory& memory, const std::vector<i64>& starts)
      : starts(memory, starts), entries{starts.front(), starts.back()} {}

  i64 segments() const { return starts.size() - 1; }
  Range all() const { return {0, segments()}; }
};

/// Rows in the order of their cells, and within a cell in their own order.
struct Grouping {
  Array<i64> rows;  // Absent if the rows are in that order already.
  Offsets offsets;
};

/// One row for each cell of some confusion matrices that is not empty, standing for all its rows.
struct MatrixRows {
  Array<i32> slice;
  Array<i32> label;
  Array<i32> prediction;
  Array<i64> key;  // The rows in the cells before it, within its slice.
  Array<i64> size;
  Array<double> weight;
};

/// Resampling units numbered cell by cell.
struct UnitNumbers {
  Array<i64> first;          // Of each row.
  std::vector<i64> offsets;  // Where each cell's units start, and the end.
};

/// Each element is 0 or 1.
using Flags = std::vector<u8>;

/// Which resamples a sweep computes.
struct Resampling {
  DrawKind kind = DrawKind::Observed;
  i64 resamples = 1;
  u64 seed = 0;
  /// For stored draws: boundaries of the runs of units that keep their size in every resample.
  std::vector<i64> strata;
  /// Divides the segments into equal runs, and marks those whose tallies are not wanted and stay 0.
  /// If it is empty, all are wanted.
  Flags skipped{};
  Buckets buckets{};

  /// The sums of each bucket.
  static Resampling by_bucket(Buckets buckets, Flags skipped = {}) {
    return {DrawKind::Buckets, buckets.size, 0, {}, std::move(skipped), buckets};
  }
  /// The same resamples, of these buckets.
  Resampling of(Buckets drawn) const { return {kind, resamples, seed, strata, skipped, drawn}; }

  bool is_random() const {
    return kind == DrawKind::Poisson || kind == DrawKind::Jackknife || kind == DrawKind::Stored;
  }
};

/// The row limit of `Backend::place`, which keeps four 32-bit lookup indices for each row.
constexpr i64 kPlacedRows = i64{1} << 29;

/// The caller's weights, and the power of two that each is multiplied by.
struct ScaledWeights {
  View view{};  // Absent if every row weighs 1.
  double scale = 1;
  const u8* known = nullptr;  // If it is given, an item with a 0 here weighs nothing.

  bool is_given() const { return view.data != nullptr || known != nullptr; }
};

/// Sort keys in order, each with a byte that came along.
struct TaggedKeys {
  Array<u32> keys;
  Array<u8> tags;
};

constexpr i64 kByteValues = 256;

struct RankRequest {
  Items items;
  ColumnStats stats;  // Of the scores.
  Units units;        // Of the rows, without their weights.
  ScaledWeights weights{};
  i64 total_units = 0;
  /// Whether resamples may merge rows. If not, and `keyed`, each entry keeps its row's key.
  bool collapse = false;
  bool keyed = false;
  Buckets buckets{};         // If there are any, a keyed entry of one unit keeps just its bucket.
  bool keep_scores = false;  // For curves.
  bool keep_items = false;   // For placements.
  /// In a part of a longer ranking: the first tie group has positives in an earlier part.
  bool starts_among_positives = false;
  /// What `sort_with_slices` made of these scores, which spares this ranking its own sort.
  const TaggedKeys* presorted = nullptr;
  bool may_count = false;  // Anonymous rows that are equal may become one entry with a size.

  /// Whether nothing needs to know which row an entry was.
  bool is_anonymous() const {
    return !keyed && !keep_items && units.size == nullptr && !weights.is_given();
  }

  int key_bits() const { return bits_for(items.segments() - 1) + Coder(stats).bits() + 1; }
  /// Counting beats sorting if each possible key has some items, and their counters fit a cache.
  bool is_counted() const {
    return may_count && is_anonymous() && key_bits() <= min(bits_for(items.size()) - 3, 20);
  }
  bool can_be_presorted() const {
    return is_anonymous() && !is_counted() && !keep_scores && items.is_one_column() &&
           Coder(stats).bits() < 32;
  }
};

/// Entries by falling score within each segment, positives first among equal scores.
struct Entries {
  Array<MarkWord> marks;
  Offsets offsets;
  Array<i64> key;
  Array<i64> size;
  Array<double> weight;
  Array<i64> rank;
  i64 units_before = 0;
  Array<double> undrawn;
  Array<u16> bucket;

  Units units() const {
    return {key.data(),   size.data(),    weight.data(), rank.data(),
            units_before, undrawn.data(), bucket.data()};
  }
};

struct Ranking {
  RankRequest request;
  Entries sorted;
  Entries collapsed;  // If requested.
  // What the scores can be read back from, if requested: one of the three, or else the request's
  // scores are in order themselves.
  Array<u32> narrow_keys;
  Array<u64> wide_keys;
  Array<i64> items;
  /// Only for rank blocks: whether each entry's block was one tie group in the long ranking too.
  Array<u8> was_tied;
};

/// A segment's totals in the order of `RankingTally`. A step metric's result goes in at `kFolded`.
BM_INLINE Sums sums_of(const Swept<double>& total) {
  return {{total.sums.positives, total.sums.negatives, total.twice_area, 0}};
}

constexpr int kFolded = 3;

constexpr i64 kBandCurves = 3;

struct RocSweep {
  /// A `RankingTally` at [segment][lane], for each step metric or else once.
  std::vector<Array<Sums>> tallies;
  /// [segment][curve][point][lane]: the true positive rate at evenly spaced false positive rates,
  /// the precision at evenly spaced recalls, and the recall at evenly spaced shares of the weight.
  Array<double> bands;
};

/// The weight above some place in a segment, that of its unfinished tie group, and that in all.
struct Position {
  ClassSums<double> above;
  ClassSums<double> open;
  ClassSums<double> total;
};

struct SweepRequest {
  Range segments;
  Resampling resampling;
  std::vector<StepMetric> metrics;
  i64 band_points = 0;         // Of each curve.
  double negative_weight = 1;  // For the precision band; see `StepMetric`.
  /// For a part of a longer ranking: where it starts in each [segment][lane].
  std::vector<Position> starts{};
  bool ignores_weights = false;

  i64 tables() const { return max<i64>(std::ssize(metrics), 1); }
};

/// Some neighbouring tie groups of a ranking. A rank block is one or more pieces.
struct BlockPiece {
  ClassSums<double> ranks;  // The rows of the segment down to the end of the piece.
  /// The piece's own sums of the weights, their squares and their cubes, if the rows have weights.
  std::array<ClassSums<double>, 3> powers{};
  ClassSums<double> last_group;  // The rows of its last tie group, if that is known.
  double lowest_score = kNaN;    // It is set only if the ranking keeps its scores.
  i32 segment = 0;
  bool ends_block = false;
};

/// Where a segment's blocks must stay fine when a threshold is chosen from rows of equal weight.
struct Focus {
  ClassSums<double> best;   // The rows that the best threshold flags.
  ClassSums<double> worth;  // What flagging one more positive gains, and one more negative loses.
  double rows = 0;
  double other_rank = kNaN;  // The rows that the threshold flags with which the best is compared.
};

/// A short ranking that stands in for a long one in resamples. Each block is one tie group of two
/// entries, for its positives and its negatives.
struct RankBlocks {
  Ranking ranking;
  Array<double> scores;  // Of each entry, as is the next.
  Array<u8> positive;
};

/// What the partitions with lower scores add to the slopes of a partition's last segment.
struct InfluenceCarry {
  ClassSums<double> higher;  // It is added for the tie groups that end in the partition.
  Slope open;                // This is the whole slope of a tie group that ends further down.
};

/// Describes the influence sums of one segment's buckets.
struct InfluenceSpread {
  Sums total;
  /// For each class, the variance that its rows give to their sum of slopes, about their mean.
  ClassSums<double> variance;
};

/// What a mean over groups is summed from. A group that has no value has zeros.
struct GroupTerms {
  Array<double> weighted;
  Array<double> weight;
  Array<u8> defined;
};

struct QueryRequest {
  View scores;
  ColumnStats stats;  // Of the scores.
  View grades;
  const i32* query_of_row;
  Grading grading;
  std::vector<QueryMetric> metrics{};
};

struct QueryValues {
  Array<double> values;  // [metric][query]
  Array<u8> lacks;       // For each query, a union of `QueryLack`s.
};

/// Which rows are held out of a search.
struct HeldOut {
  Array<Half> halves;
  Array<i64> counts;  // Only for rows with counts.
};

/// Adds to the tables those of `rows` that are in the choosing half and meet the conditions.
struct TableUpdate {
  Range rows;
  Conditions within{};
  /// If it is set, the tables hold those rows already, and get the change from moving their losses.
  std::optional<double> shift{};
};

/// A contiguous range of sort keys.
struct OrdinalSpan {
  u64 low = 0;
  i64 size = 0;
};

/// Integer labels and predictions of equally large images, one image after another.
struct GridRequest {
  View labels;
  View predictions;
  i64 images;
  OrdinalSpan label_ordinals{};
  OrdinalSpan prediction_ordinals{};
};

struct PairedValues {
  const double* values;
  const double* baseline;
};

/// What is wanted of one result's resamples.
struct WantedSummary {
  double estimate = kNaN;  // Nothing is wanted for NaN.
  /// BCa's limits replace the percentile ones if the acceleration is larger than this, either way.
  double bca_above = kInfinity;
  bool limits = true;
};

struct SummaryRequest {
  std::vector<WantedSummary> wanted;
  const double* bootstrap;  // [result][resample]
  i64 resamples;
  const double* jackknife;  // [result][kJackknifeGroups], or null for no acceleration.
  double confidence;
};

/// All that crosses the bus of one result's resamples.
struct ResampleSummary {
  double std_error = kNaN;
  double low = kNaN;
  double high = kNaN;
  double mean = kNaN;
  float acceleration = 0;
  u32 valid : 31 = 0;
  u32 is_bca : 1 = 0;
};

struct CurveRequest {
  i64 max_points = 0;
  /// If this is not 0, the points are those that first reach equal shares of the weight, where a
  /// negative weighs so much.
  double negative_weight = 0;
  // For a part of a longer ranking: where it starts in each segment, and all of that segment's tie
  // groups, counted from its first one in the part.
  std::vector<Position> starts{};
  std::vector<Range> groups{};
};

/// A ranking's scores and labels, in its order.
struct SortedItems {
  Array<u8> scores;  // Of the type `sorted_type` gives.
  Array<u8> positive;
};

/// One of four types, which holds every score of the given one exactly.
constexpr DataType sorted_type(DataType type) {
  if (is_floating(type)) return type == DataType::Float64 ? type : DataType::Float32;
  return type == DataType::UInt64 ? type : DataType::Int64;
}

struct CurvePoint {
  double threshold;  // NaN in a slot that thinning left empty.
  ClassSums<double> at_least;
};

struct Curves {
  std::vector<CurvePoint> points;
  std::vector<i64> offsets;  // Where each segment's points start, and the end.
};

/// Some rows, and those of them at or above a threshold.
struct Split {
  ClassSums<double> flagged;
  ClassSums<double> total;

  BM_INLINE friend Split operator+(const Split& a, const Split& b) {
    return {a.flagged + b.flagged, a.total + b.total};
  }
};

struct ChoiceRequest {
  Range segments;
  Resampling resampling;
  Objective objective;
  bool out_of_bag = false;  // Only for the bootstrap.
};

struct Choice {
  double threshold;  // Infinity flags nothing. NaN if none meets the objective.
  Split drawn;
  Split out_of_bag;
};

/// Where the numbers of a segment lie. NaNs, which are missing values, lie on either side.
struct Stretch {
  Range present;
  double skipped = 0;  // The weight before them.
  double weight = 0;
  double missing = 0;
};

/// The numbers of each segment, falling.
struct Distribution {
  Array<double> values;
  Array<double> through;  // The running weight within a segment; absent if every entry weighs 1.
  Array<Stretch> stretches;
  std::vector<Stretch> segments;  // The same, on the host.
};

struct Probe {
  i64 segment;
  double value;
};

/// A segment of each of two distributions. Both have numbers of some weight.
struct SegmentPair {
  i64 first;
  i64 second;
  double share_of_first;  // In their pooled distribution function H.
};

/// Between distribution functions F and G.
struct Distances {
  double largest = 0;  // Of |F - G|.
  double area = 0;     // The integral of |F - G|.
  double spread = 0;   // That of sqrt(H (1 - H)), which noise in the area grows with.

  BM_INLINE friend Distances operator+(const Distances& a, const Distances& b) {
    return {max(a.largest, b.largest), a.area + b.area, a.spread + b.spread};
  }
};

/// A row's mean loss over training runs, which is its bias plus its net variance.
struct LossParts {
  double loss = 0;
  double bias = 0;
  double variance = 0;
  double net_variance = 0;
};

/// What multiclass metrics need from each row of class scores.
struct TopClass {
  Array<i32> predicted;
  Array<double> probability;
};

struct ClassLosses {
  Array<double> log_loss;
  Array<double> brier;
  Array<double> total_probability;
};

/// A number for each row, which a program computes from some columns.
struct RowProgram {
  Program program;
  std::vector<View> inputs;
};

}  // namespace bulkmetrics::kernels
