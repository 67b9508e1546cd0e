#include "metrics/evaluator.hpp"

#include <algorithm>

#include "kernels/metrics/catalogue.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Formula;
using kernels::Selection;

Selection selection_of(const Target& target) { return {target.average, std::max(target.label, 0)}; }

Formula formula_of(const Design& design, const Metric& metric, const Sums* tallies, i64 width,
                   i64 lanes, const Sums* observed) {
  const bool of_slice = design.data.task == Task::Multiclass && !metric.is(kOfOneClass);
  return {metric.info, metric.parameter, of_slice, tallies, width, lanes, observed, design.scale()};
}

}  // namespace

std::size_t TalliedFamily::table_of(const Metric* metric) const {
  const auto found = tables.find(metric);
  return found != tables.end() ? found->second : 0;
}

ObservedValues TalliedFamily::observe(Range slices) {
  observed_ = tally(slices, {});
  std::vector<SumTable> fetched;
  fetched.reserve(observed_.size());
  for (const Tallies& tallies : observed_) fetched.push_back(tallies.to_host());
  return [this, fetched = std::move(fetched)](const Target& target, i64 slice) {
    const SumTable& table = fetched[table_of(target.metric)];
    const Formula formula =
        formula_of(design, *target.metric, table.sums.data(), table.width, 1, table.sums.data());
    return kernels::value_on_host(formula, selection_of(target), slice);
  };
}

ResampledValues TalliedFamily::resample(Range slices, const Resampling& resampling) {
  const auto resampled = std::make_shared<std::vector<Tallies>>(tally(slices, resampling));
  return [this, slices, resampled](std::span<const Target> targets) {
    const Metric& metric = *targets[0].metric;
    const Tallies& tallies = (*resampled)[table_of(&metric)];
    std::vector<Selection> selections(targets.size());
    std::transform(targets.begin(), targets.end(), selections.begin(), selection_of);
    return design.data.backend().apply_formula(
        formula_of(design, metric, tallies.sums.data(), tallies.width, tallies.lanes,
                   observed_[table_of(&metric)].sums.data()),
        selections, slices.size());
  };
}

void SumFamily::add(std::unique_ptr<RowSums> sums, i64 cells, const Metric* reader) {
  tables[reader] = sums_.size();
  sums_.push_back(std::move(sums));
  cells_ += cells;
}

std::vector<Tallies> SumFamily::tally(Range slices, const Resampling& resampling) {
  std::vector<Tallies> tallies;
  tallies.reserve(sums_.size());
  for (const auto& sums : sums_) tallies.push_back(sums->tally(slices, resampling));
  return tallies;
}

ObservedValues HostFamily::observe(Range slices) {
  return [value_at = tally(slices, {})](const Target& target, i64 slice) {
    return value_at(target, slice, 0);
  };
}

ResampledValues HostFamily::resample(Range slices, const Resampling& resampling) {
  return [this, slices = slices.size(), lanes = resampling.lanes,
          value_at = tally(slices, resampling)](std::span<const Target> targets) {
    constexpr i64 kValuesPerTask = 1 << 14;
    std::vector<double> values(targets.size() * slices * lanes);
    workers_.run_ranges(std::ssize(values), kValuesPerTask, [&](Range range, int /*worker*/) {
      for (i64 index = range.begin; index < range.end; ++index) {
        const i64 result = index / lanes;
        values[index] = value_at(targets[result / slices], result % slices, index % lanes).number;
      }
    });
    return Array<double>(design.data.backend().memory(), values);
  };
}

}  // namespace bulkmetrics::host
