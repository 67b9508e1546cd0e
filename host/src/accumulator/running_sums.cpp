#include "accumulator/running_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <stdexcept>
#include <utility>

#include "accumulator/model_order.hpp"
#include "aggregate/condense_rule.hpp"
#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"
#include "evaluate/in_memory.hpp"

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

/// The mean count of the buckets varies far more than that of many rows. By themselves that cancels
/// in every metric, but beside other rows it would not, so it is divided out.
SumTable resample_like_rows(Backend& cpu, const Bootstrap& settings, SumTable by_bucket) {
  const Buckets buckets{by_bucket.resamples};
  by_bucket.sums.resize(2 * buckets.size, {{1 / static_cast<double>(buckets.size)}});
  const auto resampled = [&](DrawKind kind, i64 lanes) {
    return cpu
        .resample_buckets({cpu.memory(), by_bucket.sums},
                          {kind, lanes, settings.seed, {}, {}, buckets})
        .to_host();
  };
  std::vector<Sums> sums = resampled(DrawKind::Poisson, settings.resamples);
  for (i64 lane = 0; lane < settings.resamples; ++lane) {
    for (double& sum : sums[lane].of) sum /= sums[settings.resamples + lane].of[0];
  }
  sums.resize(settings.resamples + kJackknifeGroups);
  std::copy_n(resampled(DrawKind::Jackknife, kJackknifeGroups).begin(), kJackknifeGroups,
              sums.begin() + settings.resamples);
  return {sums};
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

std::vector<std::vector<Sums>*> RunningSums::SliceSums::lists() {
  std::vector<std::vector<Sums>*> all{&errors, &spreads};
  for (auto& [terms, sums] : others) all.push_back(&sums);
  return all;
}

void RunningSums::SliceSums::rewrite(i64 models, const std::function<SumTable(SumTable)>& change) {
  for (std::vector<Sums>* list : lists()) {
    const std::vector<Sums> before = std::exchange(*list, {});
    const i64 width = std::ssize(before) / models;
    for (auto first = before.begin(); first != before.end(); first += width) {
      const SumTable changed = change({{first + 1, first + width}, 1, width - 1});
      list->push_back(*first);
      list->insert(list->end(), changed.sums.begin(), changed.sums.end());
    }
  }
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

std::vector<RunningSums::SliceSums> RunningSums::sums_by_slice(
    SamplingDesign& design, PreparedData& data, const Plan& plan,
    const std::vector<Resampling>& lanes) {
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
      for (const Resampling& resampling : lanes) {
        const SumTable table = sums(all, resampling).to_host();
        for (i64 slice = 0; slice < all.size(); ++slice) {
          if (!resampling.skipped.empty() && resampling.skipped[slice] != 0) continue;
          std::copy_n(&table.at(slice, 0, 0), table.resamples,
                      std::back_inserter(slice_sums[slice].of(terms)));
        }
      }
    }
  }
  return slice_sums;
}

RunningSums::RunningSums(PreparedData& data, const Plan& plan, const Bootstrap& bootstrap,
                         const RunningSums& earlier)
    : scale_(data.weights ? data.weights->scale : 1),
      resamples_(bootstrap.resamples),
      sums_per_slice_(sums_per_model(resamples_) * std::ssize(data.models)) {
  const bool takes_buckets = is_worth_condensing(bootstrap, kInfinity) && has_small_counts(data);
  const auto all_rows = static_cast<double>(data.rows_before + data.total_rows);
  for (const Slicing& slicing : data.slicings) {
    check_size(slicing.size, sums_per_slice_);
    SamplingDesign design(data, slicing, bootstrap, true);
    SamplingDesign plain(data, slicing, {.resamples = 0}, false);
    const SampleSizes sizes(design);
    const decltype(slicings_)::value_type none;
    const auto& known = earlier.slicings_.empty() ? none : earlier.slicings_[slicing.number];
    Flags is_large;
    for (const SliceKey& key : slicing.keys) {
      const double rows = sizes.total(std::ssize(is_large)).rows +
                          (known.contains(key) ? known.at(key).size.rows : 0);
      is_large.push_back(takes_buckets && is_large_slice(bootstrap, rows, all_rows) ? 1 : 0);
    }
    std::vector<Resampling> draws{{}};
    if (design.is_resampled())
      draws = {{}, design.resampling({0, slicing.size}), design.jackknife()};
    for (Resampling& each : draws) each.skipped = is_large;
    const Resampling buckets =
        Resampling::by_bucket({most_buckets(std::max(slicing.size, std::ssize(known)))});
    const auto sums_if = [&](bool is_needed, SamplingDesign& own,
                             const std::vector<Resampling>& lanes) {
      return is_needed ? sums_by_slice(own, data, plan, lanes)
                       : std::vector<SliceSums>(slicing.size);
    };
    std::vector<SliceSums> drawn = sums_if(!all(is_large), design, draws);
    std::vector<SliceSums> unweighted = sums_if(data.weights.has_value(), plain, {{}});
    std::vector<SliceSums> by_bucket = sums_if(takes_buckets, design, {{}, buckets});
    auto& slices = slicings_.emplace_back();
    for (i64 slice = 0; slice < slicing.size; ++slice) {
      slices.emplace_hint(slices.end(), slicing.keys[slice],
                          Slice{sizes.total(slice), std::move(drawn[slice]),
                                std::move(unweighted[slice]), std::move(by_bucket[slice])});
    }
  }
}

i64 RunningSums::models() const { return sums_per_slice_ / sums_per_model(resamples_); }

bool RunningSums::has_buckets() const { return !whole().by_bucket.errors.empty(); }

