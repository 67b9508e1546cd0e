#include "accumulator/running_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <stdexcept>
#include <utility>

#include "accumulator/model_order.hpp"
#include "aggregate/condense_rule.hpp"
#include "aggregate/in_memory.hpp"
#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::kJackknifeGroups;

/// This limits slices x models x resamples. Each combination takes at least 64 bytes.
constexpr i64 kMaxRunningSums = 20'000'000;

i64 sums_per_model(i64 resamples) { return resamples > 0 ? 1 + resamples + kJackknifeGroups : 1; }

void check_size(i64 slices, i64 sums_per_slice) {
  if (slices * sums_per_slice <= kMaxRunningSums) return;
  throw InputError(cat("this needs ", slices * sums_per_slice, " running sums, and the limit is ",
                       kMaxRunningSums),
                   "ask for fewer `slices` or `resamples`");
}

/// The mean count of the buckets varies far more than that of many rows. Within one batch that
/// cancels in every metric, but beside batches of other sizes it would not, so it is divided out.
void divide_by_mean_count(Backend& backend, const Resampling& bootstrap, SumTable& table) {
  const std::vector<Sums> drawn =
      backend.sum(backend.group({.rows = kMostBuckets}), {0, 1}, {}, {}, bootstrap).to_host();
  for (i64 cell = 0; cell < std::ssize(table.sums); ++cell) {
    for (double& sum : table.sums[cell].of)
      sum *= kMostBuckets / drawn[cell % table.resamples].of[0];
  }
}

/// Hands `take` the bootstrap's and then the jackknife's sums, for some slices at a time.
void resample(SamplingDesign& design, const RowSums& sums, bool condensed,
              const std::function<void(Range, SumTable)>& take) {
  Backend& backend = design.data.backend();
  const Range all{0, design.slicing.size};
  const Resampling bootstrap = design.resampling(all);
  if (!condensed) {
    take(all, sums(all, bootstrap).to_host());
    return take(all, sums(all, design.jackknife()).to_host());
  }
  const i64 step = std::max<i64>(backend.batch_cells() / kMostBuckets, 1);
  for (i64 first = 0; first < all.end; first += step) {
    const Range slices{first, std::min(first + step, all.end)};
    const Tallies by_bucket = sums(slices, Resampling::by_bucket({kMostBuckets}));
    SumTable table = resample_buckets(backend, by_bucket, bootstrap.of({kMostBuckets})).to_host();
    divide_by_mean_count(backend, bootstrap, table);
    take(slices, std::move(table));
    take(slices,
         resample_buckets(backend, by_bucket, design.jackknife().of({kMostBuckets})).to_host());
  }
}

}  // namespace

void RunningSums::SliceSums::recentre(double mean) {
  const double shift = centre - mean;
  for (Sums& sums : spreads) {
    auto& [weight, squared_errors, deviations, squares] = sums.of;
    const double scale = squares + weight * shift * shift;
    squares = scale + 2 * shift * deviations;
    deviations += weight * shift;
    if (squares < 1e-14 * scale)
      squares = deviations = 0;  // The targets are constant, and the rest is rounding error.
  }
  centre = mean;
}

std::vector<Sums>& RunningSums::SliceSums::of(TermKind terms) {
  if (terms == TermKind::Errors) return errors;
  return terms == TermKind::Spread ? spreads : others[terms];
}

bool RunningSums::SliceSums::has(TermKind terms) const {
  return terms == TermKind::Errors || terms == TermKind::Spread || others.contains(terms);
}

void RunningSums::SliceSums::add(SliceSums other) {
  if (other.errors.empty()) return;
  // Terms that only one side has summed cannot describe all the rows, and so are dropped.
  std::map<TermKind, std::vector<Sums>> shared;
  for (auto& [terms, sums] : other.others) {
    if (!errors.empty() && !others.contains(terms)) continue;
    add_each(sums, shared[terms] = std::move(others[terms]));
  }
  others = std::move(shared);
  add_each(other.errors, errors);
  const double mean = spread_about_means({{errors[0]}}).numbers[0];
  recentre(mean);
  other.recentre(mean);
  add_each(other.spreads, spreads);
}

