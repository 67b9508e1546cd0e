#include "reference.hpp"

#include <algorithm>
#include <cctype>
#include <cfloat>
#include <cmath>
#include <map>
#include <set>
#include <stdexcept>

namespace bulkmetrics::reference {
namespace {

using Matrix = std::vector<std::vector<Real>>;  // [true][predicted]

Real divide(Real part, Real whole) { return whole > 0 ? part / whole : NAN; }

/// A weighted mean that leaves out undefined values.
class Mean {
 public:
  void add(Real value, Real weight) {
    if (std::isnan(value)) return;
    sum_ += value * weight;
    weight_ += weight;
  }
  Real value() const { return divide(sum_, weight_); }

 private:
  Real sum_ = 0;
  Real weight_ = 0;
};

template <class F>
Real mean_over_rows(const Table& table, const F& f) {
  Mean mean;
  for (const Row& row : table.rows) mean.add(f(row), row.weight);
  return mean.value();
}

Real parameter_of(const std::string& name, Real usual) {
  const std::size_t at = name.find('@');
  return at == std::string::npos ? usual : std::stold(name.substr(at + 1));
}

bool has_class(const Table& table, const Row& row, std::size_t column) {
  return table.task == Task::Multiclass ? row.labels[0] == static_cast<double>(column)
                                        : row.labels[column] == 1;
}

std::size_t top_class(const Row& row) {
  return std::max_element(row.scores.begin(), row.scores.end()) - row.scores.begin();
}

bool predicts_class(const Table& table, const Row& row, std::size_t column) {
  return table.task == Task::Multiclass ? top_class(row) == column
                                        : row.scores[column] >= (table.logits ? 0 : 0.5);
}

Real probability(const Table& table, const Row& row, std::size_t column) {
  const Real score = row.scores[column];
  if (!table.logits) return std::clamp<Real>(score, 0, 1);
  if (table.task != Task::Multiclass) return 1 / (1 + std::exp(-score));
  Real total = 0;
  for (const double other : row.scores) total += std::exp(other - score);
  return 1 / total;
}

/// The loss of a row for having the class, or for not having it. Only probabilities are clipped.
Real log_loss(const Table& table, const Row& row, std::size_t column, bool actual) {
  const Real score = row.scores[column];
  if (!table.logits)
    return -std::log(std::clamp<Real>(actual ? score : 1 - score, DBL_EPSILON, 1 - DBL_EPSILON));
  if (table.task != Task::Multiclass) return std::log1p(std::exp(actual ? -score : score));
  return -std::log(probability(table, row, column));
}

std::vector<Point> points_of(const Table& table, const std::vector<std::size_t>& columns) {
  std::vector<Point> points;
  for (const Row& row : table.rows) {
    for (const std::size_t column : columns) {
      const bool softmax = table.task == Task::Multiclass && table.logits;
      points.push_back(
          {softmax ? static_cast<double>(probability(table, row, column)) : row.scores[column],
           has_class(table, row, column), row.weight});
    }
  }
  return points;
}

Real matrix_metric(const std::string& name, const Matrix& matrix) {
  std::vector<Real> actual(matrix.size());
  std::vector<Real> predicted(matrix.size());
  Real total = 0;
  Real right = 0;
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    right += matrix[i][i];
    for (std::size_t j = 0; j < matrix.size(); ++j) {
      actual[i] += matrix[i][j];
      predicted[j] += matrix[i][j];
      total += matrix[i][j];
    }
  }
  Mean recall;
  Real chance = 0;
  Real actual_impurity = 1;
  Real predicted_impurity = 1;
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    recall.add(divide(matrix[i][i], actual[i]), 1);
    chance += actual[i] * predicted[i] / (total * total);
    actual_impurity -= actual[i] * actual[i] / (total * total);
    predicted_impurity -= predicted[i] * predicted[i] / (total * total);
  }
  if (name == "accuracy") return divide(right, total);
  if (name == "balanced_accuracy") return recall.value();
  if (name == "cohen_kappa")
    return chance > 1 - 1e-17L ? NAN : (right / total - chance) / (1 - chance);
  if (std::min(actual_impurity, predicted_impurity) < 1e-17L) return NAN;
  return (right / total - chance) / std::sqrt(actual_impurity * predicted_impurity);
}

