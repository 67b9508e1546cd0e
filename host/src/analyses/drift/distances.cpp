#include "analyses/drift/distances.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "analyses/numbers.hpp"
#include "core/text.hpp"
#include "metrics/evaluator.hpp"
#include "prepare/sample_sizes.hpp"
#include "stats/statistics.hpp"

namespace bulkmetrics::host {
namespace {

/// The weight in each bin, and the number of independent observations in the whole histogram.
struct Histogram {
  std::vector<double> weights;
  double size;
};

Distance psi_of(const Histogram& a, const Histogram& b) {
  const double total_a = std::accumulate(a.weights.begin(), a.weights.end(), 0.0);
  const double total_b = std::accumulate(b.weights.begin(), b.weights.end(), 0.0);
  if (!(total_a > 0 && total_b > 0)) return {.metric = kPsi, .reason = kernels::no_weight().reason};
  Distance psi{kPsi, 0, 1 / a.size + 1 / b.size, -1};
  for (std::size_t bin = 0; bin < a.weights.size(); ++bin) {
    double p = a.weights[bin] / total_a;
    double q = b.weights[bin] / total_b;
    if (p <= 0 && q <= 0) continue;
    // An empty bin counts as half an observation, but never as more than the other side has.
    if (p <= 0) p = std::min(0.5 / a.size, q);
    if (q <= 0) q = std::min(0.5 / b.size, p);
    psi.value += (q - p) * std::log(q / p);
    ++psi.freedom;
  }
  return psi;
}

/// Returns the weight of each category in each slice, indexed as [slice][category].
std::vector<double> weigh_categories(SlicedData& side, const Slicing& categories) {
  SamplingDesign& design = side.design;
  const Cells cells =
      design.cells(view_of(categories.of_row.data(), design.data.rows), categories.size);
  if (cells.size() > kMaxResults) {
    throw InputError(cat("feature ", quote(categories.keys[0][0].first), " has ", cells.size(),
                         " slices x categories, and the limit is ", kMaxResults),
                     "group its values, or ask for fewer `slices`");
  }
  return design.weigh(cells).to_host();
}

std::vector<std::vector<Distance>> of_categories(SlicedData& reference, const Slicing& old_values,
                                                 SlicedData& current, const Slicing& new_values,
                                                 std::span<const i64> matches) {
  // The reference's categories keep their numbers, and new ones follow them.
  std::map<std::optional<std::string>, std::size_t> places;
  for (const SliceKey& key : old_values.keys) places.emplace(key[0].second, places.size());
  std::vector<std::size_t> place_of_new;
  place_of_new.reserve(new_values.size);
  for (const SliceKey& key : new_values.keys)
    place_of_new.push_back(places.emplace(key[0].second, places.size()).first->second);

  const std::vector<double> old_weights = weigh_categories(reference, old_values);
  const std::vector<double> new_weights = weigh_categories(current, new_values);
  std::vector<std::vector<Distance>> all(matches.size(),
                                         {{.metric = kPsi, .reason = kNotInReference}});
  for (i64 slice = 0; slice < std::ssize(matches); ++slice) {
    if (matches[slice] < 0) continue;
    Histogram before{std::vector<double>(places.size()), reference.sizes[matches[slice]]};
    Histogram after{std::vector<double>(places.size()), current.sizes[slice]};
    std::copy_n(old_weights.begin() + matches[slice] * old_values.size, old_values.size,
                before.weights.begin());
    for (i64 value = 0; value < new_values.size; ++value)
      after.weights[place_of_new[value]] = new_weights[slice * new_values.size + value];
    all[slice] = {psi_of(before, after)};
  }
  return all;
}

/// The distribution of a numeric feature in each slice of one data set.
struct Numbers {
  /// Rounds to the `other` data set's type, so that 0.1 in float64 equals 0.1 in float32.
  Numbers(SlicedData& side, const Scores& scores, DataType other)
      : side(side), distribution(distribution_of(side.design, scores)) {
    if (other == scores.view.type || other == DataType::Float64 || !is_floating(other)) return;
    std::vector<double> values = distribution.values.to_host();  // Rounding keeps their order.
    for (double& value : values) {
      if (const double near = round_to(other, value); std::isfinite(near)) value = near;
    }
    distribution.values = Array<double>(side.design.data.backend().memory(), values);
  }

  /// Returns the number of independent observations in the slice that are not missing.
  double present(i64 slice) const {
    const kernels::Stretch& stretch = distribution.segments[slice];
    return stretch.weight > 0
               ? side.sizes[slice] * stretch.weight / (stretch.weight + stretch.missing)
               : 0;
  }

  /// Builds a histogram from the weight above each edge, with a last bin for missing values.
  Histogram histogram(i64 slice, std::span<const double> above) const {
    const kernels::Stretch& stretch = distribution.segments[slice];
    Histogram bins{{}, side.sizes[slice]};
    double left = stretch.weight;
    for (const double weight : above) {
      bins.weights.push_back(left - weight);
      left = weight;
    }
    bins.weights.insert(bins.weights.end(), {left, stretch.missing});
    return bins;
  }