std::vector<RunningSums::SliceSums> RunningSums::sums_by_slice(SamplingDesign& design,
                                                               PreparedData& data,
                                                               const Plan& plan) const {
  const Range all{0, design.slicing.size};
  std::vector<SliceSums> slice_sums(all.size());
  InMemoryAggregator aggregator;
  const SumQuery spread =
      spread_about_means(aggregator.sum(design, data.models[0], {})(all, {}).to_host());
  for (i64 slice = 0; slice < all.size(); ++slice) slice_sums[slice].centre = spread.numbers[slice];
  std::set<TermKind> kinds = {TermKind::Errors, TermKind::Spread};
  for (const Metric& metric : plan.metrics) kinds.insert(*metric.info->terms);
  if (std::ranges::count(plan.metrics, "mape", &Metric::name) > 0)
    kinds.insert(TermKind::ZeroTargets);
  for (ModelData& model : data.models) {
    for (const TermKind terms : kinds) {
      const RowSums sums = aggregator.sum(
          design, model, terms == TermKind::Spread ? spread : SumQuery{.terms = terms});
      const auto append = [&](Range slices, SumTable table) {
        for (i64 cell = 0; cell < std::ssize(table.sums); ++cell)
          slice_sums[slices.begin + cell / table.resamples].of(terms).push_back(table.sums[cell]);
      };
      append(all, sums(all, {}).to_host());
      if (design.is_resampled()) resample(design, sums, condensed_, append);
    }
  }
  return slice_sums;
}

RunningSums::RunningSums(PreparedData& data, const Plan& plan, const Bootstrap& bootstrap,
                         bool condensed)
    : condensed_(condensed),
      scale_(data.weights ? data.weights->scale : 1),
      resamples_(bootstrap.resamples),
      sums_per_slice_(sums_per_model(resamples_) * std::ssize(data.models)) {
  for (const Slicing& slicing : data.slicings) {
    check_size(slicing.size, sums_per_slice_);
    SamplingDesign design(data, slicing, bootstrap, true);
    SamplingDesign plain(data, slicing, {.resamples = 0}, false);
    const SampleSizes sample_sizes(design);
    std::vector<SliceSums> slice_sums = sums_by_slice(design, data, plan);
    std::vector<SliceSums> unweighted =
        data.weights ? sums_by_slice(plain, data, plan) : std::vector<SliceSums>(slicing.size);
    auto& slices = slicings_.emplace_back();
    for (i64 slice = 0; slice < slicing.size; ++slice) {
      slices.emplace_hint(slices.end(), slicing.keys[slice],
                          Slice{sample_sizes.total(slice), std::move(slice_sums[slice]),
                                std::move(unweighted[slice])});
    }
  }
}

void RunningSums::check_room_for(const RunningSums& other) const {
  i64 slices = 0;
  for (std::size_t number = 0; number < std::min(slicings_.size(), other.slicings_.size());
       ++number) {
    std::size_t own = slicings_[number].size();
    for (const auto& entry : other.slicings_[number])
      own += slicings_[number].contains(entry.first) ? 0 : 1;
    check_slice_count(own, slicings_[number].begin()->first);
    slices += static_cast<i64>(own);
  }
  check_size(slices, sums_per_slice_);
}

void RunningSums::add(RunningSums other) {
  if (other.slicings_.empty()) return;  // All of its rows were dropped.
  if (slicings_.empty()) {
    *this = std::move(other);
    return;
  }
  condensed_ = condensed_ || other.condensed_;
  // The larger weights decide the scale, so that nothing overflows.
  if (weight() == 0 || (other.weight() > 0 && other.scale_ < scale_)) rescale(other.scale_);
  other.rescale(scale_);
  for (std::size_t number = 0; number < other.slicings_.size(); ++number) {
    for (auto& [key, theirs] : other.slicings_[number]) {
      Slice& own = slicings_[number][key];
      own.size = own.size + theirs.size;
      own.weighted.add(std::move(theirs.weighted));
      own.unweighted.add(std::move(theirs.unweighted));
    }
  }
}

double RunningSums::weight() const { return slicings_[0].begin()->second.size.weight; }