bool is_matrix_metric(const std::string& name) {
  return std::set<std::string>{"accuracy", "balanced_accuracy", "mcc", "cohen_kappa"}.contains(
      name);
}

bool is_loss(const std::string& name) {
  return name == "log_loss" || name == "brier" || name == "normalized_entropy";
}

/// A metric of one column against the rest, or of several columns pooled.
Real flag_metric(const Table& table, const std::string& name,
                 const std::vector<std::size_t>& columns) {
  Matrix matrix(2, std::vector<Real>(2));
  Mean loss;
  Mean brier;
  for (const Row& row : table.rows) {
    for (const std::size_t column : columns) {
      const bool actual = has_class(table, row, column);
      matrix[actual ? 1 : 0][predicts_class(table, row, column) ? 1 : 0] += row.weight;
      if (!is_loss(name)) continue;
      const Real given =
          actual ? probability(table, row, column) : 1 - probability(table, row, column);
      loss.add(log_loss(table, row, column, actual), row.weight);
      brier.add((1 - given) * (1 - given), row.weight);
    }
  }
  const Real tn = matrix[0][0];
  const Real fp = matrix[0][1];
  const Real fn = matrix[1][0];
  const Real tp = matrix[1][1];
  const bool one_class = tp + fn == 0 || tn + fp == 0;
  const Real share = (tp + fn) / (tp + fn + tn + fp);
  const Real entropy = one_class ? 0 : -share * std::log(share) - (1 - share) * std::log(1 - share);
  const std::map<std::string, Real> simple = {
      {"tp", tp},
      {"fp", fp},
      {"fn", fn},
      {"tn", tn},
      {"precision", divide(tp, tp + fp)},
      {"recall", divide(tp, tp + fn)},
      {"specificity", divide(tn, tn + fp)},
      {"npv", divide(tn, tn + fn)},
      {"fpr", divide(fp, tn + fp)},
      {"fnr", divide(fn, tp + fn)},
      {"selection_rate", divide(tp + fp, tp + fp + fn + tn)},
      {"iou", divide(tp, tp + fp + fn)},
      {"log_loss", loss.value()},
      {"brier", brier.value()},
      {"normalized_entropy", divide(loss.value(), entropy)},
  };
  if (simple.contains(name)) return simple.at(name);
  if (name == "balanced_accuracy" && one_class) return NAN;
  if (is_matrix_metric(name)) return matrix_metric(name, matrix);
  const bool is_f_score = name[0] == 'f' && std::isdigit(name[1]) != 0;
  if (!is_f_score) return ranking_metric(name, points_of(table, columns));
  const Real beta = std::stold(name.substr(1));
  return divide((1 + beta * beta) * tp, beta * beta * (tp + fn) + (tp + fp));
}

/// A class's value in a mean. It is 0 where only the predictions leave it undefined.
Real part_of_mean(const Table& table, const std::string& name, std::size_t column) {
  const auto of = [&](const std::string& metric) { return flag_metric(table, metric, {column}); };
  if (const Real value = of(name); !std::isnan(value)) return value;
  const bool has_positives = of("tp") + of("fn") > 0;
  const bool has_negatives = of("tn") + of("fp") > 0;
  const bool is_zero = (name == "precision" && has_positives) || (name == "npv" && has_negatives) ||
                       (name == "mcc" && has_positives && has_negatives);
  return is_zero ? 0 : NAN;
}

Real support(const Table& table, std::size_t column) {
  Real weight = 0;
  for (const Row& row : table.rows) weight += has_class(table, row, column) ? row.weight : 0;
  return weight;
}