  const SlicedData& side;
  kernels::Distribution distribution;
};

std::vector<std::vector<Distance>> of_numbers(const Numbers& reference, const Numbers& current,
                                              std::span<const i64> matches, i64 bins) {
  Backend& backend = current.side.design.data.backend();
  const std::vector<double> edges = bin_edges(backend, reference.distribution, bins);
  std::vector<kernels::Probe> old_probes;
  std::vector<kernels::Probe> new_probes;
  std::vector<kernels::SegmentPair> pairs;
  for (i64 slice = 0; slice < std::ssize(matches); ++slice) {
    const i64 match = matches[slice];
    if (match < 0) continue;
    for (const double edge : std::span(edges).subspan(match * (bins - 1), bins - 1)) {
      old_probes.push_back({match, edge});
      new_probes.push_back({slice, edge});
    }
    const double before = reference.present(match);
    const double after = current.present(slice);
    if (before > 0 && after > 0) pairs.push_back({match, slice, before / (before + after)});
  }
  const std::vector<double> old_above = backend.weights_above(reference.distribution, old_probes);
  const std::vector<double> new_above = backend.weights_above(current.distribution, new_probes);
  const std::vector<kernels::Distances> merged =
      backend.distances(reference.distribution, current.distribution, pairs);

  std::vector<std::vector<Distance>> all;
  for (i64 slice = 0, probe = 0; slice < std::ssize(matches); ++slice) {
    const i64 match = matches[slice];
    const char* reason = match < 0 ? kNotInReference : "one side has no values";
    all.push_back({{.metric = kPsi, .reason = reason},
                   {.metric = kKs, .reason = reason},
                   {.metric = kWasserstein, .reason = reason}});
    if (match < 0) continue;
    all.back()[0] =
        psi_of(reference.histogram(match, std::span(old_above).subspan(probe, bins - 1)),
               current.histogram(slice, std::span(new_above).subspan(probe, bins - 1)));
    probe += bins - 1;
  }
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const auto [largest, area, spread] = merged[index];
    const double scale = std::sqrt(1 / reference.present(pairs[index].first) +
                                   1 / current.present(pairs[index].second));
    std::vector<Distance>& own = all[pairs[index].second];
    own[1] = {kKs, std::min(largest, 1.0), scale};
    own[2] = std::isfinite(area)
                 ? Distance{kWasserstein, area, scale * spread}
                 : Distance{.metric = kWasserstein, .reason = "some values are infinite"};
  }
  return all;
}

}  // namespace

double Distance::noise(double probability) const {
  if (std::isnan(value)) return kNaN;
  if (std::string_view(metric) == kPsi)
    return noise_scale * chi_square_quantile(probability, freedom);
  // This inverts the leading term of the series for Kolmogorov's distribution.
  if (std::string_view(metric) == kKs)
    return noise_scale * std::sqrt(-std::log(probability / 2) / 2);
  // Assume that the error in the difference of the two CDFs is perfectly correlated across values.
  // That is exact for a feature with two values, and overstates the noise for one with more.
  return noise_scale * -normal_quantile(probability / 2);
}

double Distance::far_noise(double probability) const {
  return noise(probability) * (1 + std::sqrt(freedom * noise_scale));
}

double Distance::shown_noise(double probability) const {
  constexpr double kRowsForChiSquare = 8;  // In each bin.
  return noise_scale * (freedom + 1) * kRowsForChiSquare > 1 ? far_noise(probability)
                                                             : noise(probability);
}

SlicedData::SlicedData(const PreparedData& data, const Slicing& slicing)
    : design(data, slicing, {.resamples = 0}, true) {
  // SampleSizes counts clusters only for a design that is resampled.
  SamplingDesign resampled(data, slicing, {}, true);
  const SampleSizes sample_sizes(resampled);
  SamplingDesign by_time(data, slicing, {}, true, true);
  const SampleSizes in_time = data.clusters && data.periods ? SampleSizes(by_time) : sample_sizes;
  for (i64 slice = 0; slice < slicing.size; ++slice) {
    const SampleSize& total = sample_sizes.total(slice);
    slices.push_back(
        {slicing.keys[slice], static_cast<i64>(total.rows), design.unscale(total.weight)});
    sizes.push_back(
        std::min({total.effective(), sample_sizes.clusters(slice), in_time.clusters(slice)}));
    const bool lacks_class =
        has_positive_class(data.task) && std::min(sample_sizes.of_class(slice, 0).weight,
                                                  sample_sizes.of_class(slice, 1).weight) == 0;
    rarest_class_size.push_back(lacks_class ? 0 : sample_sizes.smallest_class(slice));
    clusters.push_back(std::min(sample_sizes.clusters(slice), in_time.clusters(slice)));
    rows.push_back(total.effective());
  }
}

std::vector<std::vector<Distance>> distances_of(SlicedData& reference, SlicedData& current,
                                                std::size_t feature, std::span<const i64> matches,
                                                i64 bins) {
  const Feature& before = reference.design.data.features[feature];
  const Feature& after = current.design.data.features[feature];
  if (before.categories && after.categories)
    return of_categories(reference, *before.categories, current, *after.categories, matches);
  return of_numbers(Numbers(reference, before.numbers, after.numbers.view.type),
                    Numbers(current, after.numbers, before.numbers.view.type), matches, bins);
}

}  // namespace bulkmetrics::host
