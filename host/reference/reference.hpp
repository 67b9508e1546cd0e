// The definitions of the metrics, written as plainly as possible and in long double. It shares no
// code with the library, which is what makes it a check.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bulkmetrics::reference {

using Real = long double;

/// One score and whether it belongs to a positive.
struct Point {
  double score;
  bool positive;
  Real weight = 1;
};

struct CurvePoint {
  double threshold;
  Real tp;
  Real fp;
};

/// A point for each distinct score that has any weight, highest first.
std::vector<CurvePoint> curve(const std::vector<Point>& points);

/// A ranking metric of one column, by the library's name for it. NaN if undefined.
Real ranking_metric(const std::string& name, const std::vector<Point>& points);

/// DeLong's variance of the AUC of `a`, less that of `b` if given, from all pairs of rows.
Real delong_variance(const std::vector<Point>& a, const std::vector<Point>& b = {});

struct Outcome {
  Real tp = 0;
  Real fp = 0;
  Real fn = 0;
  Real tn = 0;

  Real total() const { return tp + fp + fn + tn; }
};

Outcome outcome_at(const std::vector<Point>& points, double threshold);

/// The highest of the scores, or infinity, that has the most merit; NaN if all have -infinity.
double best_threshold(const std::vector<Point>& points,
                      const std::function<Real(const Outcome&)>& merit);

struct Distances {
  Real ks = 0;
  Real wasserstein = 0;
};

/// Between the distributions of the scores.
Distances distances(const std::vector<Point>& a, const std::vector<Point>& b);

struct Decomposition {
  Real loss = 0;
  Real bias = 0;
  Real variance = 0;
};

/// Of one row's 0-1 loss if the numbers are `classes`, else of its squared loss.
Decomposition decompose(double label, const std::vector<double>& runs, bool classes);

enum class Task : std::uint8_t { Binary, Multiclass, Multilabel, Regression, Mean, Ranking };

struct Row {
  /// Flags for binary and multilabel tasks, else one class number, target or grade.
  std::vector<double> labels;
  /// For regression the prediction, and for a mean the value.
  std::vector<double> scores;
  Real weight = 1;
  int group = 0;
};

struct Table {
  Task task = Task::Binary;
  std::size_t columns = 1;
  bool logits = false;
  std::vector<Row> rows{};
};

struct Query {
  std::string metric;
  std::string average{};  // "macro", "micro", "weighted" or empty.
  std::size_t column = 0;
};

/// Any metric, at the default threshold. NaN if undefined.
double evaluate(const Table& table, const Query& query);

/// A metric of a mean or ranking task, in which each group counts once.
Real mean_over_groups(const Table& table, const std::string& name);

/// The table with row i written out `counts[i]` times.
Table repeat(const Table& table, const std::vector<std::int64_t>& counts);

}  // namespace bulkmetrics::reference
