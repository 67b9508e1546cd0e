#include "out_of_core/partitioned_ranking.hpp"

#include <algorithm>
#include <cmath>

#include "aggregate/ranking.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Layout;
using kernels::Position;
using kernels::RocSweep;
using Tally = kernels::RocTally<double>;

/// This many samples keep a partition within 25% of its intended size, at four standard errors.
constexpr i64 kSamplesPerPartition = 256;
constexpr double kPartitionSlack = 1.25;

void extend_range(const KeyRange& added, KeyRange& partition) {
  if (partition.items == 0) {
    partition = added;
    return;
  }
  partition.items += added.items;
  partition.first = std::min(partition.first, added.first);
  if (added.last.ties(partition.last)) {
    partition.among_positives = partition.among_positives || added.among_positives;
  } else if (partition.last < added.last) {
    partition.among_positives = added.among_positives;
  }
  partition.last = std::max(partition.last, added.last);
}

Range overlap(Range a, Range b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }
Range from(Range range, i64 origin) { return {range.begin - origin, range.end - origin}; }

}  // namespace

struct PartitionedRanking::Pass {
  struct Visit {
    const Partition* partition;
    Range segments;  // These are the requested segments that the partition holds.
    // For each resample, this is the first segment's tally over all earlier partitions.
    std::vector<Tally> before;
  };

  Range segments;
  i64 resamples;
  std::vector<Visit> visits{};
  std::vector<Tally> totals{};  // These are indexed as [segment][resample].

  i64 first_cell(const Visit& visit) const {
    return (visit.segments.begin - segments.begin) * resamples;
  }

  std::vector<Position> starts(const Visit& visit) const {
    std::vector<Position> starts(visit.segments.size() * resamples);
    for (i64 cell = 0; cell < std::ssize(starts); ++cell) {
      const Tally before = cell < resamples ? visit.before[cell] : Tally{};
      starts[cell] = {before.closed().sums, before.open(),
                      totals[first_cell(visit) + cell].closed().sums};
    }
    return starts;
  }

  using Call = std::pair<SweepArguments, std::vector<Handle>>;

  Call first_call(i64 index, kernels::SweepRequest request) const {
    const Visit& visit = visits[index];
    if (kernels::Flags& skipped = request.resampling.skipped; !skipped.empty()) {
      const Range own = from(visit.segments, segments.begin);
      skipped = kernels::Flags(skipped.begin() + own.begin, skipped.begin() + own.end);
    }
    request.segments = from(visit.segments, visit.partition->segments().begin);
    return {{visit.partition->boundary, std::move(request)}, {visit.partition->stored}};
  }

  /// A call after the first pass also knows where its partition starts.
  Call later_call(i64 index, kernels::SweepRequest request) const {
    request.starts = starts(visits[index]);
    return first_call(index, std::move(request));
  }
};

PartitionedRanking::PartitionedRanking(const OutOfCoreJob& job, const SamplingDesign& design,
                                       i32 model, Layout layout, bool keep_scores)
    : job_(job),
      memory_(design.data.backend().memory()),
      segments_(items_like(design, layout).segments()),
      has_keys_(design.is_resampled() && !design.collapses_ranking()) {
  const BlockSettings settings = job.settings_for(design, model);
  split({settings, layout, choose_splitters(settings, layout, items_like(design, layout).size())});
  join({design.collapses_ranking(), keep_scores, design.clusters.has_value()});
}

std::vector<SortKey> PartitionedRanking::choose_splitters(const BlockSettings& settings,
                                                          Layout layout, i64 items) const {
  const i64 partitions =
      job_.partitions_for(items, kPartitionSlack * job_.footprint().partition_item);
  if (partitions == 1) return {};
  SampleKeys task{settings, layout, std::max<i64>(items / (partitions * kSamplesPerPartition), 1)};
  task.settings.bootstrap.resamples = 0;
  std::vector<SortKey> sample;
  job_.ask_blocks(task, [&](const std::vector<SortKey>& some) {
    sample.insert(sample.end(), some.begin(), some.end());
  });
  std::sort(sample.begin(), sample.end());
  std::vector<SortKey> splitters;
  for (i64 partition = 1; partition < partitions; ++partition)
    splitters.push_back(sample[std::ssize(sample) * partition / partitions]);
  return splitters;
}

