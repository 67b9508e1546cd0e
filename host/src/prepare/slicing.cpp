#include "prepare/slicing.hpp"

#include <algorithm>
#include <numeric>

#include "bulkmetrics/errors.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {
namespace {

Slicing slice_by_one(Backend& backend, const CheckedColumn& column, const char* advice) {
  Distinct values = distinct_values(backend, column, kMaxSlices, advice);
  auto& names = values.names;
  std::vector<i32> order(names.size());
  std::iota(order.begin(), order.end(), 0);
  if (column.categories()) {
    std::sort(order.begin(), order.end(),
              [&](i32 a, i32 b) { return natural_less(names[a], names[b]); });
  } else {  // Numbers are in order already.
    std::stable_partition(order.begin(), order.end(),
                          [&](i32 value) { return names[value].has_value(); });
  }

  // Several stored values can have one name, as all NaNs do.
  Slicing slicing;
  slicing.keys.reserve(names.size());
  std::vector<i32> codes(names.size());
  for (const i32 value : order) {
    if (slicing.keys.empty() || slicing.keys.back()[0].second != names[value]) {
      slicing.keys.emplace_back().emplace_back(column.columns[0].name, std::move(names[value]));
    }
    codes[value] = static_cast<i32>(slicing.keys.size() - 1);
  }
  slicing.of_row = encode(backend, column.view, column.stats, values.ordinals, codes);
  slicing.size = std::ssize(slicing.keys);
  return slicing;
}

}  // namespace

bool KeyOrder::operator()(const SliceKey& a, const SliceKey& b) const {
  return std::lexicographical_compare(
      a.begin(), a.end(), b.begin(), b.end(),
      [](const auto& x, const auto& y) { return natural_less(x.second, y.second); });
}

std::string name_of(const SliceKey& key) {
  std::string name;
  for (const auto& [column, value] : key)
    name += cat(name.empty() ? "" : ", ", column, "=", value.value_or("(missing)"));
  return name;
}

std::string name_of_fold(const SliceKey& key) {
  return key.size() == 1 ? *key[0].second : cat(*key[0].second, "/", *key[1].second);
}

std::vector<std::string> columns_of(const SliceKey& key) {
  std::vector<std::string> columns;
  columns.reserve(key.size());
  for (const auto& entry : key) columns.push_back(entry.first);
  std::ranges::sort(columns);
  return columns;
}

void check_slice_count(std::size_t slices, const SliceKey& example) {
  if (slices <= kMaxSlices) return;
  throw InputError(
      cat("column ", quote(example.back().first), " gives more than ", kMaxSlices, " slices"),
      kSlicesAdvice);
}

Slicing slice_by(Backend& backend, std::span<const CheckedColumn* const> columns,
                 const char* advice) {
  Slicing slicing = slice_by_one(backend, *columns[0], advice);
  for (const CheckedColumn* column : columns.subspan(1)) {
    Slicing next = slice_by_one(backend, *column, advice);
    Pairs pairs = cross(backend, slicing.of_row, slicing.size, {std::move(next.of_row), next.size});
    if (pairs.size() > kMaxSlices) {
      throw InputError(
          cat("crossing with ", column->describe(), " gives more than ", kMaxSlices, " slices"),
          advice);
    }
    const std::vector<i32> first = pairs.first.to_host();
    const std::vector<i32> second = pairs.second.to_host();
    std::vector<SliceKey> keys;
    for (i64 pair = 0; pair < pairs.size(); ++pair) {
      keys.push_back(slicing.keys[first[pair]]);
      keys.back().push_back(next.keys[second[pair]][0]);
    }
    slicing = {std::move(pairs.of_row), std::move(keys), pairs.size()};
  }
  return slicing;
}

}  // namespace bulkmetrics::host
