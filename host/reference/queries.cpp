#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "reference.hpp"

namespace bulkmetrics::reference {
namespace {

Real dcg(const std::vector<double>& grades, Real cutoff) {
  Real sum = 0;
  for (std::size_t place = 0; place < grades.size() && place < cutoff; ++place)
    sum += std::max(grades[place], 0.0) / std::log2(place + 2.0L);
  return sum;
}

/// `retrieved` holds the grades in the order of the ranking, and `judged` all of them.
Real in_one_order(const std::string& stem, Real cutoff, const std::vector<double>& retrieved,
                  std::vector<double> judged) {
  std::sort(judged.rbegin(), judged.rend());
  const auto relevant =
      static_cast<Real>(std::ranges::count_if(judged, [](double grade) { return grade >= 1; }));
  Real hits = 0;
  Real precisions = 0;
  Real reciprocal = 0;
  for (std::size_t place = 0; place < retrieved.size() && place < cutoff; ++place) {
    if (retrieved[place] < 1) continue;
    if (++hits == 1) reciprocal = 1 / (place + 1.0L);
    precisions += hits / (place + 1.0L);
  }
  const auto share = [](Real part, Real whole) { return whole > 0 ? part / whole : 0; };
  const std::map<std::string, Real> values = {
      {"dcg", dcg(retrieved, cutoff)},
      {"ndcg", share(dcg(retrieved, cutoff), dcg(judged, cutoff))},
      {"mrr", reciprocal},
      {"map", share(precisions, relevant)},
      {"recall", share(hits, relevant)},
      {"precision", hits / cutoff},
      {"hit_rate", std::min<Real>(hits, 1)},
  };
  return values.at(stem);
}

/// The mean over every order that the ties allow, so a query must have few of them.
Real of_query(const std::string& stem, Real cutoff, const std::vector<Row>& items) {
  std::map<double, std::vector<double>, std::greater<>> by_score;
  std::vector<double> judged;
  for (const Row& item : items) {
    judged.push_back(item.labels[0]);
    if (item.scores[0] > -INFINITY) by_score[item.scores[0]].push_back(item.labels[0]);
  }
  for (auto& [score, grades] : by_score) std::ranges::sort(grades);
  Real sum = 0;
  Real orders = 0;
  for (bool has_next = true; has_next; ++orders) {
    std::vector<double> retrieved;
    for (const auto& [score, grades] : by_score)
      retrieved.insert(retrieved.end(), grades.begin(), grades.end());
    sum += in_one_order(stem, cutoff, retrieved, judged);
    has_next = std::ranges::any_of(
        by_score, [](auto& tied) { return std::ranges::next_permutation(tied.second).found; });
  }
  return sum / orders;
}

Real combinations(Real size, int chosen) {
  Real ways = 1;
  for (int taken = 0; taken < chosen; ++taken)
    ways *= std::max<Real>(size - taken, 0) / (taken + 1);
  return ways;
}

Real of_samples(const std::string& stem, Real k, const std::vector<Row>& samples) {
  const auto size = static_cast<Real>(samples.size());
  Real sum = 0;
  for (const Row& sample : samples) sum += sample.scores[0];
  if (stem == "mean") return sum / size;
  return 1 -
         combinations(size - sum, static_cast<int>(k)) / combinations(size, static_cast<int>(k));
}

}  // namespace

Real mean_over_groups(const Table& table, const std::string& name) {
  const std::size_t at = name.find('@');
  const Real cutoff = at == std::string::npos ? INFINITY : std::stold(name.substr(at + 1));
  std::map<int, std::vector<Row>> groups;
  for (const Row& row : table.rows) groups[row.group].push_back(row);
  Real sum = 0;
  Real weight = 0;
  for (const auto& [group, rows] : groups) {
    sum += rows[0].weight *
           (table.task == Task::Ranking ? of_query : of_samples)(name.substr(0, at), cutoff, rows);
    weight += rows[0].weight;
  }
  return sum / weight;
}

}  // namespace bulkmetrics::reference
