// Puts what an accumulator keeps for each model in another accumulator's order of models.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "bulkmetrics/inputs.hpp"

namespace bulkmetrics::host {

/// For each wanted model, its place among the others. It is empty if there is nothing to reorder,
/// or if the models are not the same ones.
inline std::vector<std::size_t> order_of_models(const std::vector<Model>& wanted,
                                                const std::vector<Model>& others) {
  const auto are_same = [](const Model& a, const Model& b) {
    return a.name == b.name && a.training_run == b.training_run;
  };
  if (std::ranges::equal(wanted, others, are_same) ||
      !std::ranges::is_permutation(wanted, others, are_same))
    return {};
  std::vector<std::size_t> order;
  for (const Model& model : wanted) {
    const auto is_it = [&](const Model& other) { return are_same(model, other); };
    order.push_back(std::ranges::find_if(others, is_it) - others.begin());
  }
  return order;
}

/// The list has equally many items for each model, after `shared` ones that belong to none.
template <class T>
void reorder_models(const std::vector<std::size_t>& order, std::vector<T>& list,
                    std::size_t shared = 0) {
  if (order.empty() || list.empty()) return;
  const std::vector<T> before = list;
  const std::size_t width = (list.size() - shared) / order.size();
  for (std::size_t index = 0; index < width * order.size(); ++index)
    list[shared + index] = before[shared + order[index / width] * width + index % width];
}

}  // namespace bulkmetrics::host