Real calibration_error(const Table& table, int bins) {
  std::vector<Real> gaps(bins);
  Real total = 0;
  for (const Row& row : table.rows) {
    const std::size_t column = table.task == Task::Multiclass ? top_class(row) : 0;
    const auto given = static_cast<double>(probability(table, row, column));
    int bin = 0;
    while (given > (bin + 1.0) / bins) ++bin;
    gaps[bin] += row.weight * (given - (has_class(table, row, column) ? 1 : 0));
    total += row.weight;
  }
  Real sum = 0;
  for (const Real gap : gaps) sum += std::abs(gap);
  return divide(sum, total);
}

/// A bin ends at each highest score that has a further share 1 / `bins` of the weight at or above
/// it.
Real adaptive_calibration_error(const Table& table, int bins) {
  std::vector<Point> points;
  for (const Row& row : table.rows) {
    const std::size_t column = table.task == Task::Multiclass ? top_class(row) : 0;
    points.push_back({static_cast<double>(probability(table, row, column)),
                      has_class(table, row, column), row.weight});
  }
  const std::vector<CurvePoint> steps = curve(points);
  if (steps.empty()) return NAN;
  const Real total = steps.back().tp + steps.back().fp;
  std::map<int, Real> gaps;
  CurvePoint above{};
  for (const CurvePoint& step : steps) {
    const Real before = above.tp + above.fp;
    gaps[static_cast<int>(before / total * bins * (1 + 1e-14L))] +=
        (step.tp + step.fp - before) * step.threshold - (step.tp - above.tp);
    above = step;
  }
  Real sum = 0;
  for (const auto& [bin, gap] : gaps) sum += std::abs(gap);
  return sum / total;
}

Real calibration_ratio(const Table& table) {
  return divide(mean_over_rows(table, [&](const Row& row) { return probability(table, row, 0); }),
                mean_over_rows(table, [](const Row& row) { return row.labels[0]; }));
}

/// The recall, precision or lift among the top share or number of rows.
Real top_rows_metric(const Table& table, const std::string& name) {
  const std::vector<CurvePoint> steps = curve(points_of(table, {0}));
  if (steps.empty()) return NAN;
  const Real total = steps.back().tp + steps.back().fp;
  const Real budget =
      std::min(parameter_of(name, 0) * (name.ends_with('%') ? total / 100 : 1), total);
  Real found = 0;
  CurvePoint above{};
  for (const CurvePoint& step : steps) {
    const Real before = above.tp + above.fp;
    found += (step.tp - above.tp) *
             std::clamp<Real>((budget - before) / (step.tp + step.fp - before), 0, 1);
    above = step;
  }
  if (name.starts_with("precision")) return found / budget;
  return divide(found, steps.back().tp) * (name.starts_with("lift") ? total / budget : 1);
}

Real group_auc(const Table& table) {
  std::map<int, std::vector<Point>> groups;
  for (const Row& row : table.rows)
    groups[row.group].push_back({row.scores[0], row.labels[0] == 1, row.weight});
  Mean mean;
  for (const auto& [group, points] : groups) {
    Real size = 0;
    for (const Point& point : points) size += point.weight;
    mean.add(ranking_metric("roc_auc", points), size);
  }
  return mean.value();
}

Real one_against_one(const Table& table, bool weighted) {
  Mean mean;
  for (std::size_t a = 0; a < table.columns; ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      Table pair = table;
      std::erase_if(pair.rows, [&](const Row& row) {
        return !has_class(table, row, a) && !has_class(table, row, b);
      });
      mean.add((flag_metric(pair, "roc_auc", {a}) + flag_metric(pair, "roc_auc", {b})) / 2,
               weighted ? support(table, a) + support(table, b) : 1);
    }
  }
  return mean.value();
}

