#include "analyses/slice_search/ranges.hpp"

#include <algorithm>

namespace bulkmetrics::host {
namespace {

using kernels::Condition;
using kernels::Contrast;
using kernels::LossSums;

/// Of so many runs of bins, some explain a little more than their parent by chance.
constexpr double kGainOfACondition = 1.15;

/// One set's table on the host.
class Table {
 public:
  Table(Backend& backend, const ChoiceOfSlices& choice, const FeatureSet& set,
        const LossSums* cells)
      : choice_(choice), set_(set), cells_(set.cells()) {
    backend.memory().download(cells_.data(), cells + set.first_cell,
                              set.cells() * i64{sizeof(LossSums)});
    all_ = sum({});
  }

  /// Gives one condition after another its best run of bins. Those on categories stay as they are.
  Candidate widen(Candidate best) const {
    for (double before = -1; before < explained(best);) {
      before = explained(best);
      for (int place = 0; place < best.size; ++place) best = with_best_run(best, place);
    }
    return best;
  }

  Candidate with_best_run(Candidate best, int place) const {
    const Condition own = best.conditions[place];
    const i32 ordered = choice_.features[own.feature].ordered();
    double most = explained(best);
    Candidate other = best;
    for (u8 first = 0; first < ordered && own.first < ordered; ++first) {
      for (u8 last = first; last < ordered; ++last) {
        other.conditions[place] = {own.feature, first, last};
        if (const double gain = explained(other); gain > most) {
          most = gain;
          best = other;
        }
      }
    }
    return best;
  }

  /// A slice that does not clear the bar explains nothing.
  FittedSlice judge(const Candidate& slice, const kernels::SliceBar& bar) const {
    const LossSums own = sum(slice.conditions);
    Contrast least = choice_.scales.contrast(own, all_);
    for (int place = 0; place < slice.size; ++place) {
      const Contrast other = choice_.scales.contrast(own, sum(slice.parent(place)));
      least = {std::min(least.excess, other.excess), std::min(least.z, other.z), least.explained};
    }
    const bool clears = least.z >= bar.z[slice.size] && own.rows >= bar.rows;
    return {slice, clears ? least.explained : 0, least.excess, rival_of(slice)};
  }

 private:
  std::optional<Candidate> rival_of(const Candidate& slice) const {
    constexpr double kNearly = 0.6;
    std::optional<Candidate> rival;
    double most = kNearly * explained(slice);
    for (int place = 0; place < slice.size; ++place) {
      Candidate parent{slice.parent(place), slice.size - 1};
      if (explained(parent) <= most) continue;
      most = explained(parent);
      // The place that is now unused goes last.
      std::rotate(parent.conditions.begin() + place, parent.conditions.begin() + place + 1,
                  parent.conditions.end());
      rival = parent;
    }
    return rival;
  }

  double explained(const Candidate& slice) const {
    const Contrast overall = choice_.scales.contrast(sum(slice.conditions), all_);
    return overall.excess > 0 ? overall.explained : 0;
  }

  LossSums sum(const Conditions& within) const {
    const auto last = [&](int place) {
      return std::min<i32>(within[place].last, set_.bins[place] - 1);
    };
    LossSums total;
    for (i32 a = within[0].first; a <= last(0); ++a) {
      for (i32 b = within[1].first; b <= last(1); ++b) {
        for (i32 c = within[2].first; c <= last(2); ++c)
          total = total + cells_[a * set_.strides[0] + b * set_.strides[1] + c * set_.strides[2]];
      }
    }
    return total;
  }

  const ChoiceOfSlices& choice_;
  const FeatureSet& set_;
  std::vector<LossSums> cells_;
  LossSums all_;
};

/// If the set has the slice's features and one number more, gives that number's place.
std::optional<int> added_number(const FeatureSet& set, const Candidate& slice,
                                const std::vector<FeatureBins>& features) {
  if (set.size != slice.size + 1) return std::nullopt;
  int added = 0;
  while (added < slice.size && set.features[added] == slice.conditions[added].feature) ++added;
  for (int place = added; place < slice.size; ++place) {
    if (set.features[place + 1] != slice.conditions[place].feature) return std::nullopt;
  }
  return features[set.features[added]].ordered() > 1 ? std::optional(added) : std::nullopt;
}

}  // namespace

FittedSlice fit_ranges(Backend& backend, const ChoiceOfSlices& choice, const LossSums* cells,
                       const kernels::SliceBar& bar, const kernels::WorstCell& worst) {
  const FeatureSet& own = choice.sets[worst.set];
  Candidate cell{.size = own.size};
  for (int place = 0; place < own.size; ++place) {
    const auto bin =
        static_cast<u8>(own.bin_at(static_cast<i32>(worst.cell - own.first_cell), place));
    cell.conditions[place] = {own.features[place], bin, bin};
  }
  const Table table(backend, choice, own, cells);
  FittedSlice best = table.judge(cell, bar);
  const auto offer = [&](const FittedSlice& other) {
    if (other.explained > best.explained) best = other;
  };
  offer(table.judge(table.widen(cell), bar));

  // Trouble that spans several bins of a number shows less in each of them than in their parent.
  for (Candidate parent; parent.size < best.slice.size;) {
    parent = best.slice;
    const double worth_a_condition = kGainOfACondition * best.explained;
    for (const FeatureSet& set : choice.sets) {
      const std::optional<int> place = added_number(set, parent, choice.features);
      if (!place) continue;
      Candidate child = parent;
      std::shift_right(child.conditions.begin() + *place, child.conditions.end(), 1);
      child.conditions[*place] = {set.features[*place], 0, 0};
      ++child.size;
      const Table wider(backend, choice, set, cells);
      const FittedSlice fitted = wider.judge(wider.widen(wider.with_best_run(child, *place)), bar);
      if (fitted.explained > worth_a_condition) offer(fitted);
    }
  }
  return best;
}

}  // namespace bulkmetrics::host