void PartitionedRanking::split(const SortAndSplit& task) {
  partitions_.resize(task.splitters.size() + 1);
  job_.run_on_blocks(
      task, job_.blocks(),
      [&](i64 /*block*/, const std::vector<KeyRange>& key_ranges,
          std::vector<Handle> shuffle_blocks) {
        for (std::size_t partition = 0; partition < partitions_.size(); ++partition) {
          if (key_ranges[partition].items == 0) continue;
          extend_range(key_ranges[partition], partitions_[partition].key_range);
          partitions_[partition].shuffle_blocks.push_back(std::move(shuffle_blocks[partition]));
        }
      });
  std::erase_if(partitions_,
                [](const Partition& partition) { return partition.key_range.items == 0; });

  for (std::size_t index = 1; index < partitions_.size(); ++index) {
    Partition& above = partitions_[index - 1];
    Partition& below = partitions_[index];
    const SortKey& last = above.key_range.last;
    const SortKey& next = below.key_range.first;
    above.boundary.tie_continues = last.ties(next);
    above.boundary.entry_continues = last.segment == next.segment &&
                                     last.negative == next.negative &&
                                     (last.ties(next) || !above.key_range.among_positives);
    below.starts_among_positives = last.ties(next) && above.key_range.among_positives;
    if (below.starts_among_positives && next.ties(below.key_range.last))
      below.key_range.among_positives = true;
  }
}

void PartitionedRanking::join(const MergePartition& task) {
  job_.run(
      task, std::ssize(partitions_),
      [&](i64 index) {
        Partition& partition = partitions_[index];
        return std::pair(
            MergePartition::Arguments{partition.segments(), partition.starts_among_positives},
            std::move(partition.shuffle_blocks));
      },
      [&](i64 index, MergePartition::Reply reply, std::vector<Handle> outputs) {
        partitions_[index].summary = std::move(reply);
        partitions_[index].stored = std::move(outputs[0]);
      });

  for (std::size_t index = 1; index < partitions_.size(); ++index) {
    Partition& above = partitions_[index - 1];
    Boundary& boundary = partitions_[index].boundary;
    if (above.boundary.tie_continues && task.keep_scores) --above.summary.groups.back();
    if (above.key_range.last.segment != partitions_[index].key_range.first.segment) continue;
    boundary.units_before = above.summary.last_segment_units +
                            (above.segments().size() == 1 ? above.boundary.units_before : 0);
    if (!above.boundary.entry_continues) continue;
    boundary.carried_in = above.summary.last_entry_units +
                          (above.summary.entries == 1 ? above.boundary.carried_in : 0);
  }
}

PartitionedRanking::Pass PartitionedRanking::first_pass(
    const kernels::SweepRequest& request) const {
  const Range segments = request.segments;
  Pass pass{segments, request.resampling.resamples};
  pass.totals.resize(segments.size() * pass.resamples);
  for (const Partition& partition : partitions_) {
    if (const Range shared = overlap(partition.segments(), segments); shared.size() > 0)
      pass.visits.push_back({&partition, shared, {}});
  }
  job_.run(
      TallyPartition{}, std::ssize(pass.visits),
      [&](i64 index) { return pass.first_call(index, request); },
      [&](i64 index, const std::vector<Tally>& tallies, const auto& /*outputs*/) {
        const auto totals = pass.totals.begin() + pass.first_cell(pass.visits[index]);
        pass.visits[index].before.assign(totals, totals + pass.resamples);
        std::transform(tallies.begin(), tallies.end(), totals, totals,
                       [](const Tally& own, const Tally& before) { return before + own; });
      });
  return pass;
}

RocSweep PartitionedRanking::sweep(const kernels::SweepRequest& request) {
  const Pass pass = first_pass(request);
  std::vector<Sums> totals;
  totals.reserve(pass.totals.size());
  for (const Tally& total : pass.totals) totals.push_back(kernels::sums_of(total.closed()));
  SweepPartition::Reply all{
      std::vector(request.tables(), totals),
      std::vector(kernels::kBandCurves * request.band_points * totals.size(), kNaN)};
  if (!request.metrics.empty() || request.band_points > 0) second_pass(pass, request, all);

  RocSweep uploaded{{}, {memory_, all.bands}};
  for (const std::vector<Sums>& tallies : all.tallies)
    uploaded.tallies.emplace_back(memory_, tallies);
  return uploaded;
}

void PartitionedRanking::second_pass(const Pass& pass, const kernels::SweepRequest& request,
                                     SweepPartition::Reply& all) const {
  job_.run(
      SweepPartition{}, std::ssize(pass.visits),
      [&](i64 index) { return pass.later_call(index, request); },
      [&](i64 index, const SweepPartition::Reply& own, const auto& /*outputs*/) {
        const i64 first = pass.first_cell(pass.visits[index]);
        for (std::size_t metric = 0; metric < request.metrics.size(); ++metric) {
          const kernels::SumOrMaximum merge{request.metrics[metric].is_sum()};
          for (i64 cell = first; const Sums& share : own.tallies[metric]) {
            double& folded = all.tallies[metric][cell++].of[kernels::kFolded];
            folded = merge(folded, share.of[kernels::kFolded]);
          }
        }
        for (i64 slot = first * kernels::kBandCurves * request.band_points;
             const double point : own.bands) {
          if (!std::isnan(point)) all.bands[slot] = point;
          ++slot;
        }
      });
}

