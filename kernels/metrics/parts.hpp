// The parts of a user's formula that are computed from tallies.
#pragma once

#include "kernels/metrics/ranking.hpp"

namespace bulkmetrics::kernels {

/// Two terms share a tally, and the parameter is the number of this one among its formula's sums.
struct SumOfTerm {
  struct Tally {
    double weight;
    double even;
    double odd;
    double unused;
    BM_INLINE double total() const { return weight; }
  };
  static constexpr MetricInfo info{"", Pass::Terms, kEveryTask, kCount};
  BM_INLINE static Value value(const Tally& of, double number) {
    const double sum = static_cast<i64>(number) % 2 == 0 ? of.even : of.odd;
    return std::isfinite(sum) ? Value{sum} : undefined_term();
  }
};

struct MeanOfGroups {
  using Tally = GroupAuc::Tally;
  static constexpr MetricInfo info{"", Pass::GroupMeans, kEveryTask};
  BM_INLINE static Value value(const Tally& of) {
    Value mean = GroupAuc::value(of);
    mean.reason = "the formula is undefined in every group";
    return mean;
  }
};

using FormulaParts = Descriptors<SumOfTerm, MeanOfGroups>;

}  // namespace bulkmetrics::kernels
