#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <stdexcept>

#include "reference.hpp"

namespace bulkmetrics::reference {
namespace {

/// The area under the ROC curve's straight pieces, up to a false positive rate.
Real area_up_to(const std::vector<CurvePoint>& points, Real bound) {
  Real area = 0;
  Real x = 0;
  Real y = 0;
  for (const CurvePoint& point : points) {
    const Real next_x = point.fp / points.back().fp;
    const Real next_y = point.tp / points.back().tp;
    if (next_x > x && x < bound) {
      const Real width = std::min(next_x, bound) - x;
      area += width * (y + (next_y - y) * width / (next_x - x) / 2);
    }
    x = next_x;
    y = next_y;
  }
  return area;
}

/// Where the ROC curve's straight pieces cross the line on which both error rates are equal.
Real equal_error_rate(const std::vector<CurvePoint>& points) {
  Real fpr = 0;
  Real fnr = 1;
  for (const CurvePoint& point : points) {
    const Real next_fpr = point.fp / points.back().fp;
    const Real next_fnr = 1 - point.tp / points.back().tp;
    if (next_fpr >= next_fnr)
      return fpr + (next_fpr - fpr) * (fnr - fpr) / (next_fpr - fpr + fnr - next_fnr);
    fpr = next_fpr;
    fnr = next_fnr;
  }
  return NAN;
}

Real variance_of_mean(const std::vector<Real>& values) {
  const auto size = static_cast<Real>(values.size());
  Real mean = 0;
  for (const Real value : values) mean += value / size;
  Real squares = 0;
  for (const Real value : values) squares += (value - mean) * (value - mean);
  return squares / (size - 1) / size;
}

Real placement(const std::vector<Point>& points, std::size_t row) {
  Real right = 0;
  Real others = 0;
  for (const Point& other : points) {
    if (other.positive == points[row].positive) continue;
    ++others;
    if (other.score == points[row].score) {
      right += 0.5;
    } else if ((points[row].score > other.score) == points[row].positive) {
      ++right;
    }
  }
  return right / others;
}

}  // namespace

std::vector<CurvePoint> curve(const std::vector<Point>& points) {
  std::map<double, std::pair<Real, Real>, std::greater<>> by_score;
  for (const Point& point : points) {
    if (point.weight == 0) continue;
    (point.positive ? by_score[point.score].first : by_score[point.score].second) += point.weight;
  }
  std::vector<CurvePoint> result;
  result.reserve(by_score.size());
  Real tp = 0;
  Real fp = 0;
  for (const auto& [score, weights] : by_score) {
    tp += weights.first;
    fp += weights.second;
    result.push_back({score, tp, fp});
  }
  return result;
}

Real ranking_metric(const std::string& name, const std::vector<Point>& points) {
  const std::size_t at = name.find('@');
  const std::string stem = name.substr(0, at);
  const Real bound = at == std::string::npos ? 0 : std::stold(name.substr(at + 1));
  const std::vector<CurvePoint> steps = curve(points);
  if (steps.empty() || steps.back().tp == 0) return NAN;
  const Real positives = steps.back().tp;
  const Real negatives = steps.back().fp;
  if (negatives == 0 && stem != "average_precision" && stem != "precision_at_recall") return NAN;

  if (stem == "roc_auc") return area_up_to(steps, 1);
  if (stem == "eer") return equal_error_rate(steps);
  if (stem == "partial_auc") {
    return (1 + (area_up_to(steps, bound) - bound * bound / 2) / (bound - bound * bound / 2)) / 2;
  }
  Real result = 0;
  Real last_recall = 0;
  for (const CurvePoint& step : steps) {
    const Real recall = step.tp / positives;
    const Real precision = step.tp / (step.tp + step.fp);
    if (stem == "average_precision") {
      result += (recall - last_recall) * precision;
    } else if (stem == "ks") {
      result = std::max(result, std::abs(recall - step.fp / negatives));
    } else if (stem == "tpr_at_fpr") {
      if (step.fp / negatives <= bound + 1e-15L) result = std::max(result, recall);
    } else if (stem == "precision_at_recall") {
      if (recall >= bound - 1e-15L) result = std::max(result, precision);
    } else {
      throw std::invalid_argument("the reference has no metric " + name);
    }
    last_recall = recall;
  }
  return result;
}

Real delong_variance(const std::vector<Point>& a, const std::vector<Point>& b) {
  std::vector<Real> positives;
  std::vector<Real> negatives;
  for (std::size_t row = 0; row < a.size(); ++row) {
    (a[row].positive ? positives : negatives)
        .push_back(placement(a, row) - (b.empty() ? 0 : placement(b, row)));
  }
  return variance_of_mean(positives) + variance_of_mean(negatives);
}

}  // namespace bulkmetrics::reference
