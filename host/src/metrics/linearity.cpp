#include "metrics/linearity.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/common/slopes.hpp"
#include "kernels/metrics/descriptor.hpp"

namespace bulkmetrics::host {
namespace {

/// The largest estimated shift of a limit that is accepted, in standard errors.
constexpr double kTolerance = 0.25;
constexpr double kSquaredZ = 3.84;
constexpr double kMissedShareOfBias = 0.3;
/// Rounding alone leaves a variance below this in a perfect ranking with weights.
constexpr double kNoVariance = 1e-24;

}  // namespace

Nonlinearity::Nonlinearity(const kernels::InfluenceSpread& spread,
                           const kernels::StepMetric& metric, const SegmentSizes& sizes,
                           double weight) {
  const auto sums = kernels::named<kernels::InfluenceSums>(spread.total);
  const bool is_precision = metric.kind == kernels::StepKind::AveragePrecision;
  const double best = sums.positives * (is_precision ? 1 : metric.bound * sums.negatives);
  const double of_positives = spread.variance.positives / best / best;
  const double of_negatives = spread.variance.negatives / best / best;
  const double variance = of_positives + of_negatives;
  if (!(variance > kNoVariance)) return;  // This includes a metric that is undefined.

  // Near 0 or 1, the distance to that end is like a product of a factor for each class. A sum of
  // influences misses the product of their changes.
  const double share = kernels::area_of(sums, sums, metric.kind) / best;
  const double to_end = std::max(std::min(share, 1 - share), std::sqrt(kNoVariance));
  // Average precision's influences do not tell the classes apart, so the worst case is taken.
  const double curvature =
      (is_precision ? variance * variance / 4 : of_positives * of_negatives) / to_end;

  // A resample repeats rows. The influences allow for most of what a repeated positive adds to its
  // own precision, but not for the bound of a partial area, which moves with the negatives within
  // it, nor for the rows of a cluster being repeated together.
  const double std_error = std::sqrt(variance);
  const double of_rows =
      is_precision
          ? kMissedShareOfBias * to_end * std::log1p(sizes.positives) / (2 * sizes.positives)
          : std_error * (1 - metric.bound) / std::sqrt(metric.bound * sizes.negatives);
  const double bias = of_rows + std_error / std::sqrt(sizes.clusters);

  variance_ = std::pow(weight, 2) * variance;
  curvature_ = std::pow(weight, 3) * curvature;
  bias_ = weight * bias;
}

void Nonlinearity::add(const Nonlinearity& other) {
  variance_ += other.variance_;
  curvature_ += other.curvature_;
  bias_ += other.bias_;
}

bool Nonlinearity::is_negligible() const {
  if (variance_ == 0) return true;
  return kSquaredZ * curvature_ / variance_ + bias_ <= kTolerance * std::sqrt(variance_);
}

}  // namespace bulkmetrics::host
