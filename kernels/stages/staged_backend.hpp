// The back end that the stages make of an executor.
#pragma once

#include <utility>

#include "kernels/backend.hpp"
#include "kernels/stages/arrange.hpp"
#include "kernels/stages/block_check.hpp"
#include "kernels/stages/categories.hpp"
#include "kernels/stages/cells.hpp"
#include "kernels/stages/check.hpp"
#include "kernels/stages/classes.hpp"
#include "kernels/stages/cluster_sizes.hpp"
#include "kernels/stages/compiled_apart.hpp"
#include "kernels/stages/convert.hpp"
#include "kernels/stages/decompose.hpp"
#include "kernels/stages/distribution.hpp"
#include "kernels/stages/focus.hpp"
#include "kernels/stages/linearise.hpp"
#include "kernels/stages/matrices.hpp"
#include "kernels/stages/place.hpp"
#include "kernels/stages/queries.hpp"
#include "kernels/stages/rank.hpp"
#include "kernels/stages/search.hpp"
#include "kernels/stages/split.hpp"
#include "kernels/stages/values.hpp"

namespace bulkmetrics::kernels {

template <class Exec>
class StagedBackend final : public Backend {
 public:
  template <class... Arguments>
  explicit StagedBackend(Arguments&&... arguments) : exec_(std::forward<Arguments>(arguments)...) {}

  Memory& memory() override { return exec_.memory(); }
  void leave() noexcept override { exec_.leave(); }
  void release_scratch() override { exec_.release_scratch(); }
  i64 free_bytes() override { return exec_.free_bytes(); }
  void limit(i64 bytes) override { exec_.limit(bytes); }
  i64 batch_cells() const override { return exec_.tally_budget(); }
  /// The CPU's steps stay in its cache, and a GPU's are long beside their launches.
  i64 rows_in_step() const override { return batch_cells() / (Exec::kHasWarps ? 1 : 8); }

  ColumnStats column_stats(const View& view) override {
    return kernels::column_stats(*stage(__func__), view);
  }
  Rejected reject(const ColumnTest& test) override {
    return kernels::reject(*stage(__func__), test);
  }
  i64 count_rejected(const std::vector<ColumnTest>& tests) override {
    return kernels::count_rejected(*stage(__func__), tests);
  }
  Array<i64> select(const std::vector<ColumnTest>& tests) override {
    return kernels::select(*stage(__func__), tests);
  }
  Rejected unlike(const View& of_row, const Array<i32>& codes, const View& of_code) override {
    return kernels::unlike(*stage(__func__), of_row, codes.data(), of_code);
  }
  ClassWeightRange class_weights(const View& weights, const u8* labels) override {
    return kernels::class_weights(*stage(__func__), weights, labels);
  }

  void copy(const View& source, const i64* rows, const View& target) override {
    kernels::copy(*stage(__func__), source, rows, target);
  }
  Array<u8> within(const View& view, double low, double high) override {
    return kernels::within(*stage(__func__), view, low, high);
  }
  Array<u8> at_least(const View& view, const i32* slice, const std::vector<double>& bounds,
                     i32 each) override {
    return kernels::at_least(*stage(__func__), view, slice, bounds, each);
  }
  Array<double> compute(const Program& program, const std::vector<View>& inputs,
                        Range rows) override {
    return kernels::compute(*stage(__func__), program, inputs, rows);
  }
  Array<i32> bins_between(const View& view, const std::vector<double>& edges) override {
    return kernels::bins_between(*stage(__func__), view, edges);
  }
  Array<u8> zeros(i64 size) override { return filled<u8>(*stage(__func__), size, 0); }
  Array<i64> integers(const View& view) override {
    return kernels::integers(*stage(__func__), view);
  }
  Array<i64> look_up(const Array<i32>& codes, const Array<i64>& table) override {
    return kernels::look_up(*stage(__func__), codes, table);
  }
  Array<double> product(const View& a, const View& b, double scale) override {
    return kernels::product(*stage(__func__), a, b, scale);
  }
  Array<double> absolute_errors(const View& a, const View& b) override {
    return kernels::absolute_errors(*stage(__func__), a, b);
  }
  Array<u8> even_bins(const View& a, const View& b, double low, double high, i32 bins) override {
    return kernels::even_bins(*stage(__func__), a, b, low, high, bins);
  }
  Array<i32> probability_bins(const View& scores, bool logits, i32 bins) override {
    return kernels::probability_bins(*stage(__func__), scores, logits, bins);
  }