void RunningSums::rescale(double scale) {
  const int shift = std::ilogb(scale) - std::ilogb(std::exchange(scale_, scale));
  if (shift == 0) return;
  for (auto& slices : slicings_) {
    for (auto& [key, slice] : slices) {
      slice.size.shift_weights(shift);
      shift_weights(shift, slice.weighted.errors);
      shift_weights(shift, slice.weighted.spreads);
      for (auto& [terms, sums] : slice.weighted.others) shift_weights(shift, sums);
    }
  }
}

void RunningSums::decouple_from(i64 rows, i64 own_rows, u64 seed) {
  if (resamples_ == 0 || rows == 0) return;
  std::vector<i64> source(sums_per_model(resamples_));
  std::iota(source.begin(), source.end(), 0);
  const auto words = kernels::philox(own_rows, rows, 0, kernels::kShuffleStream);
  const u64 key = u64{words[0]} << 32 | words[1];
  // Sattolo's shuffle leaves no resample in its place.
  for (i64 resample = resamples_; resample > 1; --resample)
    std::swap(source[resample],
              source[1 + kernels::philox(seed, key, resample, kernels::kShuffleStream)[0] %
                             (resample - 1)]);
  // An accumulator's first rows each get a jackknife group of their own, counting from 0. Rotating
  // past the other accumulator's `rows` keeps the two from sharing those groups.
  std::rotate(source.end() - kJackknifeGroups, source.end() - rows % kJackknifeGroups,
              source.end());

  const auto width = std::ssize(source);
  const auto shuffle = [&](std::vector<Sums>& sums) {
    const std::vector<Sums> before = sums;
    for (i64 index = 0; index < sums_per_slice_; ++index)
      sums[index] = before[index / width * width + source[index % width]];
  };
  for (auto& slices : slicings_) {
    for (auto& [name, slice] : slices) {
      shuffle(slice.weighted.errors);
      shuffle(slice.weighted.spreads);
      for (auto& [terms, sums] : slice.weighted.others) shuffle(sums);
    }
  }
}

void RunningSums::reorder(const std::vector<std::size_t>& order) {
  for (auto& slices : slicings_) {
    for (auto& [name, slice] : slices) {
      for (SliceSums* own : {&slice.weighted, &slice.unweighted}) {
        reorder_models(order, own->errors);
        reorder_models(order, own->spreads);
        for (auto& [terms, sums] : own->others) reorder_models(order, sums);
      }
    }
  }
}

bool RunningSums::can_compute(const Metric& metric) const {
  return slicings_[0].begin()->second.weighted.has(*metric.info->terms);
}

std::vector<std::vector<SliceKey>> RunningSums::keys() const {
  std::vector<std::vector<SliceKey>> keys;
  for (const auto& slices : slicings_) {
    keys.emplace_back();
    for (const auto& entry : slices) keys.back().push_back(entry.first);
  }
  return keys;
}

SampleSizes RunningSums::sample_sizes(SamplingDesign& design) {
  listed_.clear();
  std::vector<SampleSize> sizes;
  for (auto& [key, slice] : slicings_[design.slicing.number]) {
    listed_.push_back(&slice);
    sizes.push_back(slice.size);
  }
  return SampleSizes(sizes);
}

RowSums RunningSums::sum(SamplingDesign& design, ModelData& model, const SumQuery& query) {
  const bool ignores_weights = design.data.weights && !design.is_weighted();
  const i64 start = model.index * sums_per_model(ignores_weights ? 0 : resamples_);
  return [=, this, &design](Range slices, const Resampling& resampling) {
    const i64 first = start + (resampling.kind == DrawKind::Observed  ? 0
                               : resampling.kind == DrawKind::Poisson ? 1
                                                                      : 1 + resamples_);
    SumTable table{.resamples = resampling.resamples};
    for (Slice* slice : std::span(listed_).subspan(slices.begin, slices.size())) {
      SliceSums& kept = ignores_weights ? slice->unweighted : slice->weighted;
      if (!kept.has(query.terms)) return Tallies{};
      const auto sums = kept.of(query.terms).begin() + first;
      table.sums.insert(table.sums.end(), sums, sums + resampling.resamples);
    }
    return upload(design.data.backend(), table);
  };
}

Array<i64> RunningSums::count_confusion(SamplingDesign& /*design*/, ModelData& /*model*/) {
  throw std::logic_error("a regression has no classes");
}

}  // namespace bulkmetrics::host
