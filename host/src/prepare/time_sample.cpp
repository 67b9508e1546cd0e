#include "prepare/time_sample.hpp"

#include <algorithm>

#include "kernels/common/philox.hpp"
#include "prepare/categories.hpp"

namespace bulkmetrics::host {
namespace {

constexpr i64 kMaxPeriods = 2048;
/// With 16 sampled times in each, the periods differ in size by about a quarter.
constexpr std::size_t kMaxTimes = 16 * kMaxPeriods;

}  // namespace

TimeSample::TimeSample(Backend& backend, const CheckedColumn& column) {
  for (const u64 ordinal : distinct_ordinals(backend, column).to_host())
    add(kernels::number_of(ordinal, column.view.type));
}

void TimeSample::add(const TimeSample& other) {
  for (const auto& [hash, time] : other.by_hash_) add(time);
}

void TimeSample::add(double time) {
  static const kernels::RoundKeys kKeys(0);
  const auto bits = kernels::philox(kKeys, kernels::ordinal_of(time), 0, 0);
  const u64 hash = u64{bits[0]} << 32 | bits[1];
  if (by_hash_.size() == kMaxTimes && hash > by_hash_.rbegin()->first) return;
  by_hash_.emplace(hash, time);
  if (by_hash_.size() > kMaxTimes) by_hash_.erase(std::prev(by_hash_.end()));
}

std::vector<double> TimeSample::ends_of_periods() const {
  std::vector<double> times;
  times.reserve(by_hash_.size());
  for (const auto& [hash, time] : by_hash_) times.push_back(time);
  std::ranges::sort(times);
  return ends_of_runs(times, std::min(std::ssize(times), kMaxPeriods));
}

std::vector<double> ends_of_runs(const std::vector<double>& times, i64 runs) {
  std::vector<double> ends(runs);
  for (i64 run = 0; run < runs; ++run) ends[run] = times[(run + 1) * std::ssize(times) / runs - 1];
  return ends;
}

}  // namespace bulkmetrics::host
