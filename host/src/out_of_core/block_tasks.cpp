// Implements the out-of-core tasks that read a block of rows, and the counting of clusters.
#include <algorithm>
#include <map>

#include "aggregate/ranking.hpp"
#include "evaluate/groups.hpp"
#include "evaluate/in_memory.hpp"
#include "out_of_core/tasks.hpp"

namespace bulkmetrics::host {
namespace {

/// Renumbers a block's slices to match `keys`, which lists the slices of the whole input.
Slicing among_all(Backend& backend, Slicing own, const std::vector<SliceKey>& keys) {
  if (own.is_whole()) return own;
  std::map<SliceKey, i32> places;
  for (const SliceKey& key : own.keys) places.emplace(key, places.size());
  std::vector<i32> codes(own.size);
  for (i32 code = 0; code < std::ssize(keys); ++code) {
    if (const auto found = places.find(keys[code]); found != places.end())
      codes[found->second] = code;
  }
  std::vector<u64> ordinals(own.size);
  for (i32 code = 0; code < own.size; ++code) ordinals[code] = kernels::ordinal_of(code);
  const View view = view_of(own.of_row.data(), own.of_row.size());
  own.of_row = encode(backend, view, backend.column_stats(view), ordinals, codes);
  own.size = std::ssize(keys);
  return own;
}

/// Validates and encodes a block, with the same classes and slice numbers as in the whole input.
/// If whole groups are judged, they replace its rows and get their values of the `metrics`.
struct PreparedBlock {
  PreparedBlock(const TaskContext& context, const BlockSettings& settings, const Block& block,
                const std::vector<std::string>& metrics = {})
      : batch(batch_of(context, settings, block)),
        problem(batch.problem()),
        preparation(context.workspace, problem, settings.filter,
                    {true, settings.slicing, settings.bootstrap.resamples > 0}),
        data(encode(settings, block, metrics)),
        design(data, data.slicings[0], settings.bootstrap, settings.weighted, settings.by_time),
        model(data.models[settings.model]) {}

  Batch batch;
  Problem problem;
  Preparation preparation;
  PreparedData data;
  SamplingDesign design;
  ModelData& model;

 private:
  PreparedData encode(const BlockSettings& settings, const Block& block,
                      const std::vector<std::string>& metrics) const {
    PreparedData own =
        preparation.encode(&settings.whole, settings.groups ? &*settings.groups : nullptr);
    own.rows_before = block.rows_before;
    if (!settings.ends_of_periods.empty()) own.cut_time(settings.ends_of_periods);
    own.slicings.push_back(
        among_all(own.backend(), preparation.slicing(settings.slicing), settings.keys));
    if (settings.groups && is_judged_by_group(problem)) {
      const Groups groups(problem, own);
      groups.judge(metrics_named(metrics, own.task), settings.grading, own.models[settings.model]);
      groups.replace_rows();
    }
    return own;
  }
};

/// Sorts a block's items and holds them on the host, so that they can be split among partitions.
class SortedBlock {
 public:
  SortedBlock(const Workspace& workspace, const kernels::RankRequest& request, i64 block)
      : block_(block) {
    Backend& backend = workspace.backend();
    kernels::Ranking ranking = backend.rank(request);
    kernels::SortedItems items = backend.sorted_items(ranking);
    const auto fetch = [&]<class T>(Array<T>& array) -> Bytes {
      if (workspace.device() != kHost)
        return Bytes::download(backend.memory(), array.data(), array.size());
      const auto owner = std::make_shared<Array<T>>(std::move(array));
      return {{owner, reinterpret_cast<const std::byte*>(owner->data())},
              owner->size() * i64{sizeof(T)}};
    };
    all_ = {.type = kernels::sorted_type(request.items.scores.type),
            .scores = fetch(items.scores),
            .positive = fetch(items.positive),
            .key = fetch(ranking.sorted.key),
            .size = fetch(ranking.sorted.size),
            .weight = fetch(ranking.sorted.weight)};
    offsets_ = ranking.sorted.offsets.starts.to_host();
  }

  i64 size() const { return offsets_.back(); }

  /// Returns the number of items that sort before `place`.
  i64 before(const SortKey& place) const {
    return kernels::partition_index(offsets_[place.segment], offsets_[place.segment + 1],
                                    [&](i64 item) { return at(item, place.segment) < place; });
  }

  KeyRange key_range(Range items) const {
    const SortKey last = at(items.end - 1, segment_of(items.end - 1));
    const i64 group = std::max(before({last.segment, last.ordinal}), items.begin);
    return {items.size(), at(items.begin, segment_of(items.begin)), last,
            all_.positive.as<u8>()[group] != 0};
  }

