// The names that all of the host code takes from the kernels, and the limits that it enforces.
#pragma once

#include <tuple>

#include "kernels/backend.hpp"

/// Lists the members of a struct to serialise. Their order is the stored format.
#define BM_FIELDS(...) \
  auto fields() { return ::bulkmetrics::host::list_fields(__VA_ARGS__); }

namespace bulkmetrics::host {

using kernels::Array;
using kernels::Backend;
using kernels::Buckets;
using kernels::Cells;
using kernels::CodeView;
using kernels::ColumnStats;
using kernels::DrawKind;
using kernels::Grouping;
using kernels::i32;
using kernels::i64;
using kernels::kInfinity;
using kernels::kNaN;
using kernels::Pairs;
using kernels::Range;
using kernels::Resampling;
using kernels::Sums;
using kernels::TermKind;
using kernels::Terms;
using kernels::u64;
using kernels::u8;
using kernels::Units;
using kernels::View;
using kernels::view_of;

/// The limit on rows, each taken `count` times. It keeps row counts exact in a double.
constexpr i64 kMaxRows = i64{1} << 53;
constexpr i64 kMaxSlices = 1'000'000;  // This applies to each slicing.
constexpr i64 kMaxClasses = 500'000;
constexpr const char* kNumbersAdvice = "for numbers pass `task=regression`";
constexpr i64 kMaxPairedClasses = 100;  // For one-vs-one AUC.
constexpr i64 kMaxResamples = 1'000'000;
constexpr i64 kMaxResults = 20'000'000;
/// The limit on tallies (such as classes x resamples), and on values in kept resamples or bands.
constexpr i64 kMaxCells = 100'000'000;
/// The limit on rows or clusters under the multinomial and stratified schemes, which store 128
/// bytes for each.
constexpr i64 kMaxStoredUnits = 50'000'000;
constexpr i64 kMaxCodes = 2'000'000'000;  // Distinct clusters or groups.

/// Compares a computed size with a threshold. Sums in another order round differently, so a size
/// that equals the threshold up to rounding is never below it.
constexpr bool is_below(double size, double threshold) { return size < threshold * (1 - 1e-9); }

/// In a list of fields, marks a member that stored formats before `format` do not have.
template <class T>
struct AddedIn {
  i64 format;
  T& member;
};

template <class T>
AddedIn(i64, T&) -> AddedIn<T>;

/// Like `std::tie`, except that it also takes `AddedIn` marks, which it holds by value.
template <class... T>
std::tuple<T...> list_fields(T&&... fields) {
  return {std::forward<T>(fields)...};
}

/// Adds `from` to `to`, element by element. An empty `to` stands for zeros.
template <class T>
void add_each(const std::vector<T>& from, std::vector<T>& to) {
  to.resize(from.size());
  for (std::size_t index = 0; index < from.size(); ++index) to[index] = to[index] + from[index];
}

}  // namespace bulkmetrics::host
