// Adds caveats to a result. Code should test the flags, since the words are only for people.
#pragma once

#include "bulkmetrics/report.hpp"
#include "core/base.hpp"
#include "core/text.hpp"

namespace bulkmetrics::host {

/// With fewer groups than this, the interval of a mean over groups is too narrow.
constexpr i64 kReliableGroups = 200;
/// With fewer effective rows of a class than this, a difference is far from normal.
constexpr double kReliableTest = 30;

constexpr const char* words_for(Caveat caveat) {
  switch (caveat) {
    case kOutliers:
      return "a few outliers dominate it";
    case kFewGroups:
      return "its interval rests on few groups";
    case kUnreliablePValue:
      return "there is too little data to trust a p-value";
    case kHeavyWeights:
      return "a few heavy rows make its interval uncertain";
    case kFlagsNothing:
      return "it is best to flag nothing";
    case kCountsAsZero:
      return "in a mean it counts as 0";
  }
  __builtin_unreachable();
}

inline void add_caveat(Estimate& estimate, Caveat caveat) {
  estimate.caveats |= caveat;
  append_note(estimate.note, words_for(caveat));
}

inline bool has_caveat(const Estimate& estimate, Caveat caveat) {
  return (estimate.caveats & caveat) != 0;
}

/// What a result adds to a mean over folds. A fold is left out if this is NaN.
inline double value_in_mean(const Result& result) {
  return has_caveat(result, kCountsAsZero) ? 0 : result.value;
}

}  // namespace bulkmetrics::host
