// Implements the out-of-core tasks that build and sweep one partition of a ranking.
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

struct StoredPartition {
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

/// Uploads the runs end to end into one array, which is null if they are all empty.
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
Array<T> join(Memory& memory, const std::vector<ShuffleBlock>& shuffle_blocks,
              Bytes ShuffleBlock::*field) {
  std::vector<Bytes> runs;
  runs.reserve(shuffle_blocks.size());
  for (const ShuffleBlock& shuffle_block : shuffle_blocks) runs.push_back(shuffle_block.*field);
  return upload<T>(memory, runs);
}

Array<i32> segments_of(Memory& memory, const std::vector<ShuffleBlock>& shuffle_blocks,
                       Range segments, i64 items) {
  if (segments.size() == 1) return {};
  std::vector<i32> of_item;
  of_item.reserve(items);
  for (const ShuffleBlock& shuffle_block : shuffle_blocks) {
    for (std::size_t run = 0; run < shuffle_block.segments.size(); ++run)
      of_item.insert(of_item.end(), shuffle_block.lengths[run],
                     static_cast<i32>(shuffle_block.segments[run] - segments.begin));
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

/// Loads the entries of `segments`, adjusted for ties and collapsed entries that span neighbouring
/// partitions. The other segments are left out, so `segments` is renumbered from 0.
Ranking load(Memory& memory, const StoredPartition& partition, const Boundary& boundary,
             const Resampling& resampling, Range& segments) {
  const bool collapsed = resampling.is_random() && partition.collapsed.rank.size > 0;
  const StoredEntries& stored = collapsed ? partition.collapsed : partition.sorted;
  const Range words{kernels::word_of(stored.offsets[segments.begin]),
                    kernels::words_for(stored.offsets[segments.end])};
  const Range range{words.begin * kernels::kMarksPerWord, stored.offsets[segments.end]};

  Ranking ranking;
  ranking.request.total_units = partition.total_units + boundary.carried_in;
  Entries& entries = ranking.sorted;
  std::vector<i64> offsets;
  for (i64 segment = segments.begin; segment <= segments.end; ++segment)
    offsets.push_back(stored.offsets[segment] - range.begin);
  entries.marks = upload<MarkWord>(memory, {stored.marks.part(words, sizeof(MarkWord))});
  if (resampling.is_random() || resampling.kind == DrawKind::Buckets)
    entries.key = upload<i64>(memory, {stored.key.part(range, sizeof(i64))});
  entries.size = upload<i64>(memory, {stored.size.part(range, sizeof(i64))});
  entries.weight = upload<double>(memory, {stored.weight.part(range, sizeof(double))});
  entries.rank = upload<i64>(memory, {stored.rank.part({range.begin, range.end + 1}, sizeof(i64))});

  if (collapsed && segments.begin == 0) {
    const i64 first_rank = -boundary.carried_in;
    memory.upload(entries.rank.data(), &first_rank, sizeof(first_rank));
    entries.units_before = boundary.units_before - boundary.carried_in;
  }
  const bool has_end = segments.end + 1 == std::ssize(stored.offsets);
  if (has_end && collapsed && boundary.entry_continues) {
    --offsets.back();
  } else if (has_end && boundary.tie_continues) {
    MarkWord last = stored.marks.as<MarkWord>()[words.end - 1];
    last.ends_group &= kernels::bits_before(range.end - 1);
    memory.upload(entries.marks.data() + words.size() - 1, &last, sizeof(last));
  }
  entries.offsets = {memory, offsets};
  segments = entries.offsets.all();
  return ranking;
}

/// Loads what the resampling `needs`, and calls the stage with the ranking, the request and `rest`.
template <class Use, class... Rest>
auto with_loaded(TaskContext& context, const SweepArguments& arguments, const Resampling& needs,
                 const Use& use, const Rest&... rest) {
  Backend& backend = context.workspace.backend();
  kernels::SweepRequest request = arguments.second;
  const Ranking ranking = load(backend.memory(), from_bytes<StoredPartition>(context.inputs[0]),
                               arguments.first, needs, request.segments);
  return (backend.*use)(ranking, request, rest...);
}

}  // namespace

MergePartition::Reply MergePartition::run(TaskContext& context, const Arguments& arguments) const {
  Backend& backend = context.workspace.backend();
  Memory& memory = backend.memory();
  std::vector<ShuffleBlock> shuffle_blocks;
  for (const Bytes& input : context.inputs)
    shuffle_blocks.push_back(from_bytes<ShuffleBlock>(input));
  StoredPartition partition{.type = shuffle_blocks[0].type};
  {
    const Array<u8> scores = join<u8>(memory, shuffle_blocks, &ShuffleBlock::scores);
    const Array<u8> positive = join<u8>(memory, shuffle_blocks, &ShuffleBlock::positive);
    const Array<i64> key = join<i64>(memory, shuffle_blocks, &ShuffleBlock::key);
    const Array<i64> size = join<i64>(memory, shuffle_blocks, &ShuffleBlock::size);
    const Array<double> weight = join<double>(memory, shuffle_blocks, &ShuffleBlock::weight);
    const i64 items = positive.size();
    const Array<i32> segment = segments_of(memory, shuffle_blocks, arguments.segments, items);
    shuffle_blocks.clear();
    context.inputs.clear();

    const View view = dense(scores.data(), partition.type, items);
    partition.total_units = max_draws(count_rows(backend, items, size.data()), clustered);
    const Ranking ranking =
        backend.rank({.items = {.scores = view,
                                .positive = positive.data(),
                                .slice = segment.data(),
                                .slices = arguments.segments.size()},
                      .stats = backend.column_stats(view),
                      .units = {key.data(), size.data()},
                      .weights = {view_of(weight)},
                      .collapse = collapse,
                      .keyed = key.data() != nullptr,
                      .keep_scores = keep_scores,
                      .starts_among_positives = arguments.starts_among_positives,
                      .may_count = true});
    partition.sorted = store(memory, ranking.sorted);
    partition.collapsed = store(memory, ranking.collapsed);
    if (keep_scores) {
      const Array<u8> kept = backend.sorted_items(ranking).scores;
      partition.scores = Bytes::download(memory, kept.data(), kept.size());
    }
  }
  Reply reply;
  if (keep_scores) reply.groups = count_groups(partition.sorted);
  if (collapse) {
    const std::vector<i64>& offsets = partition.collapsed.offsets;
    const i64* rank = partition.collapsed.rank.as<i64>();
    reply.entries = offsets.back();
    reply.last_entry_units = rank[reply.entries] - rank[reply.entries - 1];
    reply.last_segment_units = rank[reply.entries] - rank[offsets[offsets.size() - 2]];
  }
  context.outputs = {to_bytes(partition)};
  return reply;
}

std::vector<kernels::RocTally<double>> TallyPartition::run(TaskContext& context,
                                                           const SweepArguments& arguments) {
  return with_loaded(context, arguments, arguments.second.resampling, &Backend::tally);
}

SweepPartition::Reply SweepPartition::run(TaskContext& context, const SweepArguments& arguments) {
  const kernels::RocSweep sweep =
      with_loaded(context, arguments, arguments.second.resampling, &Backend::sweep);
  Reply reply{{}, sweep.bands.to_host()};
  for (const Array<Sums>& tallies : sweep.tallies) reply.tallies.push_back(tallies.to_host());
  return reply;
}

std::vector<kernels::BlockPiece> CutPartition::run(TaskContext& context,
                                                   const SweepArguments& arguments) const {
  std::vector<kernels::BlockPiece> pieces =
      with_loaded(context, arguments, {}, &Backend::cut_blocks, resolution).to_host();
  std::erase_if(pieces, [](const kernels::BlockPiece& piece) {
    return !piece.ends_block && piece.powers[0].positives + piece.powers[0].negatives == 0;
  });
  return pieces;
}

kernels::InfluenceCarry ComputeInfluenceCarry::run(TaskContext& context,
                                                   const SweepArguments& arguments) {
  return with_loaded(context, arguments, {}, &Backend::influence_carry);
}

std::vector<Sums> SumInfluences::run(TaskContext& context, const Arguments& arguments) {
  return with_loaded(context, arguments.first, {DrawKind::Buckets}, &Backend::influences,
                     arguments.second)
      .to_host();
}

kernels::Curves TraceCurves::run(TaskContext& context, const CurveArguments& arguments) {
  Backend& backend = context.workspace.backend();
  const auto partition = from_bytes<StoredPartition>(context.inputs[0]);
  Range segments{0, std::ssize(partition.sorted.offsets) - 1};
  Ranking ranking = load(backend.memory(), partition, arguments.first, {}, segments);
  const Array<u8> scores = upload<u8>(backend.memory(), {partition.scores});
  // The items need a label array, but the curve reads only their scores, so any bytes will do.
  ranking.request.items = {
      .scores = dense(scores.data(), partition.type, partition.sorted.offsets.back()),
      .positive = scores.data()};
  return backend.curves(ranking, arguments.second);
}

}  // namespace bulkmetrics::host
