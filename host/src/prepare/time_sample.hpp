// Samples the distinct times of the rows, in a way that does not depend on how they are batched.
#pragma once

#include <map>
#include <vector>

#include "prepare/validator.hpp"

namespace bulkmetrics::host {

/// Cuts sorted times into so many runs of nearly equal length, and gives the last time of each.
std::vector<double> ends_of_runs(const std::vector<double>& times, i64 runs);

/// Holds the times with the lowest hashes, which are all of them unless there are very many.
class TimeSample {
 public:
  TimeSample() = default;
  TimeSample(Backend& backend, const CheckedColumn& column);

  BM_FIELDS(by_hash_)

  void add(const TimeSample& other);
  /// Cuts the times into the shortest periods that are told apart, and gives the last time of each.
  std::vector<double> ends_of_periods() const;

 private:
  void add(double time);

  std::map<u64, double> by_hash_;
};

}  // namespace bulkmetrics::host