  ShuffleBlock shuffle_block(Range items) const {
    ShuffleBlock shuffle_block{.type = all_.type,
                               .scores = all_.scores.part(items, size_of(all_.type)),
                               .positive = all_.positive.part(items),
                               .key = all_.key.part(items, sizeof(i64)),
                               .size = all_.size.part(items, sizeof(i64)),
                               .weight = all_.weight.part(items, sizeof(double))};
    for (i64 item = items.begin; item < items.end; item += shuffle_block.lengths.back()) {
      shuffle_block.segments.push_back(segment_of(item));
      shuffle_block.lengths.push_back(
          std::min(offsets_[shuffle_block.segments.back() + 1], items.end) - item);
    }
    return shuffle_block;
  }

 private:
  i64 segment_of(i64 item) const {
    return std::upper_bound(offsets_.begin(), offsets_.end(), item) - offsets_.begin() - 1;
  }

  SortKey at(i64 item, i64 segment) const {
    return {segment, dense(all_.scores.data(), all_.type, size()).ordinal(item),
            all_.positive.as<u8>()[item] != 0 ? 0 : 1, block_};
  }

  i64 block_;
  ShuffleBlock all_;
  std::vector<i64> offsets_;
};

}  // namespace

SummariseBlock::Reply SummariseBlock::run(TaskContext& context, const Block& block) const {
  const Batch batch = batch_of(context, settings, block);
  const Problem problem = batch.problem();
  const Preparation preparation(context.workspace, problem, settings.filter, {.partial = true});
  Reply reply{preparation.input_summary(), {}};
  for (i32 number = 0; reply.input_summary.rows > 0 && number < preparation.slicings(); ++number)
    reply.keys.push_back(preparation.slicing(number).keys);
  return reply;
}

DescribeBlock::Reply DescribeBlock::run(TaskContext& context, const Block& block) const {
  const PreparedBlock prepared(context, settings, block);
  const PreparedData& data = prepared.data;
  Reply reply{describe(data), {}, {prepared.problem, data}};
  if (has_positive_class(data.task) && data.weights)
    reply.class_weights = data.backend().class_weights(data.weights->given, data.positive());
  return reply;
}

SampleSizes MeasureSampleSizes::run(TaskContext& context, const Block& block) const {
  PreparedBlock prepared(context, settings, block);
  return SampleSizes(prepared.design);
}

std::vector<i64> CountConfusion::run(TaskContext& context, const Block& block) const {
  PreparedBlock prepared(context, settings, block);
  return fetch_counts(context.workspace,
                      InMemoryAggregator().confusion_counts(prepared.design, prepared.model));
}

SumTable SumRows::run(TaskContext& context, const Block& block) const {
  PreparedBlock prepared(context, settings, block,
                         std::vector(query.metric.empty() ? 0 : 1, query.metric));
  return InMemoryAggregator()
      .sum(prepared.design, prepared.model, query)(slices, resampling)
      .to_host();
}

i64 ShuffleClusters::run(TaskContext& context, const Block& block) const {
  PreparedBlock prepared(context, settings, block);
  const std::vector<ClusterShare> shares = cluster_shares(prepared.design);
  std::vector<std::vector<ClusterShare>> outputs(partitions);
  for (const ClusterShare& share : shares)
    outputs[kernels::philox(0, share.cluster, 0, 0)[0] % partitions].push_back(share);
  for (const auto& partition : outputs)
    context.outputs.push_back(partition.empty() ? Bytes{} : to_bytes(partition));
  return std::ssize(shares);
}

std::vector<SortKey> SampleKeys::run(TaskContext& context, const Block& block) const {
  PreparedBlock prepared(context, settings, block);
  const kernels::Items items = rank_request(prepared.design, prepared.model, layout).items;
  std::vector<SortKey> places;
  for (const kernels::Item& item :
       prepared.data.backend().sample(items, kernels::divide_up(items.size(), stride)))
    places.push_back({item.segment, item.ordinal, item.positive ? 0 : 1, block.first_row});
  return places;
}

std::vector<KeyRange> SortAndSplit::run(TaskContext& context, const Block& block) const {
  PreparedBlock prepared(context, settings, block);
  kernels::RankRequest request = rank_request(prepared.design, prepared.model, layout);
  request.collapse = false;
  request.keep_scores = true;
  const SortedBlock sorted(context.workspace, request, block.first_row);
  std::vector<KeyRange> key_ranges;
  Range items;
  for (std::size_t splitter = 0; splitter <= splitters.size(); ++splitter) {
    items = {items.end,
             splitter < splitters.size() ? sorted.before(splitters[splitter]) : sorted.size()};
    key_ranges.push_back(items.size() > 0 ? sorted.key_range(items) : KeyRange{});
    context.outputs.push_back(items.size() > 0 ? to_bytes(sorted.shuffle_block(items)) : Bytes{});
  }
  return key_ranges;
}

std::vector<SampleSize> CountClusters::run(TaskContext& context, const i64& /*partition*/) const {
  std::vector<ClusterShare> shares;
  for (const Bytes& input : context.inputs) {
    if (input.size == 0) continue;
    const auto some = from_bytes<std::vector<ClusterShare>>(input);
    shares.insert(shares.end(), some.begin(), some.end());
  }
  return clusters_by_cell(std::move(shares), cells, width);
}

}  // namespace bulkmetrics::host
