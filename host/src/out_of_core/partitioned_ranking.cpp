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

/// Enough to keep a part within a quarter of its intended size, at four standard errors.
constexpr i64 kSamplesPerPart = 256;
constexpr double kPartSlack = 1.25;

void add_piece(const Ends& piece, Ends& part) {
  if (part.items == 0) {
    part = piece;
    return;
  }
  part.items += piece.items;
  part.first = std::min(part.first, piece.first);
  if (piece.last.ties(part.last)) {
    part.among_positives = part.among_positives || piece.among_positives;
  } else if (part.last < piece.last) {
    part.among_positives = piece.among_positives;
  }
  part.last = std::max(part.last, piece.last);
}

Range overlap(Range a, Range b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }
Range from(Range range, i64 origin) { return {range.begin - origin, range.end - origin}; }

}  // namespace

struct RankedInParts::Pass {
  struct Visit {
    const Part* part;
    Range segments;             // Those that are wanted.
    std::vector<Tally> before;  // What the first of them has in earlier parts, in each lane.
  };

  Range segments;
  i64 lanes;
  std::vector<Visit> visits{};
  std::vector<Tally> totals{};  // [segment][lane]

  i64 first_cell(const Visit& visit) const {
    return (visit.segments.begin - segments.begin) * lanes;
  }

  std::vector<Position> starts(const Visit& visit) const {
    std::vector<Position> starts(visit.segments.size() * lanes);
    for (i64 cell = 0; cell < std::ssize(starts); ++cell) {
      const Tally before = cell < lanes ? visit.before[cell] : Tally{};
      starts[cell] = {before.closed().sums, before.open(),
                      totals[first_cell(visit) + cell].closed().sums};
    }
    return starts;
  }

  static std::pair<SweepOrder, std::vector<Handle>> order(const Visit& visit,
                                                          kernels::SweepRequest request) {
    request.segments = from(visit.segments, visit.part->segments().begin);
    return {{visit.part->seam, std::move(request)}, {visit.part->stored}};
  }
};

RankedInParts::RankedInParts(const Job& job, const Design& design, i32 model, Layout layout,
                             bool keep_scores)
    : job_(job),
      memory_(design.data.backend().memory()),
      segments_(items_like(design, layout).segments()) {
  const Setting setting = job.setting_of(design, model);
  split({setting, layout, choose_cuts(setting, layout, items_like(design, layout).size())});
  join({collapses(design), keep_scores, design.data.clusters.has_value()});
}

std::vector<Place> RankedInParts::choose_cuts(const Setting& setting, Layout layout,
                                              i64 items) const {
  const i64 parts = job_.parts_for(items, kPartSlack * job_.footprint().part_item);
  if (parts == 1) return {};
  Sampling step{setting, layout, std::max<i64>(items / (parts * kSamplesPerPart), 1)};
  step.setting.bootstrap.resamples = 0;
  std::vector<Place> sample;
  job_.ask_blocks(step, [&](const std::vector<Place>& some) {
    sample.insert(sample.end(), some.begin(), some.end());
  });
  std::sort(sample.begin(), sample.end());
  std::vector<Place> cuts;
  for (i64 part = 1; part < parts; ++part)
    cuts.push_back(sample[std::ssize(sample) * part / parts]);
  return cuts;
}

void RankedInParts::split(const Splitting& step) {
  parts_.resize(step.cuts.size() + 1);
  job_.run_on_blocks(step, job_.blocks(),
                     [&](i64 /*block*/, const std::vector<Ends>& ends, std::vector<Handle> pieces) {
                       for (std::size_t part = 0; part < parts_.size(); ++part) {
                         if (ends[part].items == 0) continue;
                         add_piece(ends[part], parts_[part].ends);
                         parts_[part].pieces.push_back(std::move(pieces[part]));
                       }
                     });
  std::erase_if(parts_, [](const Part& part) { return part.ends.items == 0; });

  for (std::size_t index = 1; index < parts_.size(); ++index) {
    Part& above = parts_[index - 1];
    Part& below = parts_[index];
    const Place& last = above.ends.last;
    const Place& next = below.ends.first;
    above.seam.tie_goes_on = last.ties(next);
    above.seam.entry_goes_on = last.segment == next.segment && last.negative == next.negative &&
                               (last.ties(next) || !above.ends.among_positives);
    below.starts_among_positives = last.ties(next) && above.ends.among_positives;
    if (below.starts_among_positives && next.ties(below.ends.last))
      below.ends.among_positives = true;
  }
}

