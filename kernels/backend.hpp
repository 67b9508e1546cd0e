// All that the host asks of a back end. Each method is one stage in stages/.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "kernels/common/program.hpp"
#include "kernels/requests.hpp"

namespace bulkmetrics::kernels {

class Workers;
struct Formula;
struct Selection;

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual Memory& memory() = 0;
  /// Ends one evaluation. Every array must be gone by then.
  virtual void leave() noexcept = 0;
  /// Waits for all earlier work, and gives back the scratch memory that is not in use.
  virtual void release_scratch() = 0;
  /// The memory that could still be acquired.
  virtual i64 free_bytes() = 0;
  /// Until `leave`, keeps the tallies and the idle scratch memory in proportion to `bytes`.
  virtual void limit(i64 bytes) = 0;
  /// How many segments x resamples the host should ask for at once.
  virtual i64 batch_cells() const = 0;
  /// How many rows it should take in each step of a pass that needs a tally for each.
  virtual i64 rows_in_step() const = 0;

  // Checking (stages/check.hpp).
  virtual ColumnStats column_stats(const View& view) = 0;
  virtual Rejected reject(const ColumnTest& test) = 0;
  /// The elements that fail, in all of some views of one column each. It waits only once.
  virtual i64 count_rejected(const std::vector<ColumnTest>& tests) = 0;
  /// The rows that pass every test.
  virtual Array<i64> select(const std::vector<ColumnTest>& tests) = 0;
  /// The rows whose value is not the one that `of_code` has for their code.
  virtual Rejected unlike(const View& of_row, const Array<i32>& codes, const View& of_code) = 0;
  virtual ClassWeightRange class_weights(const View& weights, const u8* labels) = 0;

  // Converting (stages/convert.hpp).
  /// Copies `rows` (null: all) of `source` to `target`, whose type is float64, or the
  /// same, or one of integers that holds them all.
  virtual void copy(const View& source, const i64* rows, const View& target) = 0;
  /// 1 where low <= element <= high, row by row.
  virtual Array<u8> within(const View& view, double low, double high) = 0;
  /// How many of the rising bounds of its slice (null: slice 0) each row reaches. A slice has
  /// `each`.
  virtual Array<u8> at_least(const View& view, const i32* slice, const std::vector<double>& bounds,
                             i32 each) = 0;
  /// Bins that include their upper edge, one beyond the last edge, and then one for NaN.
  virtual Array<i32> bins_between(const View& view, const std::vector<double>& edges) = 0;
  virtual Array<u8> zeros(i64 size) = 0;
  virtual Array<i64> integers(const View& view) = 0;
  /// The entry of the table at each code.
  virtual Array<i64> look_up(const Array<i32>& codes, const Array<i64>& table) = 0;
  /// `scale` times both columns; an absent one counts as 1.
  virtual Array<double> product(const View& a, const View& b, double scale) = 0;
  virtual Array<double> absolute_errors(const View& a, const View& b) = 0;
  virtual Array<u8> even_bins(const View& a, const View& b, double low, double high, i32 bins) = 0;
  virtual Array<i32> probability_bins(const View& scores, bool logits, i32 bins) = 0;
  /// Runs the program on each of these rows of its inputs (stages/compute.hpp).
  virtual Array<double> compute(const Program& program, const std::vector<View>& inputs,
                                Range rows) = 0;

  // Categories (stages/categories.hpp).
  /// The distinct ordinals in rising order.
  virtual Array<u64> distinct(const View& view, const ColumnStats& stats) = 0;
  /// Replaces the element `ordinals[i]` by `codes[i]`, or without codes by i.
  virtual Array<i32> encode(const View& view, const ColumnStats& stats, const Array<u64>& ordinals,
                            const i32* codes) = 0;
  virtual Array<i32> decode(const CodeView& codes) = 0;
  virtual Pairs occupied(const Cells& cells) = 0;
  /// See `id_of_number`.
  virtual Array<i64> ids(const Array<u64>& ordinals, DataType type) = 0;

  // Cells (stages/cells.hpp).
  /// Rows in each cell, each taken `count` times (null: once).
  virtual Array<i64> count(const Cells& cells, const i64* count) = 0;
  /// Each row's weight as an integer share of its cell's total, which stands for 2^61. Such shares
  /// can be counted, which takes no sort and is exact in any order.
  virtual Array<i64> weight_shares(const Cells& cells, const ScaledWeights& weights,
                                   const std::vector<double>& totals) = 0;
  /// The inner codes of `pairs` are int32 clusters. For each cell without them, gives three sums
  /// over its clusters: their `amounts` (null: rows), the squares of those, and 1 for any amount.
  virtual Array<Sums> cluster_sizes(const Cells& pairs, const i64* amounts) = 0;
  virtual Grouping group(const Cells& cells) = 0;
  /// The elements of a column in the order of the grouping's rows (stages/arrange.hpp).
  virtual Array<u8> arrange(const View& column, const Grouping& grouping) = 0;
  /// Like `group`, but codes that are in order already are not sorted.
  virtual Grouping group_runs(const Array<i32>& codes, i64 size) = 0;
  /// The pixels at [image][label][prediction].
  virtual Array<i64> count_grid(const GridRequest& request) = 0;
  virtual UnitNumbers number_units(const Cells& cells, const i64* count) = 0;