  Array<u64> distinct(const View& view, const ColumnStats& stats) override {
    return kernels::distinct(*stage(__func__), view, stats);
  }
  Array<i32> encode(const View& view, const ColumnStats& stats, const Array<u64>& ordinals,
                    const i32* codes) override {
    return kernels::encode(*stage(__func__), view, stats, ordinals, codes);
  }
  Array<i32> decode(const CodeView& codes) override {
    return tabulate<i32>(*stage(__func__), codes.view.rows, codes);
  }
  Pairs occupied(const Cells& cells) override { return kernels::occupied(*stage(__func__), cells); }
  Array<i64> ids(const Array<u64>& ordinals, DataType type) override {
    return kernels::ids(*stage(__func__), ordinals, type);
  }

  Array<i64> count(const Cells& cells, const i64* count) override {
    return kernels::count(*stage(__func__), cells, count);
  }
  Array<i64> weight_shares(const Cells& cells, const ScaledWeights& weights,
                           const std::vector<double>& totals) override {
    return kernels::weight_shares(*stage(__func__), cells, weights, totals);
  }
  Array<Sums> cluster_sizes(const Cells& pairs, const i64* amounts) override {
    return kernels::cluster_sizes(*stage(__func__), pairs, amounts);
  }
  Grouping group(const Cells& cells) override { return kernels::group(*stage(__func__), cells); }
  Array<u8> arrange(const View& column, const Grouping& grouping) override {
    return kernels::arrange(*stage(__func__), column, grouping);
  }
  Grouping group_runs(const Array<i32>& codes, i64 size) override {
    return kernels::group_runs(*stage(__func__), codes.data(), codes.size(), size);
  }
  Array<i64> count_grid(const GridRequest& request) override {
    return kernels::count_grid(*stage(__func__), request);
  }
  UnitNumbers number_units(const Cells& cells, const i64* count) override {
    return kernels::number_units(*stage(__func__), cells, count);
  }

  MatrixRows matrix_rows(const Array<i64>& counts, i64 classes,
                         std::array<double, 2> class_weights) override {
    return kernels::matrix_rows(*stage(__func__), counts, classes, class_weights);
  }
  void class_outcomes(const Array<Sums>& by_label, const Array<Sums>& by_prediction, i64 classes,
                      i64 lanes) override {
    kernels::class_outcomes(*stage(__func__), by_label, by_prediction, classes, lanes);
  }

  Array<double> log_softmax(const View& logits) override {
    return kernels::log_softmax(*stage(__func__), logits);
  }
  TopClass top_class(const View& scores, bool logs) override {
    return kernels::top_class(*stage(__func__), scores, logs);
  }
  ClassLosses class_losses(const View& scores, bool logs, const i32* labels) override {
    return kernels::class_losses(*stage(__func__), scores, logs, labels);
  }
  Array<i32> true_class_rank(const View& scores, const i32* labels) override {
    return kernels::true_class_rank(*stage(__func__), scores, labels);
  }
  Array<double> top_k_credit(const View& true_class_rank, i64 k) override {
    return kernels::top_k_credit(*stage(__func__), true_class_rank, k);
  }
  Array<u8> rows_equal(const View& a, const View& b, const u8* known) override {
    return kernels::rows_equal(*stage(__func__), a, b, known);
  }