void RankedInParts::join(const Joining& step) {
  job_.run(
      step, std::ssize(parts_),
      [&](i64 index) {
        Part& part = parts_[index];
        return std::pair(Joining::Order{part.segments(), part.starts_among_positives},
                         std::move(part.pieces));
      },
      [&](i64 index, Joining::Reply reply, std::vector<Handle> outputs) {
        parts_[index].summary = std::move(reply);
        parts_[index].stored = std::move(outputs[0]);
      });

  for (std::size_t index = 1; index < parts_.size(); ++index) {
    Part& above = parts_[index - 1];
    Seam& seam = parts_[index].seam;
    if (above.seam.tie_goes_on && step.keep_scores) --above.summary.groups.back();
    if (above.ends.last.segment != parts_[index].ends.first.segment) continue;
    seam.units_before = above.summary.last_segment_units +
                        (above.segments().size() == 1 ? above.seam.units_before : 0);
    if (!above.seam.entry_goes_on) continue;
    seam.carried_in =
        above.summary.last_entry_units + (above.summary.entries == 1 ? above.seam.carried_in : 0);
  }
}

RankedInParts::Pass RankedInParts::first_pass(const kernels::SweepRequest& request) const {
  const Range segments = request.segments;
  Pass pass{segments, request.resampling.lanes};
  pass.totals.resize(segments.size() * pass.lanes);
  for (const Part& part : parts_) {
    if (const Range shared = overlap(part.segments(), segments); shared.size() > 0)
      pass.visits.push_back({&part, shared, {}});
  }
  job_.run(
      Tallying{}, std::ssize(pass.visits),
      [&](i64 index) { return Pass::order(pass.visits[index], request); },
      [&](i64 index, const std::vector<Tally>& tallies, const auto& /*outputs*/) {
        const auto totals = pass.totals.begin() + pass.first_cell(pass.visits[index]);
        pass.visits[index].before.assign(totals, totals + pass.lanes);
        std::transform(tallies.begin(), tallies.end(), totals, totals,
                       [](const Tally& own, const Tally& before) { return before + own; });
      });
  return pass;
}

RocSweep RankedInParts::sweep(const kernels::SweepRequest& request) {
  const Pass pass = first_pass(request);
  std::vector<Sums> totals;
  totals.reserve(pass.totals.size());
  for (const Tally& total : pass.totals) totals.push_back(kernels::sums_of(total.closed()));
  Sweeping::Reply all{std::vector(request.tables(), totals),
                      std::vector(2 * request.band_points * totals.size(), kNaN)};
  if (!request.metrics.empty() || request.band_points > 0) second_pass(pass, request, all);

  RocSweep uploaded{{}, {memory_, all.bands}};
  for (const std::vector<Sums>& tallies : all.tallies)
    uploaded.tallies.emplace_back(memory_, tallies);
  return uploaded;
}

void RankedInParts::second_pass(const Pass& pass, const kernels::SweepRequest& request,
                                Sweeping::Reply& all) const {
  job_.run(
      Sweeping{}, std::ssize(pass.visits),
      [&](i64 index) {
        auto order = Pass::order(pass.visits[index], request);
        order.first.second.starts = pass.starts(pass.visits[index]);
        return order;
      },
      [&](i64 index, const Sweeping::Reply& own, const auto& /*outputs*/) {
        const i64 first = pass.first_cell(pass.visits[index]);
        for (std::size_t metric = 0; metric < request.metrics.size(); ++metric) {
          const kernels::SumOrMaximum merge{request.metrics[metric].is_sum()};
          for (i64 cell = first; const Sums& part : own.tallies[metric]) {
            double& folded = all.tallies[metric][cell++].of[kernels::kFolded];
            folded = merge(folded, part.of[kernels::kFolded]);
          }
        }
        for (i64 slot = first * 2 * request.band_points; const double point : own.bands) {
          if (!std::isnan(point)) all.bands[slot] = point;
          ++slot;
        }
      });
}

kernels::Curves RankedInParts::curves(i64 most_points) {
  const Pass pass = first_pass({.segments = {0, segments_}});
  std::vector<i64> groups(segments_);
  std::vector<i64> groups_before;  // Of each part's first segment.
  for (const Part& part : parts_) {
    groups_before.push_back(groups[part.segments().begin]);
    for (i64 segment = part.segments().begin; const i64 own : part.summary.groups)
      groups[segment++] += own;
  }
  kernels::Curves all{{}, {0}};
  for (const i64 size : groups)
    all.offsets.push_back(all.offsets.back() + std::min(size, most_points));
  all.points.resize(all.offsets.back(), {kNaN, {}});

  job_.run(
      Tracing{}, std::ssize(parts_),
      [&](i64 index) {
        const Part& part = parts_[index];
        kernels::CurveRequest request{most_points, pass.starts(pass.visits[index])};
        for (i64 segment = part.segments().begin; segment < part.segments().end; ++segment)
          request.groups.push_back(
              from({0, groups[segment]}, request.groups.empty() ? groups_before[index] : 0));
        return std::pair(CurveOrder{part.seam, std::move(request)}, std::vector{part.stored});
      },
      [&](i64 index, const kernels::Curves& own, const auto& /*outputs*/) {
        for (i64 slot = all.offsets[parts_[index].segments().begin];
             const auto& point : own.points) {
          if (!std::isnan(point.threshold)) all.points[slot] = point;
          ++slot;
        }
      });
  return all;
}

}  // namespace bulkmetrics::host