  // Confusion matrices (stages/matrices.hpp).
  /// `counts` are at [slice][true class][predicted class]. Class 1 has the second weight.
  virtual MatrixRows matrix_rows(const Array<i64>& counts, i64 classes,
                                 std::array<double, 2> class_weights) = 0;
  virtual void class_outcomes(const Array<Sums>& by_label, const Array<Sums>& by_prediction,
                              i64 classes, i64 lanes) = 0;

  // Class scores (stages/classes.hpp). `logs` says that they are log probabilities.
  virtual Array<double> log_softmax(const View& logits) = 0;
  virtual TopClass top_class(const View& scores, bool logs) = 0;
  virtual ClassLosses class_losses(const View& scores, bool logs, const i32* labels) = 0;
  /// Gives two counts for each row: the classes that outscore the true one, and those that have
  /// its score.
  virtual Array<i32> true_class_rank(const View& scores, const i32* labels) = 0;
  virtual Array<double> top_k_credit(const View& true_class_rank, i64 k) = 0;
  /// 1 for each row in which the two views agree in every column that is `known` (null: all).
  virtual Array<u8> rows_equal(const View& a, const View& b, const u8* known) = 0;

  // Ranking (stages/rank.hpp, place.hpp, sweep.hpp and curve.hpp).
  virtual Ranking rank(const RankRequest& request) = 0;
  /// For `RankRequest::presorted`.
  virtual TaggedKeys sort_with_slices(const RankRequest& request) = 0;
  /// A ranking of unweighted class scores for the point estimate alone, without a full sort. It
  /// takes fewer than `kPlacedRows` rows.
  virtual Ranking place(const RankRequest& request) = 0;
  /// Resamples of buckets are only for step metrics that are a maximum, and for single units.
  virtual RocSweep sweep(const Ranking& ranking, const SweepRequest& request) = 0;
  /// The first pass of a sweep, at [segment][lane], for merging with other parts of a ranking.
  virtual std::vector<RocTally<double>> tally(const Ranking& ranking,
                                              const SweepRequest& request) = 0;
  virtual Curves curves(const Ranking& ranking, const CurveRequest& request) = 0;
  /// DeLong's placement of each row: the share of the other class that it is ranked right against.
  virtual Array<double> placements(const Ranking& ranking) = 0;

  // Cutting a ranking into parts (stages/split.hpp).
  virtual std::vector<Item> sample(const Items& items, i64 size) = 0;
  /// Of a ranking that keeps its scores.
  virtual SortedItems sorted_items(const Ranking& ranking) = 0;

  // Condensing a ranking (stages/blocks.hpp, block_check.hpp, influences.hpp and linearise.hpp).
  /// The request is for `DrawKind::Moments` if the entries have weights, and else observed.
  virtual Array<BlockPiece> cut_blocks(const Ranking& ranking, const SweepRequest& request,
                                       Resolution resolution) = 0;
  /// Lets only those pieces end a block that a resample could choose as its threshold.
  virtual void focus_blocks(const Array<BlockPiece>& pieces,
                            const std::vector<Focus>& of_segment) = 0;
  virtual RankBlocks join_blocks(const Array<BlockPiece>& pieces, i64 segments, bool weighted) = 0;
  /// For each segment, whether its blocks are fine enough for the weights that they hold.
  virtual Flags check_blocks(const RankBlocks& blocks, Resolution resolution) = 0;
  /// `InfluenceSums` at [segment][bucket]. The request is observed, names the buckets, and has one
  /// metric, which is a sum.
  virtual Array<Sums> influences(const Ranking& ranking, const SweepRequest& request,
                                 const InfluenceCarry& below) = 0;
  /// What a partition adds to the slopes of the one above it, apart from what lies further down.
  /// `open` is NaN if no tie group of the first segment ends in it.
  virtual InfluenceCarry influence_carry(const Ranking& ranking, const SweepRequest& request) = 0;
  virtual Array<InfluenceSpread> influence_spreads(const Array<Sums>& influences, i64 buckets) = 0;
  /// Turns resampled influence sums, at [segment][lane], into the tallies of a sweep.
  virtual void linearise(const Array<Sums>& resampled, const Array<InfluenceSpread>& observed,
                         StepKind kind) = 0;

  // Queries (stages/queries.hpp).
  virtual QueryValues judge_queries(const Grouping& by_query, const QueryRequest& request) = 0;