Real top_k_accuracy(const Table& table, Real k) {
  return mean_over_rows(table, [&](const Row& row) {
    std::vector<double> sorted = row.scores;
    std::sort(sorted.rbegin(), sorted.rend());
    Mean within;  // Over the places that the true class could take among its ties.
    for (std::size_t place = 0; place < sorted.size(); ++place) {
      if (sorted[place] == row.scores[static_cast<std::size_t>(row.labels[0])])
        within.add(place < k ? 1 : 0, 1);
    }
    return within.value();
  });
}

Real multiclass_loss(const Table& table, const std::string& name) {
  if (name == "brier") {
    return mean_over_rows(table, [&](const Row& row) {
      Real sum = 0;
      for (std::size_t column = 0; column < table.columns; ++column) {
        sum +=
            std::pow(probability(table, row, column) - (has_class(table, row, column) ? 1 : 0), 2);
      }
      return table.columns == 2 ? sum / 2 : sum;
    });
  }
  const Real loss = mean_over_rows(table, [&](const Row& row) {
    return log_loss(table, row, static_cast<std::size_t>(row.labels[0]), true);
  });
  Real entropy = 0;
  for (std::size_t column = 0; column < table.columns; ++column) {
    const Real share = mean_over_rows(
        table, [&](const Row& row) { return has_class(table, row, column) ? 1 : 0; });
    if (share > 0) entropy -= share * std::log(share);
  }
  return name == "log_loss" ? loss : divide(loss, entropy);
}

/// The least absolute error that passes a test of the weight up to it and the weight above it.
Real error_at(const Table& table, const std::function<bool(Real, Real)>& test) {
  std::vector<Point> errors;
  errors.reserve(table.rows.size());
  for (const Row& row : table.rows)
    errors.push_back({std::abs(row.scores[0] - row.labels[0]), true, row.weight});
  const std::vector<CurvePoint> falling = curve(errors);
  Real least = NAN;
  Real above = 0;
  for (const CurvePoint& point : falling) {
    if (test(falling.back().tp - above, above)) least = point.threshold;
    above = point.tp;
  }
  return least;
}

Real regression_metric(Table table, const std::string& name) {
  std::erase_if(table.rows, [](const Row& row) { return row.weight == 0; });
  std::set<double> targets;
  for (const Row& row : table.rows) targets.insert(row.labels[0]);
  // Each function takes a row's target and its error.
  const auto mean = [&](const std::function<Real(Real, Real)>& f) {
    return mean_over_rows(table, [&](const Row& row) {
      return f(row.labels[0], Real{row.scores[0]} - row.labels[0]);
    });
  };
  const Real mae = mean([](Real /*y*/, Real e) { return std::abs(e); });
  const Real mse = mean([](Real /*y*/, Real e) { return e * e; });
  const Real centre = mean([](Real y, Real /*e*/) { return y; });
  const Real variance = mean([&](Real y, Real /*e*/) { return (y - centre) * (y - centre); });
  const Real bias = mean([](Real /*y*/, Real e) { return e; });
  const Real quantile = parameter_of(name, 0);
  // A mean is undefined if any of its terms is.
  const auto mean_of_all = [&](const std::function<Real(Real, Real)>& f) {
    const auto is_defined = [&](const Row& row) {
      return std::isfinite(f(row.labels[0], row.scores[0]));
    };
    if (!std::ranges::all_of(table.rows, is_defined)) return Real{NAN};
    return mean_over_rows(table, [&](const Row& row) { return f(row.labels[0], row.scores[0]); });
  };
  const std::map<std::string, Real> values = {
      {"mean_error", bias},
      {"pinball",
       mean([&](Real /*y*/, Real e) { return std::max(-quantile * e, (1 - quantile) * e); })},
      {"explained_variance", targets.size() < 2 ? NAN : 1 - mean([&](Real /*y*/, Real e) {
                                                              return (e - bias) * (e - bias);
                                                            }) / variance},
      {"rmsle", std::sqrt(mean_of_all([](Real y, Real x) {
         return std::pow(std::log(1 + x) - std::log(1 + y), 2);
       }))},
      {"poisson_deviance", mean_of_all([](Real y, Real x) {
         return 2 * ((y == 0 ? 0 : y * std::log(y)) - y * std::log(x) - y + x);
       })},
      {"gamma_deviance",
       mean_of_all([](Real y, Real x) { return 2 * (std::log(x) - std::log(y) + y / x - 1); })},
      {"max_error", error_at(table, [](Real /*below*/, Real above) { return above == 0; })},
      {"median_absolute_error",
       (error_at(table, [](Real below, Real above) { return below >= above * (1 - 1e-14L); }) +
        error_at(table, [](Real below, Real above) { return below > above * (1 + 1e-14L); })) /
           2},
      {"smape", mean([](Real y, Real e) {
         return e == 0 ? 0 : 2 * std::abs(e) / (std::abs(y) + std::abs(y + e));
       })},
      {"mae", mae},
      {"mse", mse},
      {"rmse", std::sqrt(mse)},
      {"r2", targets.size() < 2 ? NAN : 1 - mse / variance},
      {"mape", targets.contains(0) ? NAN : mean([](Real y, Real e) { return std::abs(e / y); })},
      {"wape", divide(mae, mean([](Real y, Real /*e*/) { return std::abs(y); }))},
  };
  const std::string stem = name.substr(0, name.find('@'));
  if (!values.contains(stem)) throw std::invalid_argument("the reference has no metric " + name);
  return values.at(stem);
}

