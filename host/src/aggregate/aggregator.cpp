#include "aggregate/aggregator.hpp"

#include <algorithm>
#include <numeric>

namespace bulkmetrics::host {

void SumTable::add(const SumTable& other) {
  add_each(other.sums, sums);
  width = other.width;
  resamples = other.resamples;
  unnormalised_rows += other.unnormalised_rows;
}

SumTable SumTable::folded(i64 buckets) const {
  SumTable fewer{std::vector<Sums>(sums.size() / resamples * buckets), width, buckets,
                 unnormalised_rows};
  for (i64 slot = 0; slot < std::ssize(sums); ++slot) {
    Sums& target = fewer.sums[slot / resamples * buckets + slot % buckets];
    target = target + sums[slot];
  }
  return fewer;
}

void shift_weights(int shift, std::vector<Sums>& list) {
  for (Sums& sums : list) {
    for (double& sum : sums.of) sum = std::ldexp(sum, shift);
  }
}

Tallies upload(Backend& backend, const SumTable& table) {
  return {{backend.memory(), table.sums}, table.width, table.resamples, table.unnormalised_rows};
}

Tallies sum_slices(const SamplingDesign& design, const Grouping& grouping, Range slices,
                   const Terms& terms, const Units& units, const Resampling& resampling) {
  const i64 cells = grouping.offsets.segments() / design.slicing.size;
  return {design.data.backend().sum(grouping, slices.times(cells), terms, units, resampling),
          cells * terms.columns, resampling.resamples};
}

Tallies resample_buckets(Backend& backend, const Tallies& by_bucket, const Resampling& resampling) {
  if (resampling.kind == DrawKind::Buckets) {
    SumTable table = by_bucket.to_host();
    for (auto cell = table.sums.begin(); cell != table.sums.end(); cell += table.resamples) {
      const Sums total = std::accumulate(cell, cell + table.resamples, Sums{});
      for (Sums& bucket : std::span(cell, table.resamples))
        std::ranges::transform(total.of, bucket.of, bucket.of.begin(), std::minus());
    }
    return upload(backend, table);
  }
  return {backend.resample_buckets(by_bucket.sums, resampling), by_bucket.width,
          resampling.resamples};
}

SumQuery spread_about_means(const SumTable& observed_errors) {
  SumQuery query{.terms = TermKind::Spread};
  for (const Sums& sums : observed_errors.sums)
    query.numbers.push_back(sums.of[0] > 0 ? sums.of[3] / sums.of[0] : 0);
  return query;
}

std::shared_ptr<RankedScores> Aggregator::rank(SamplingDesign& /*design*/, ModelData& /*model*/,
                                               kernels::Layout /*layout*/, RankingUse /*use*/,
                                               Buckets /*buckets*/) {
  throw std::logic_error("sums cannot be ranked");
}

const Array<i64>& Aggregator::confusion_counts(SamplingDesign& design, ModelData& model) {
  Array<i64>& counts = design.matrices[&model];
  if (counts.data() == nullptr) counts = count_confusion(design, model);
  return counts;
}

std::vector<i64> fetch_counts(const Workspace& workspace, const Array<i64>& counts) {
  Workspace own = workspace.fresh();
  const View wide = view_of(counts.data(), counts.size());
  const View narrow = own.as_type(wide, narrowest_type(0, own.backend().column_stats(wide).max()));
  std::vector<std::byte> bytes(counts.size() * size_of(narrow.type));
  own.backend().memory().download(bytes.data(), narrow.data, std::ssize(bytes));
  std::vector<i64> fetched(counts.size());
  own.cpu().copy(dense(bytes.data(), narrow.type, counts.size()), nullptr,
                 view_of(fetched.data(), counts.size()));
  return fetched;
}

}  // namespace bulkmetrics::host