  // The search for weak slices (stages/search.hpp).
  /// Gives each row its own tally, from the first column of the terms.
  virtual Array<Sums> tally_rows(const Terms& terms, Range rows) = 0;
  /// Tosses a coin for each cluster, or else for each row and each of its repeats.
  virtual HeldOut hold_out(const SearchRows& rows, const i64* cluster_keys, u64 seed) = 0;
  virtual Array<i64> select_rows(const SearchRows& rows, const RowSelection& selection) = 0;
  virtual LossMoments row_moments(const SearchRows& rows, const RowSelection& selection) = 0;
  virtual LossMoments cluster_moments(const SearchRows& rows, const RowSelection& selection,
                                      const FixedPoint& scales) = 0;
  virtual void shift_losses(const SearchRows& rows, const RowSelection& selection,
                            double amount) = 0;
  virtual void add_to_tables(const SearchRows& rows, const LossTables& tables,
                             const TableUpdate& update) = 0;
  /// Sets these cells, whose sets have one size, to the sums of their children.
  virtual void sum_tables_down(const LossTables& tables, Range cells) = 0;
  /// Of the cells that clear the bar, the one that explains the most.
  virtual WorstCell worst_cell(const LossTables& tables, const SliceBar& bar) = 0;

  // Thresholds (stages/choose.hpp).
  /// [segment][lane], from a ranking that keeps its scores and is not collapsed.
  virtual std::vector<Choice> choose(const Ranking& ranking, const ChoiceRequest& request) = 0;

  // Distributions (stages/distribution.hpp), from a ranking that keeps its scores.
  virtual Distribution distribution(const Ranking& ranking) = 0;
  /// [segment][k]: the least number with (k + 1) / bins of the weight at or below it.
  virtual std::vector<double> quantiles(const Distribution& of, i64 bins) = 0;
  virtual std::vector<double> weights_above(const Distribution& of,
                                            const std::vector<Probe>& probes) = 0;
  virtual std::vector<Distances> distances(const Distribution& first, const Distribution& second,
                                           const std::vector<SegmentPair>& pairs) = 0;

  // Bias and variance (stages/decompose.hpp).
  /// Of the 0-1 loss if the numbers are `classes`, else of the squared loss.
  virtual Array<LossParts> decompose(const View& labels, const std::vector<View>& runs,
                                     bool classes) = 0;

  // Sums (stages/sums.hpp and buckets.hpp).
  /// [cell][column][lane] for the given cells of the grouping.
  virtual Array<Sums> sum(const Grouping& grouping, Range cells, const Terms& terms,
                          const Units& units, const Resampling& resampling) = 0;
  /// [cell][bucket] for terms of one column. It needs no grouping, but a table that fits a cache.
  virtual Array<Sums> sum_cells(const Cells& cells, const Terms& terms, const Units& units,
                                Buckets buckets) = 0;
  /// The same for the values of one or two programs, which it never holds for all rows at once.
  virtual Array<Sums> sum_programs(const Cells& cells, const std::vector<RowProgram>& programs,
                                   const Units& units, Buckets buckets) = 0;
  /// The bucket of each code, from its key.
  virtual Array<u16> buckets_of(const Array<i32>& codes, const Array<i64>& keys,
                                Buckets buckets) = 0;
  /// From sums at [cell][bucket] to sums at [cell][lane], with each bucket drawn as one unit.
  virtual Array<Sums> resample_buckets(const Array<Sums>& by_bucket,
                                       const Resampling& resampling) = 0;

  // Values and intervals (stages/formulas.hpp and summary.hpp).
  /// [selection][slice][lane], with NaN where a value is undefined.
  virtual Array<double> apply_formula(const Formula& formula,
                                      const std::vector<Selection>& selections, i64 slices) = 0;
  /// [pair][index], for pairs of `size` values each.
  virtual Array<double> differences(const std::vector<PairedValues>& pairs, i64 size) = 0;
  /// Replaces each result's values by those in `others`, unless it is `kept`.
  virtual void keep_or_replace(const Array<double>& values, const Flags& kept,
                               const Array<double>& others) = 0;
  /// Moves each result's values by `exact` less `approximate`, but not out of 0 to 1.
  virtual void recentre(const Array<double>& values, const Array<double>& exact,
                        const Array<double>& approximate) = 0;
  /// From the observed sweep of a ranking with a segment for each group.
  virtual GroupTerms group_aucs(const Array<Sums>& tallies, double negative_weight) = 0;
  virtual std::vector<ResampleSummary> summarise(const SummaryRequest& request) = 0;
};

std::unique_ptr<Backend> make_cpu_backend(Workers& workers);

/// The GPUs that can be used, or why there is none.
struct CudaStatus {
  int devices = 0;
  std::string problem;
};

CudaStatus cuda_status();

/// Whether this process has already paid for starting CUDA on the device. Asking starts nothing.
bool cuda_has_started(int device);

/// A chance to cancel, by throwing.
using Poll = std::function<void()>;

/// Runs `work(poll)` with the device current, and leaves the calling thread's current device,
/// context and last error as they were. The work may run on a thread of its own for that. `poll` is
/// still called on the caller's alone, and the work is given a stand-in.
void on_gpu(int device, const Poll& poll, const std::function<void(const Poll&)>& work);

/// Runs on `stream`, a `cudaStream_t`, or without one on a stream of its own. It is made and used
/// within `on_gpu`. The workers fill the uploads.
std::unique_ptr<Backend> make_cuda_backend(int device, std::optional<void*> stream,
                                           Workers& workers);

}  // namespace bulkmetrics::kernels