  Ranking rank(const RankRequest& request) override {
    return kernels::rank(*stage(__func__), request);
  }
  TaggedKeys sort_with_slices(const RankRequest& request) override {
    return kernels::sort_with_slices(*stage(__func__), request);
  }
  Ranking place(const RankRequest& request) override {
    return kernels::place(*stage(__func__), request);
  }
  RocSweep sweep(const Ranking& ranking, const SweepRequest& request) override {
    return kernels::sweep(*stage(__func__), ranking, request);
  }
  std::vector<RocTally<double>> tally(const Ranking& ranking,
                                      const SweepRequest& request) override {
    return kernels::tally(*stage(__func__), ranking, request);
  }
  Curves curves(const Ranking& ranking, const CurveRequest& request) override {
    return kernels::curves(*stage(__func__), ranking, request);
  }
  Array<double> placements(const Ranking& ranking) override {
    return kernels::placements(*stage(__func__), ranking);
  }

  std::vector<Item> sample(const Items& items, i64 size) override {
    return kernels::sample(*stage(__func__), items, size);
  }
  SortedItems sorted_items(const Ranking& ranking) override {
    return kernels::sorted_items(*stage(__func__), ranking);
  }

  Array<BlockPiece> cut_blocks(const Ranking& ranking, const SweepRequest& request,
                               Resolution resolution) override {
    return kernels::cut_blocks(*stage(__func__), ranking, request, resolution);
  }
  void focus_blocks(const Array<BlockPiece>& pieces,
                    const std::vector<Focus>& of_segment) override {
    kernels::focus_blocks(*stage(__func__), pieces, of_segment);
  }
  RankBlocks join_blocks(const Array<BlockPiece>& pieces, i64 segments, bool weighted) override {
    return kernels::join_blocks(*stage(__func__), pieces, segments, weighted);
  }
  Flags check_blocks(const RankBlocks& blocks, Resolution resolution) override {
    return kernels::check_blocks(*stage(__func__), blocks, resolution);
  }
  Array<Sums> influences(const Ranking& ranking, const SweepRequest& request,
                         const InfluenceCarry& below) override {
    return kernels::influences(*stage(__func__), ranking, request, below);
  }
  InfluenceCarry influence_carry(const Ranking& ranking, const SweepRequest& request) override {
    return kernels::influence_carry(*stage(__func__), ranking, request);
  }
  Array<InfluenceSpread> influence_spreads(const Array<Sums>& influences, i64 buckets) override {
    return kernels::influence_spreads(*stage(__func__), influences, buckets);
  }
  void linearise(const Array<Sums>& resampled, const Array<InfluenceSpread>& observed,
                 StepKind kind) override {
    kernels::linearise(*stage(__func__), resampled, observed, kind);
  }

  QueryValues judge_queries(const Grouping& by_query, const QueryRequest& request) override {
    return kernels::judge_queries(*stage(__func__), by_query, request);
  }

  Array<Sums> tally_rows(const Terms& terms, Range rows) override {
    return kernels::tally_rows(*stage(__func__), terms, rows);
  }
  HeldOut hold_out(const SearchRows& rows, const i64* cluster_keys, u64 seed) override {
    return kernels::hold_out(*stage(__func__), rows, cluster_keys, seed);
  }
  Array<i64> select_rows(const SearchRows& rows, const RowSelection& selection) override {
    return kernels::select_rows(*stage(__func__), rows, selection);
  }
  LossMoments row_moments(const SearchRows& rows, const RowSelection& selection) override {
    return kernels::row_moments(*stage(__func__), rows, selection);
  }
  LossMoments cluster_moments(const SearchRows& rows, const RowSelection& selection,
                              const FixedPoint& scales) override {
    return kernels::cluster_moments(*stage(__func__), rows, selection, scales);
  }
  void shift_losses(const SearchRows& rows, const RowSelection& selection, double amount) override {
    kernels::shift_losses(*stage(__func__), rows, selection, amount);
  }
  void add_to_tables(const SearchRows& rows, const LossTables& tables,
                     const TableUpdate& update) override {
    kernels::add_to_tables(*stage(__func__), rows, tables, update);
  }
  void sum_tables_down(const LossTables& tables, Range cells) override {
    kernels::sum_tables_down(*stage(__func__), tables, cells);
  }
  WorstCell worst_cell(const LossTables& tables, const SliceBar& bar) override {
    return kernels::worst_cell(*stage(__func__), tables, bar);
  }

