// The steps that make and sweep a part of a ranking.
#include <algorithm>
#include <numeric>

#include "aggregate/ranking.hpp"
#include "out_of_core/tasks.hpp"

namespace bulkmetrics::host {
namespace {

using kernels::Entries;
using kernels::MarkWord;
using kernels::Memory;
using kernels::Ranking;

struct StoredEntries {
  std::vector<i64> offsets;
  Bytes marks;
  Bytes key;
  Bytes size;
  Bytes weight;
  Bytes rank;

  BM_FIELDS(offsets, marks, key, size, weight, rank)
};

struct StoredPart {
  i64 total_units = 0;
  StoredEntries sorted;
  StoredEntries collapsed;
  DataType type = DataType::Float32;
  Bytes scores;

  BM_FIELDS(total_units, sorted, collapsed, type, scores)
};

StoredEntries store(Memory& memory, const Entries& entries) {
  const auto fetch = [&](const auto& array) {
    return Bytes::download(memory, array.data(), array.size());
  };
  return {entries.offsets.starts.to_host(),
          fetch(entries.marks),
          fetch(entries.key),
          fetch(entries.size),
          fetch(entries.weight),
          fetch(entries.rank)};
}

/// The bytes one after the other; a null array if there are none.
template <class T>
Array<T> upload(Memory& memory, const std::vector<Bytes>& runs) {
  i64 bytes = 0;
  for (const Bytes& run : runs) bytes += run.size;
  if (bytes == 0) return {};
  Array<T> array(memory, bytes / static_cast<i64>(sizeof(T)));
  auto* place = reinterpret_cast<std::byte*>(array.data());
  for (const Bytes& run : runs) {
    memory.upload(place, run.data(), run.size);
    place += run.size;
  }
  return array;
}

template <class T>
Array<T> join(Memory& memory, const std::vector<Piece>& pieces, Bytes Piece::*field) {
  std::vector<Bytes> runs;
  runs.reserve(pieces.size());
  for (const Piece& piece : pieces) runs.push_back(piece.*field);
  return upload<T>(memory, runs);
}

Array<i32> segments_of(Memory& memory, const std::vector<Piece>& pieces, Range segments,
                       i64 items) {
  if (segments.size() == 1) return {};
  std::vector<i32> of_item;
  of_item.reserve(items);
  for (const Piece& piece : pieces) {
    for (std::size_t run = 0; run < piece.segments.size(); ++run)
      of_item.insert(of_item.end(), piece.lengths[run],
                     static_cast<i32>(piece.segments[run] - segments.begin));
  }
  return {memory, of_item};
}

std::vector<i64> count_groups(const StoredEntries& entries) {
  const auto* marks = entries.marks.as<MarkWord>();
  std::vector<i64> groups;
  i64 word = 0;
  i64 in_words = 0;
  i64 counted = 0;
  for (const i64 end : std::span(entries.offsets).subspan(1)) {
    for (; word < kernels::word_of(end); ++word)
      in_words += kernels::count_ones(marks[word].ends_group);
    const i64 rest = kernels::bit_of(end) == 0
                         ? 0
                         : kernels::count_ones(marks[word].ends_group & kernels::bits_before(end));
    groups.push_back(in_words + rest - counted);
    counted += groups.back();
  }
  return groups;
}

/// The entries of some segments, with the part's ends made to fit its neighbours. The other
/// segments are left out, and so `segments` is renumbered.
Ranking load(Memory& memory, const StoredPart& part, const Seam& seam, DrawKind kind,
             Range& segments) {
  const bool collapsed = kind != DrawKind::Observed && part.collapsed.rank.size > 0;
  const StoredEntries& stored = collapsed ? part.collapsed : part.sorted;
  const Range words{kernels::word_of(stored.offsets[segments.begin]),
                    kernels::words_for(stored.offsets[segments.end])};
  const Range range{words.begin * kernels::kMarksPerWord, stored.offsets[segments.end]};

  Ranking ranking;
  ranking.request.total_units = part.total_units + seam.carried_in;
  Entries& entries = ranking.sorted;
  std::vector<i64> offsets;
  for (i64 segment = segments.begin; segment <= segments.end; ++segment)
    offsets.push_back(stored.offsets[segment] - range.begin);
  entries.marks = upload<MarkWord>(memory, {stored.marks.part(words, sizeof(MarkWord))});
  if (kind != DrawKind::Observed)
    entries.key = upload<i64>(memory, {stored.key.part(range, sizeof(i64))});
  entries.size = upload<i64>(memory, {stored.size.part(range, sizeof(i64))});
  entries.weight = upload<double>(memory, {stored.weight.part(range, sizeof(double))});
  entries.rank = upload<i64>(memory, {stored.rank.part({range.begin, range.end + 1}, sizeof(i64))});

  if (collapsed && segments.begin == 0) {
    const i64 first_rank = -seam.carried_in;
    memory.upload(entries.rank.data(), &first_rank, sizeof(first_rank));
    entries.units_before = seam.units_before - seam.carried_in;
  }
  const bool has_end = segments.end + 1 == std::ssize(stored.offsets);
  if (has_end && collapsed && seam.entry_goes_on) {
    --offsets.back();
  } else if (has_end && seam.tie_goes_on) {
    MarkWord last = stored.marks.as<MarkWord>()[words.end - 1];
    last.ends_group &= kernels::bits_before(range.end - 1);
    memory.upload(entries.marks.data() + words.size() - 1, &last, sizeof(last));
  }
  entries.offsets = {memory, offsets};
  segments = entries.offsets.all();
  return ranking;
}

template <class Use>
auto with_loaded(Work& work, const SweepOrder& order, const Use& use) {
  Backend& backend = work.workspace.backend();
  kernels::SweepRequest request = order.second;
  const Ranking ranking = load(backend.memory(), from_bytes<StoredPart>(work.inputs[0]),
                               order.first, request.resampling.kind, request.segments);
  return (backend.*use)(ranking, request);
}

}  // namespace

Joining::Reply Joining::run(Work& work, const Order& order) const {
  Backend& backend = work.workspace.backend();
  Memory& memory = backend.memory();
  std::vector<Piece> pieces;
  for (const Bytes& input : work.inputs) pieces.push_back(from_bytes<Piece>(input));
  StoredPart part{.type = pieces[0].type};
  {
    const Array<u8> scores = join<u8>(memory, pieces, &Piece::scores);
    const Array<u8> positive = join<u8>(memory, pieces, &Piece::positive);
    const Array<i64> key = join<i64>(memory, pieces, &Piece::key);
    const Array<i64> size = join<i64>(memory, pieces, &Piece::size);
    const Array<double> weight = join<double>(memory, pieces, &Piece::weight);
    const i64 items = positive.size();
    const Array<i32> segment = segments_of(memory, pieces, order.segments, items);
    pieces.clear();
    work.inputs.clear();

    const View view = dense(scores.data(), part.type, items);
    part.total_units = most_draws(count_rows(backend, items, size.data()), clustered);
    const Ranking ranking = backend.rank({.items = {.scores = view,
                                                    .positive = positive.data(),
                                                    .slice = segment.data(),
                                                    .slices = order.segments.size()},
                                          .survey = backend.survey(view),
                                          .units = {key.data(), size.data()},
                                          .weights = {view_of(weight)},
                                          .collapse = collapse,
                                          .keyed = key.data() != nullptr,
                                          .keep_scores = keep_scores,
                                          .starts_among_positives = order.starts_among_positives});
    part.sorted = store(memory, ranking.sorted);
    part.collapsed = store(memory, ranking.collapsed);
    if (keep_scores)
      part.scores =
          Bytes::download(memory, backend.sorted_items(ranking).scores.data(), scores.size());
  }

  Reply reply;
  if (keep_scores) reply.groups = count_groups(part.sorted);
  if (collapse) {
    const std::vector<i64>& offsets = part.collapsed.offsets;
    const i64* rank = part.collapsed.rank.as<i64>();
    reply.entries = offsets.back();
    reply.last_entry_units = rank[reply.entries] - rank[reply.entries - 1];
    reply.last_segment_units = rank[reply.entries] - rank[offsets[offsets.size() - 2]];
  }
  work.outputs = {to_bytes(part)};
  return reply;
}

std::vector<kernels::RocTally<double>> Tallying::run(Work& work, const SweepOrder& order) {
  return with_loaded(work, order, &Backend::tally);
}

Sweeping::Reply Sweeping::run(Work& work, const SweepOrder& order) {
  const kernels::RocSweep sweep = with_loaded(work, order, &Backend::sweep);
  Reply reply{{}, sweep.bands.to_host()};
  for (const Array<Sums>& tallies : sweep.tallies) reply.tallies.push_back(tallies.to_host());
  return reply;
}

kernels::Curves Tracing::run(Work& work, const CurveOrder& order) {
  Backend& backend = work.workspace.backend();
  const auto part = from_bytes<StoredPart>(work.inputs[0]);
  Range segments{0, std::ssize(part.sorted.offsets) - 1};
  Ranking ranking = load(backend.memory(), part, order.first, DrawKind::Observed, segments);
  const Array<u8> scores = upload<u8>(backend.memory(), {part.scores});
  // The scores are read as items, for which any bytes will do as labels.
  ranking.request.items = {.scores = dense(scores.data(), part.type, part.sorted.offsets.back()),
                           .positive = scores.data()};
  return backend.curves(ranking, order.second);
}

}  // namespace bulkmetrics::host
