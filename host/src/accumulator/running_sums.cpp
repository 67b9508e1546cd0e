#include "accumulator/running_sums.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::kJackknifeGroups;

/// Slices x models x lanes, at 64 bytes each.
constexpr i64 kMaxRunningSums = 20'000'000;

i64 lanes_for(i64 resamples) { return resamples > 0 ? 1 + resamples + kJackknifeGroups : 1; }

void check_size(i64 slices, i64 resamples) {
  if (slices * resamples <= kMaxRunningSums) return;
  throw InputError(
      cat("this needs ", slices * resamples, " running sums, and the limit is ", kMaxRunningSums),
      "ask for fewer `slices` or `resamples`");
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
      squares = deviations = 0;  // What rounding leaves of constant targets.
  }
  centre = mean;
}

void RunningSums::SliceSums::add(SliceSums other) {
  if (other.errors.empty()) return;
  add_each(other.errors, errors);
  const double mean = spread_about_means({{errors[0]}}).numbers[0];
  recentre(mean);
  other.recentre(mean);
  add_each(other.spreads, spreads);
}

std::vector<RunningSums::SliceSums> RunningSums::sums_by_slice(SamplingDesign& design,
                                                               PreparedData& data) {
  const Range all{0, design.slicing.size};
  std::vector<Resampling> runs = {{}};
  if (design.is_resampled()) runs.insert(runs.end(), {design.resampling(all), design.jackknife()});
  std::vector<SliceSums> slice_sums(all.size());
  const auto append = [&](RowSums& sums, std::vector<Sums> SliceSums::*resamples) {
    for (const Resampling& run : runs) {
      SumTable table = sums.tally(all, run).to_host();
      for (i64 cell = 0; cell < std::ssize(table.sums); ++cell) {
        for (double& sum : table.sums[cell].of) sum = design.unscale(sum);
        (slice_sums[cell / run.resamples].*resamples).push_back(table.sums[cell]);
      }
    }
  };
  const SumQuery spread = spread_about_means(
      sum_rows(design, data.models[0], {SumKind::Errors})->tally(all, {}).to_host());
  for (i64 slice = 0; slice < all.size(); ++slice) slice_sums[slice].centre = spread.numbers[slice];
  for (ModelData& model : data.models) {
    append(*sum_rows(design, model, {SumKind::Errors}), &SliceSums::errors);
    append(*sum_rows(design, model, spread), &SliceSums::spreads);
  }
  return slice_sums;
}

RunningSums::RunningSums(PreparedData& data, const Bootstrap& bootstrap)
    : resamples_(bootstrap.resamples), lanes_(lanes_for(resamples_) * std::ssize(data.models)) {
  for (const Slicing& slicing : data.slicings) {
    check_size(slicing.size, lanes_);
    SamplingDesign design(data, slicing, bootstrap, true);
    SamplingDesign plain(data, slicing, {.resamples = 0}, false);
    const SampleSizes sample_sizes(design);
    std::vector<SliceSums> slice_sums = sums_by_slice(design, data);
    std::vector<SliceSums> unweighted =
        data.weights ? sums_by_slice(plain, data) : std::vector<SliceSums>(slicing.size);
    auto& slices = slicings_.emplace_back();
    for (i64 slice = 0; slice < slicing.size; ++slice) {
      const auto [rows, weight, squares] = sample_sizes.total(slice);
      slices.emplace_hint(
          slices.end(), slicing.keys[slice],
          Slice{{rows, design.unscale(weight), design.unscale(design.unscale(squares))},
                std::move(slice_sums[slice]),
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
  check_size(slices, lanes_);
}

void RunningSums::add(RunningSums other) {
  if (slicings_.empty()) {
    *this = std::move(other);
    return;
  }
  for (std::size_t number = 0; number < other.slicings_.size(); ++number) {
    for (auto& [key, theirs] : other.slicings_[number]) {
      Slice& own = slicings_[number][key];
      own.size = own.size + theirs.size;
      own.weighted.add(std::move(theirs.weighted));
      own.unweighted.add(std::move(theirs.unweighted));
    }
  }
}

void RunningSums::decouple_from(i64 rows, i64 own_rows, u64 seed) {
  if (resamples_ == 0 || rows == 0) return;
  std::vector<i64> source(lanes_for(resamples_));
  std::iota(source.begin(), source.end(), 0);
  const auto words = kernels::philox(own_rows, rows, 0, kernels::kShuffleStream);
  const u64 key = u64{words[0]} << 32 | words[1];
  // Sattolo's shuffle leaves no resample in its place.
  for (i64 resample = resamples_; resample > 1; --resample)
    std::swap(source[resample],
              source[1 + kernels::philox(seed, key, resample, kernels::kShuffleStream)[0] %
                             (resample - 1)]);
  // The first rows have a jackknife group each, and keep it by moving past the others' groups.
  std::rotate(source.end() - kJackknifeGroups, source.end() - rows % kJackknifeGroups,
              source.end());

  const auto width = std::ssize(source);
  for (auto& slices : slicings_) {
    for (auto& entry : slices) {
      for (std::vector<Sums>* resamples :
           {&entry.second.weighted.errors, &entry.second.weighted.spreads}) {
        const std::vector<Sums> before = *resamples;
        for (i64 resample = 0; resample < lanes_; ++resample)
          (*resamples)[resample] = before[resample / width * width + source[resample % width]];
      }
    }
  }
}

std::vector<std::vector<SliceKey>> RunningSums::keys() const {
  std::vector<std::vector<SliceKey>> keys;
  for (const auto& slices : slicings_) {
    keys.emplace_back();
    for (const auto& entry : slices) keys.back().push_back(entry.first);
  }
  return keys;
}

SampleSizes RunningSums::sample_sizes(const SamplingDesign& design) {
  listed_.clear();
  std::vector<SampleSize> sizes;
  for (const auto& [key, slice] : slicings_[design.slicing.number]) {
    listed_.push_back(&slice);
    sizes.push_back(slice.size);
  }
  return SampleSizes(sizes);
}

SumTable RunningSums::sum(const SamplingDesign& design, i32 model, const SumQuery& query,
                          Range slices, const Resampling& resampling) {
  const bool ignores_weights = design.data.weights && !design.is_weighted();
  const i64 first = model * lanes_for(ignores_weights ? 0 : resamples_) +
                    (resampling.kind == DrawKind::Observed  ? 0
                     : resampling.kind == DrawKind::Poisson ? 1
                                                            : 1 + resamples_);
  SumTable table{.resamples = resampling.resamples};
  for (i64 slice = slices.begin; slice < slices.end; ++slice) {
    const SliceSums& weighted =
        ignores_weights ? listed_[slice]->unweighted : listed_[slice]->weighted;
    const auto resamples =
        (query.kind == SumKind::Spread ? weighted.spreads : weighted.errors).begin() + first;
    table.sums.insert(table.sums.end(), resamples, resamples + resampling.resamples);
  }
  return table;
}

std::unique_ptr<RankedScores> RunningSums::rank(const SamplingDesign& /*design*/, i32 /*model*/,
                                                kernels::Layout /*layout*/) {
  throw std::logic_error("a regression has no scores");
}

std::vector<i64> RunningSums::confusion_counts(const SamplingDesign& /*design*/, i32 /*model*/) {
  throw std::logic_error("a regression has no classes");
}

}  // namespace bulkmetrics::host