  std::vector<Choice> choose(const Ranking& ranking, const ChoiceRequest& request) override {
    return kernels::choose(*stage(__func__), ranking, request);
  }

  Distribution distribution(const Ranking& ranking) override {
    return kernels::distribution(*stage(__func__), ranking);
  }
  std::vector<double> quantiles(const Distribution& of, i64 bins) override {
    return kernels::quantiles(*stage(__func__), of, bins);
  }
  std::vector<double> weights_above(const Distribution& of,
                                    const std::vector<Probe>& probes) override {
    return kernels::weights_above(*stage(__func__), of, probes);
  }
  std::vector<Distances> distances(const Distribution& first, const Distribution& second,
                                   const std::vector<SegmentPair>& pairs) override {
    return kernels::distances(*stage(__func__), first, second, pairs);
  }

  Array<LossParts> decompose(const View& labels, const std::vector<View>& runs,
                             bool classes) override {
    return kernels::decompose(*stage(__func__), labels, runs, classes);
  }

  Array<Sums> sum(const Grouping& grouping, Range cells, const Terms& terms, const Units& units,
                  const Resampling& resampling) override {
    return kernels::sum(*stage(__func__), grouping, cells, terms, units, resampling);
  }
  Array<Sums> sum_cells(const Cells& cells, const Terms& terms, const Units& units,
                        Buckets buckets) override {
    return kernels::sum_cells(*stage(__func__), cells, terms, units, buckets);
  }
  Array<Sums> sum_programs(const Cells& cells, const std::vector<RowProgram>& programs,
                           const Units& units, Buckets buckets) override {
    return kernels::sum_programs(*stage(__func__), cells, programs, units, buckets);
  }
  Array<u16> buckets_of(const Array<i32>& codes, const Array<i64>& keys, Buckets buckets) override {
    const Stage own = stage(__func__);
    return kernels::look_up(*own, codes,
                            kernels::buckets_of(*own, {keys.data()}, keys.size(), buckets));
  }
  Array<Sums> resample_buckets(const Array<Sums>& by_bucket,
                               const Resampling& resampling) override {
    return kernels::resample_buckets(*stage(__func__), by_bucket, resampling);
  }

  Array<double> apply_formula(const Formula& formula, const std::vector<Selection>& selections,
                              i64 slices) override {
    return kernels::apply_formula(*stage(__func__), formula, selections, slices);
  }
  Array<double> differences(const std::vector<PairedValues>& pairs, i64 size) override {
    return kernels::differences(*stage(__func__), pairs, size);
  }
  void keep_or_replace(const Array<double>& values, const Flags& kept,
                       const Array<double>& others) override {
    kernels::keep_or_replace(*stage(__func__), values, kept, others);
  }
  void recentre(const Array<double>& values, const Array<double>& exact,
                const Array<double>& approximate) override {
    kernels::recentre(*stage(__func__), values, exact, approximate);
  }
  GroupTerms group_aucs(const Array<Sums>& tallies, double negative_weight) override {
    return kernels::group_aucs(*stage(__func__), tallies, negative_weight);
  }
  std::vector<ResampleSummary> summarise(const SummaryRequest& request) override {
    return kernels::summarise(*stage(__func__), request);
  }

 private:
  /// Lends the executor to one stage, and shows that stage to profilers until it returns.
  class Stage {
   public:
    Stage(Exec& exec, const char* name) : exec_(exec) { exec_.begin_stage(name); }
    Stage(const Stage&) = delete;
    Stage& operator=(const Stage&) = delete;
    ~Stage() { exec_.end_stage(); }

    Exec& operator*() const { return exec_; }

   private:
    Exec& exec_;
  };

  Stage stage(const char* name) { return {exec_, name}; }

  Exec exec_;
};

}  // namespace bulkmetrics::kernels
