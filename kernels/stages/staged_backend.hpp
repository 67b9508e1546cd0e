// The back end that the stages make of an executor.
#pragma once

#include <utility>

#include "backend.hpp"
#include "stages/categories.hpp"
#include "stages/check.hpp"
#include "stages/choose.hpp"
#include "stages/classes.hpp"
#include "stages/convert.hpp"
#include "stages/curve.hpp"
#include "stages/decompose.hpp"
#include "stages/distribution.hpp"
#include "stages/place.hpp"
#include "stages/rank.hpp"
#include "stages/split.hpp"
#include "stages/sums.hpp"
#include "stages/sweep.hpp"

namespace bulkmetrics::kernels {

template <class Exec>
class StagedBackend final : public Backend {
 public:
  template <class... Arguments>
  explicit StagedBackend(Arguments&&... arguments) : exec_(std::forward<Arguments>(arguments)...) {}

  Memory& memory() override { return exec_.memory(); }
  void enter() override { exec_.enter(); }
  void leave() noexcept override { exec_.leave(); }
  void release_scratch() override { exec_.release_scratch(); }
  i64 free_bytes() override { return exec_.free_bytes(); }
  void limit(i64 bytes) override { exec_.limit(bytes); }
  i64 batch_cells() const override { return exec_.tally_budget(); }

  Survey survey(const View& view) override { return kernels::survey(exec_, view); }
  Rejected reject(const ColumnTest& test) override { return kernels::reject(exec_, test); }
  Array<i64> select(const std::vector<ColumnTest>& tests) override {
    return kernels::select(exec_, tests);
  }
  ClassWeightRange class_weights(const View& weights, const u8* labels) override {
    return kernels::class_weights(exec_, weights, labels);
  }

  void copy(const View& source, const i64* rows, const View& target) override {
    kernels::copy(exec_, source, rows, target);
  }
  Array<u8> within(const View& view, double low, double high) override {
    return with_reader(
        view, [&](auto reader) { return kernels::within(exec_, reader, view.size(), low, high); });
  }
  Array<u8> at_least(const View& view, const i32* slice,
                     const std::vector<double>& bounds) override {
    return kernels::at_least(exec_, view, slice, bounds);
  }
  Array<i32> bins_between(const View& view, const std::vector<double>& edges) override {
    return kernels::bins_between(exec_, view, edges);
  }
  Array<u8> zeros(i64 size) override { return filled<u8>(exec_, size, 0); }
  Array<i64> integers(const View& view) override { return kernels::integers(exec_, view); }
  Array<double> product(const View& a, const View& b, double scale) override {
    return kernels::product(exec_, a, b, scale);
  }
  Array<i32> even_bins(const View& a, const View& b, double low, double high, i32 bins) override {
    return kernels::even_bins(exec_, a, b, low, high, bins);
  }
  Array<i32> probability_bins(const View& scores, bool logits, i32 bins) override {
    return kernels::probability_bins(exec_, scores, logits, bins);
  }

  std::optional<std::vector<u64>> distinct(const View& view, const Survey& survey,
                                           i64 limit) override {
    return kernels::distinct(exec_, view, survey, limit);
  }
  Array<i32> encode(const View& view, const Survey& survey, const std::vector<u64>& ordinals,
                    const std::vector<i32>& codes) override {
    return kernels::encode(exec_, view, survey, ordinals, codes);
  }
  Array<i64> cell_numbers(const Cells& cells) override {
    return tabulate<i64>(exec_, cells.rows, cells);
  }
  std::vector<i64> count(const Cells& cells, const i64* count) override {
    return kernels::count(exec_, cells, count);
  }
  Grouping group(const Cells& cells) override { return kernels::group(exec_, cells); }
  UnitNumbers number_units(const Cells& cells, const i64* count) override {
    return kernels::number_units(exec_, cells, count);
  }

  Array<double> log_softmax(const View& logits) override {
    return kernels::log_softmax(exec_, logits);
  }
  TopClass top_class(const View& scores, bool logs) override {
    return kernels::top_class(exec_, scores, logs);
  }
  ClassLosses class_losses(const View& scores, bool logs, const i32* labels) override {
    return kernels::class_losses(exec_, scores, logs, labels);
  }
  Array<double> top_k_credit(const View& scores, const i32* labels, i64 k) override {
    return kernels::top_k_credit(exec_, scores, labels, k);
  }
  Array<u8> rows_equal(const View& a, const View& b) override {
    return kernels::rows_equal(exec_, a, b);
  }

  Ranking rank(const RankRequest& request) override { return kernels::rank(exec_, request); }
  Ranking place(const RankRequest& request) override { return kernels::place(exec_, request); }
  RocSweep sweep(const Ranking& ranking, const SweepRequest& request) override {
    return kernels::sweep(exec_, ranking, request);
  }
  std::vector<RocTally<double>> tally(const Ranking& ranking,
                                      const SweepRequest& request) override {
    return kernels::tally(exec_, ranking, request);
  }
  Curves curves(const Ranking& ranking, const CurveRequest& request) override {
    TracedCurves traced = trace_curves(exec_, ranking, request);
    return {traced.points.to_host(), std::move(traced.offsets)};
  }
  Array<double> placements(const Ranking& ranking) override {
    return kernels::placements(exec_, ranking);
  }

  std::vector<Item> sample(const Items& items, i64 size) override {
    return kernels::sample(exec_, items, size);
  }
  SortedItems sorted_items(const Ranking& ranking) override {
    return kernels::sorted_items(exec_, ranking);
  }

  std::vector<Choice> choose(const Ranking& ranking, const ChoiceRequest& request) override {
    return kernels::choose(exec_, ranking, request);
  }

  Distribution distribution(const Ranking& ranking) override {
    return kernels::distribution(exec_, ranking);
  }
  std::vector<double> quantiles(const Distribution& of, i64 bins) override {
    return kernels::quantiles(exec_, of, bins);
  }
  std::vector<double> weights_above(const Distribution& of,
                                    const std::vector<Probe>& probes) override {
    return kernels::weights_above(exec_, of, probes);
  }
  std::vector<Distances> distances(const Distribution& first, const Distribution& second,
                                   const std::vector<SegmentPair>& pairs) override {
    return kernels::distances(exec_, first, second, pairs);
  }

  Array<LossParts> decompose(const View& labels, const std::vector<View>& runs,
                             bool classes) override {
    return kernels::decompose(exec_, labels, runs, classes);
  }

  std::vector<Sums> sum(const Grouping& grouping, Range cells, const Terms& terms,
                        const Units& units, const Resampling& resampling) override {
    return kernels::sum(exec_, grouping, cells, terms, units, resampling);
  }

 private:
  Exec exec_;
};

}  // namespace bulkmetrics::kernels
