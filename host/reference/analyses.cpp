#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "reference.hpp"

namespace bulkmetrics::reference {
namespace {

/// The share of the weight at or below x.
Real share_up_to(const std::vector<Point>& points, double x) {
  Real below = 0;
  Real all = 0;
  for (const Point& point : points) {
    all += point.weight;
    if (point.score <= x) below += point.weight;
  }
  return below / all;
}

}  // namespace

Outcome outcome_at(const std::vector<Point>& points, double threshold) {
  Outcome outcome;
  for (const Point& point : points) {
    if (point.score >= threshold) {
      (point.positive ? outcome.tp : outcome.fp) += point.weight;
    } else {
      (point.positive ? outcome.fn : outcome.tn) += point.weight;
    }
  }
  return outcome;
}

double best_threshold(const std::vector<Point>& points,
                      const std::function<Real(const Outcome&)>& merit) {
  std::set<double, std::greater<>> thresholds = {std::numeric_limits<double>::infinity()};
  for (const Point& point : points) thresholds.insert(point.score);
  double best = std::numeric_limits<double>::quiet_NaN();
  Real most = -std::numeric_limits<Real>::infinity();
  for (const double threshold : thresholds) {
    const Real offered = merit(outcome_at(points, threshold));
    if (!(offered > most + 1e-15L)) continue;
    most = offered;
    best = threshold;
  }
  return best;
}

Distances distances(const std::vector<Point>& a, const std::vector<Point>& b) {
  std::set<double> values;
  for (const Point& point : a) values.insert(point.score);
  for (const Point& point : b) values.insert(point.score);
  Distances found;
  for (auto value = values.begin(); std::next(value) != values.end(); ++value) {
    const Real gap = std::abs(share_up_to(a, *value) - share_up_to(b, *value));
    found.ks = std::max(found.ks, gap);
    found.wasserstein += gap * (Real{*std::next(value)} - *value);
  }
  return found;
}

Decomposition decompose(double label, const std::vector<double>& runs, bool classes) {
  const auto loss = [&](Real a, Real b) { return classes ? (a != b ? 1 : 0) : (a - b) * (a - b); };
  const auto mean_loss = [&](Real from) {
    Real sum = 0;
    for (const double run : runs) sum += loss(run, from);
    return sum / static_cast<Real>(runs.size());
  };
  // The main prediction is the one with the least mean loss against the runs.
  Real main = 0;
  if (classes) {
    const std::set<double> seen(runs.begin(), runs.end());
    main = *std::min_element(seen.begin(), seen.end(),
                             [&](double a, double b) { return mean_loss(a) < mean_loss(b); });
  } else {
    for (const double run : runs) main += run / static_cast<Real>(runs.size());
  }
  return {mean_loss(label), loss(main, label), mean_loss(main)};
}

}  // namespace bulkmetrics::reference