Real evaluate_precisely(const Table& table, const Query& query) {
  const std::string& name = query.metric;
  if (table.task == Task::Regression) return regression_metric(table, name);
  if (table.task == Task::Mean || table.task == Task::Ranking) return mean_over_groups(table, name);
  if (name.starts_with("ece"))
    return calibration_error(table, static_cast<int>(parameter_of(name, 15)));
  if (name.starts_with("ace"))
    return adaptive_calibration_error(table, static_cast<int>(parameter_of(name, 15)));
  if (name == "calibration_ratio") return calibration_ratio(table);
  if (name.starts_with("recall@") || name.starts_with("precision@") || name.starts_with("lift@"))
    return top_rows_metric(table, name);
  if (name.starts_with("top_k")) return top_k_accuracy(table, parameter_of(name, 0));
  if (name == "group_auc") return group_auc(table);
  if (name == "roc_auc_ovo") return one_against_one(table, query.average == "weighted");
  if (table.task == Task::Multiclass && is_loss(name)) return multiclass_loss(table, name);
  if (table.task == Task::Multiclass && is_matrix_metric(name)) {
    Matrix matrix(table.columns, std::vector<Real>(table.columns));
    for (const Row& row : table.rows)
      matrix[static_cast<std::size_t>(row.labels[0])][top_class(row)] += row.weight;
    return matrix_metric(name, matrix);
  }
  if (table.task == Task::Multilabel && name == "accuracy") {
    return mean_over_rows(table, [&](const Row& row) {
      for (std::size_t column = 0; column < table.columns; ++column) {
        if (has_class(table, row, column) != predicts_class(table, row, column)) return 0;
      }
      return 1;
    });
  }
  if (query.average.empty()) return flag_metric(table, name, {query.column});
  std::vector<std::size_t> all;
  Mean mean;
  for (std::size_t column = 0; column < table.columns; ++column) {
    all.push_back(column);
    mean.add(part_of_mean(table, name, column),
             query.average == "weighted" ? support(table, column) : 1);
  }
  return query.average == "micro" ? flag_metric(table, name, all) : mean.value();
}

}  // namespace

double evaluate(const Table& table, const Query& query) {
  return static_cast<double>(evaluate_precisely(table, query));
}

Table repeat(const Table& table, const std::vector<std::int64_t>& counts) {
  Table repeated{table.task, table.columns, table.logits};
  for (std::size_t row = 0; row < counts.size(); ++row) {
    repeated.rows.insert(repeated.rows.end(), counts[row], table.rows[row]);
  }
  return repeated;
}

}  // namespace bulkmetrics::reference