Array<kernels::BlockPiece> PartitionedRanking::cut_blocks(const kernels::SweepRequest& request,
                                                          kernels::Resolution resolution) {
  const Pass pass = first_pass(request);
  std::vector<kernels::BlockPiece> all;
  job_.run(
      CutPartition{resolution}, std::ssize(pass.visits),
      [&](i64 index) { return pass.later_call(index, request); },
      [&](i64 index, const std::vector<kernels::BlockPiece>& own, const auto& /*outputs*/) {
        const auto first =
            static_cast<i32>(pass.visits[index].segments.begin - pass.segments.begin);
        for (const kernels::BlockPiece& piece : own) all.emplace_back(piece).segment += first;
      });
  return {memory_, all};
}

std::vector<kernels::InfluenceCarry> PartitionedRanking::carries_from_below(
    const Pass& pass, const kernels::SweepRequest& request) const {
  std::vector<kernels::InfluenceCarry> below(pass.visits.size());
  std::vector<i64> continued;  // The visits whose last segment goes on in the next.
  for (i64 index = 0; index + 1 < std::ssize(pass.visits); ++index) {
    if (pass.visits[index].segments.end > pass.visits[index + 1].segments.begin)
      continued.push_back(index);
  }
  job_.run(
      ComputeInfluenceCarry{}, std::ssize(continued),
      [&](i64 call) { return pass.later_call(continued[call] + 1, request); },
      [&](i64 call, const kernels::InfluenceCarry& own, const auto& /*outputs*/) {
        below[continued[call]] = own;
      });
  // A segment that spans three partitions or more hands its slopes up through each.
  std::ranges::reverse(continued);
  for (const i64 index : continued) {
    if (pass.visits[index + 1].segments.size() > 1) continue;
    kernels::InfluenceCarry& own = below[index];
    const kernels::InfluenceCarry& further = below[index + 1];
    own = {own.higher + further.higher,
           std::isnan(own.open.of_class.positives) ? further.open : own.open.plus(further.higher)};
  }
  return below;
}

Array<Sums> PartitionedRanking::influences(const kernels::SweepRequest& request) {
  const i64 buckets = request.resampling.buckets.size;
  const Pass pass = first_pass(request);
  const std::vector<kernels::InfluenceCarry> below = carries_from_below(pass, request);
  std::vector<Sums> all(request.segments.size() * buckets);
  job_.run(
      SumInfluences{}, std::ssize(pass.visits),
      [&](i64 index) {
        auto [arguments, inputs] = pass.later_call(index, request);
        return std::pair(std::pair(std::move(arguments), below[index]), std::move(inputs));
      },
      [&](i64 index, const std::vector<Sums>& own, const auto& /*outputs*/) {
        const auto totals = all.begin() + pass.first_cell(pass.visits[index]) * buckets;
        std::transform(own.begin(), own.end(), totals, totals, std::plus<>{});
      });
  return {memory_, all};
}

kernels::Curves PartitionedRanking::curves(const kernels::CurveRequest& wanted) {
  const Pass pass = first_pass({.segments = {0, segments_}});
  std::vector<i64> groups(segments_);
  // For each partition, count the tie groups that its first segment has in earlier partitions.
  std::vector<i64> groups_before;
  for (const Partition& partition : partitions_) {
    groups_before.push_back(groups[partition.segments().begin]);
    for (i64 segment = partition.segments().begin; const i64 own : partition.summary.groups)
      groups[segment++] += own;
  }
  kernels::Curves all{{}, {0}};
  for (const i64 size : groups)
    all.offsets.push_back(all.offsets.back() + std::min(size, wanted.max_points));
  all.points.resize(all.offsets.back(), {kNaN, {}});

  job_.run(
      TraceCurves{}, std::ssize(partitions_),
      [&](i64 index) {
        const Partition& partition = partitions_[index];
        kernels::CurveRequest request{wanted.max_points, wanted.negative_weight,
                                      pass.starts(pass.visits[index])};
        for (i64 segment = partition.segments().begin; segment < partition.segments().end;
             ++segment)
          request.groups.push_back(
              from({0, groups[segment]}, request.groups.empty() ? groups_before[index] : 0));
        return std::pair(CurveArguments{partition.boundary, std::move(request)},
                         std::vector{partition.stored});
      },
      [&](i64 index, const kernels::Curves& own, const auto& /*outputs*/) {
        for (i64 slot = all.offsets[partitions_[index].segments().begin];
             const auto& point : own.points) {
          if (!std::isnan(point.threshold)) all.points[slot] = point;
          ++slot;
        }
      });
  return all;
}

}  // namespace bulkmetrics::host