void RunningSums::resample_buckets(Backend& cpu, const Bootstrap& bootstrap) {
  RunningSums resampled = *this;  // An error then leaves the sums as they were.
  for (auto& slices : resampled.slicings_) {
    for (auto& [key, slice] : slices) {
      SliceSums buckets = std::exchange(slice.by_bucket, {});
      if (!slice.drawn.errors.empty()) continue;
      buckets.rewrite(models(), [&](SumTable lanes) {
        return resample_like_rows(cpu, bootstrap, std::move(lanes));
      });
      slice.drawn = std::move(buckets);
      resampled.condensed_ = true;
    }
  }
  *this = std::move(resampled);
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

void RunningSums::add(Backend& cpu, const Bootstrap& bootstrap, RunningSums other) {
  if (other.slicings_.empty()) return;  // All of its rows were dropped.
  if (slicings_.empty()) {
    *this = std::move(other);
    return;
  }
  if (has_buckets() != other.has_buckets())
    (has_buckets() ? *this : other).resample_buckets(cpu, bootstrap);
  condensed_ = condensed_ || other.condensed_;
  // The larger weights decide the scale, so that nothing overflows.
  if (whole().size.weight == 0 || (other.whole().size.weight > 0 && other.scale_ < scale_))
    rescale(other.scale_);
  other.rescale(scale_);
  for (std::size_t number = 0; number < other.slicings_.size(); ++number) {
    for (auto& [key, theirs] : other.slicings_[number]) {
      Slice& own = slicings_[number][key];
      if (!own.weighted().errors.empty() &&
          (own.drawn.errors.empty() || theirs.drawn.errors.empty()))
        own.drawn = theirs.drawn = {};
      own.size = own.size + theirs.size;
      own.drawn.add(std::move(theirs.drawn));
      const auto [fewer, more] =
          std::minmax({own.by_bucket.errors.size(), theirs.by_bucket.errors.size()});
      if (fewer > 0 && fewer < more) {
        const i64 buckets = static_cast<i64>(fewer) / models() - 1;
        for (Slice* each : {&own, &theirs})
          each->by_bucket.rewrite(models(),
                                  [&](const SumTable& lanes) { return lanes.folded(buckets); });
      }
      own.by_bucket.add(std::move(theirs.by_bucket));
      own.unweighted.add(std::move(theirs.unweighted));
    }
  }
}

void RunningSums::rescale(double scale) {
  const int shift = std::ilogb(scale) - std::ilogb(std::exchange(scale_, scale));
  if (shift == 0) return;
  for (auto& slices : slicings_) {
    for (auto& [key, slice] : slices) {
      slice.size.shift_weights(shift);
      for (SliceSums* own : {&slice.drawn, &slice.by_bucket}) {
        for (std::vector<Sums>* list : own->lists()) shift_weights(shift, *list);
      }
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

  const auto shuffled = [&](const SumTable& lanes) {
    SumTable moved;
    for (const i64 lane : std::span(source).subspan(1)) moved.sums.push_back(lanes.sums[lane - 1]);
    return moved;
  };
  // This turn moves every bucket, however few they are folded into.
  const auto turned = [turn =
                           1 + static_cast<i64>(words[2] % (kFewestBuckets - 1))](SumTable lanes) {
    std::rotate(lanes.sums.begin(), lanes.sums.begin() + turn, lanes.sums.end());
    return lanes;
  };
  for (auto& slices : slicings_) {
    for (auto& [name, slice] : slices) {
      slice.drawn.rewrite(models(), shuffled);
      slice.by_bucket.rewrite(models(), turned);
    }
  }
}

void RunningSums::reorder(const std::vector<std::size_t>& order) {
  for (auto& slices : slicings_) {
    for (auto& [name, slice] : slices) {
      for (SliceSums* own : {&slice.drawn, &slice.unweighted, &slice.by_bucket}) {
        for (std::vector<Sums>* list : own->lists()) reorder_models(order, *list);
      }
    }
  }
}

bool RunningSums::can_compute(const Metric& metric) const {
  return (has_buckets() ? whole().by_bucket : whole().drawn).has(*metric.info->terms);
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
  return [=, this, &design, index = model.index](Range slices, const Resampling& resampling) {
    const i64 first = resampling.kind == DrawKind::Observed    ? 0
                      : resampling.kind == DrawKind::Jackknife ? 1 + resamples_
                                                               : 1;
    SumTable table{std::vector<Sums>(slices.size() * resampling.resamples), 1,
                   resampling.resamples};
    for (i64 place = 0; place < slices.size(); ++place) {
      Slice& slice = *listed_[slices.begin + place];
      SliceSums& kept = ignores_weights          ? slice.unweighted
                        : resampling.is_random() ? slice.drawn
                                                 : slice.weighted();
      if (kept.errors.empty()) continue;  // The slice is condensed.
      if (!kept.has(query.terms)) return Tallies{};
      // More buckets than are asked for fold into those.
      const i64 width = std::ssize(kept.errors) / models();
      const Sums* lanes = &kept.of(query.terms)[index * width + first];
      for (i64 lane = 0;
           lane < (resampling.kind == DrawKind::Buckets ? width - 1 : table.resamples); ++lane) {
        Sums& target = table.sums[place * table.resamples + lane % table.resamples];
        target = target + lanes[lane];
      }
    }
    return upload(design.data.backend(), table);
  };
}

Array<i64> RunningSums::count_confusion(SamplingDesign& /*design*/, ModelData& /*model*/) {
  throw std::logic_error("a regression has no classes");
}

}  // namespace bulkmetrics::host
