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
constexpr i64 kMostRunningSums = 20'000'000;

i64 lanes_for(i64 resamples) { return resamples > 0 ? 1 + resamples + kJackknifeGroups : 1; }

void check_size(i64 slices, i64 lanes) {
  if (slices * lanes <= kMostRunningSums) return;
  throw InputError(
      cat("this needs ", slices * lanes, " running sums, and the limit is ", kMostRunningSums),
      "ask for fewer `slices` or `resamples`");
}

}  // namespace

void RunningSums::Track::recentre(double mean) {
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

void RunningSums::Track::add(Track other) {
  if (other.errors.empty()) return;
  add_each(other.errors, errors);
  const double mean = spread_about_means({{errors[0]}}).numbers[0];
  recentre(mean);
  other.recentre(mean);
  add_each(other.spreads, spreads);
}

std::vector<RunningSums::Track> RunningSums::tracks_of(Design& design, Data& data) {
  const Range all{0, design.slicing.size};
  std::vector<Resampling> runs = {{}};
  if (design.is_resampled()) runs.insert(runs.end(), {design.resampling(all), design.jackknife()});
  std::vector<Track> tracks(all.size());
  const auto append = [&](RowSums& sums, std::vector<Sums> Track::*lanes) {
    for (const Resampling& run : runs) {
      SumTable table = sums.tally(all, run).to_host();
      for (i64 cell = 0; cell < std::ssize(table.sums); ++cell) {
        for (double& sum : table.sums[cell].of) sum = design.unscale(sum);
        (tracks[cell / run.lanes].*lanes).push_back(table.sums[cell]);
      }
    }
  };
  const SumQuery spread = spread_about_means(
      sum_rows(design, data.models[0], {SumKind::Errors})->tally(all, {}).to_host());
  for (i64 slice = 0; slice < all.size(); ++slice) tracks[slice].centre = spread.numbers[slice];
  for (ModelData& model : data.models) {
    append(*sum_rows(design, model, {SumKind::Errors}), &Track::errors);
    append(*sum_rows(design, model, spread), &Track::spreads);
  }
  return tracks;
}

RunningSums::RunningSums(Data& data, const Bootstrap& bootstrap)
    : resamples_(bootstrap.resamples), lanes_(lanes_for(resamples_) * std::ssize(data.models)) {
  for (const Slicing& slicing : data.slicings) {
    check_size(slicing.size, lanes_);
    Design design(data, slicing, bootstrap, true);
    Design plain(data, slicing, {.resamples = 0}, false);
    const Census census(design);
    std::vector<Track> tracks = tracks_of(design, data);
    std::vector<Track> unweighted =
        data.weights ? tracks_of(plain, data) : std::vector<Track>(slicing.size);
    auto& slices = slicings_.emplace_back();
    for (i64 slice = 0; slice < slicing.size; ++slice) {
      const auto [rows, weight, squares] = census.total(slice);
      slices.emplace_hint(
          slices.end(), slicing.keys[slice],
          Slice{{rows, design.unscale(weight), design.unscale(design.unscale(squares))},
                std::move(tracks[slice]),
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
      own.amount = own.amount + theirs.amount;
      own.track.add(std::move(theirs.track));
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
  for (i64 lane = resamples_; lane > 1; --lane)
    std::swap(
        source[lane],
        source[1 + kernels::philox(seed, key, lane, kernels::kShuffleStream)[0] % (lane - 1)]);
  // The first rows have a jackknife group each, and keep it by moving past the others' groups.
  std::rotate(source.end() - kJackknifeGroups, source.end() - rows % kJackknifeGroups,
              source.end());

  const auto width = std::ssize(source);
  for (auto& slices : slicings_) {
    for (auto& entry : slices) {
      for (std::vector<Sums>* lanes : {&entry.second.track.errors, &entry.second.track.spreads}) {
        const std::vector<Sums> before = *lanes;
        for (i64 lane = 0; lane < lanes_; ++lane)
          (*lanes)[lane] = before[lane / width * width + source[lane % width]];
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

Census RunningSums::census(const Design& design) {
  listed_.clear();
  std::vector<Amount> amounts;
  for (const auto& [key, slice] : slicings_[design.slicing.number]) {
    listed_.push_back(&slice);
    amounts.push_back(slice.amount);
  }
  return Census(amounts);
}

SumTable RunningSums::sum(const Design& design, i32 model, const SumQuery& query, Range slices,
                          const Resampling& resampling) {
  const bool ignores_weights = design.data.weights && !design.is_weighted();
  const i64 first = model * lanes_for(ignores_weights ? 0 : resamples_) +
                    (resampling.kind == DrawKind::Observed  ? 0
                     : resampling.kind == DrawKind::Poisson ? 1
                                                            : 1 + resamples_);
  SumTable table{.lanes = resampling.lanes};
  for (i64 slice = slices.begin; slice < slices.end; ++slice) {
    const Track& track = ignores_weights ? listed_[slice]->unweighted : listed_[slice]->track;
    const auto lanes =
        (query.kind == SumKind::Spread ? track.spreads : track.errors).begin() + first;
    table.sums.insert(table.sums.end(), lanes, lanes + resampling.lanes);
  }
  return table;
}

std::unique_ptr<Ranked> RunningSums::rank(const Design& /*design*/, i32 /*model*/,
                                          kernels::Layout /*layout*/) {
  throw std::logic_error("a regression has no scores");
}

std::vector<i64> RunningSums::count_matrices(const Design& /*design*/, i32 /*model*/) {
  throw std::logic_error("a regression has no classes");
}

}  // namespace bulkmetrics::host
