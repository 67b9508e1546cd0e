// The steps that read a block of rows.
#include <algorithm>
#include <map>

#include "aggregate/ranking.hpp"
#include "out_of_core/tasks.hpp"

namespace bulkmetrics::host {
namespace {

Batch batch_of(const Work& work, const Setting& setting, const Block& block) {
  Batch batch = work.inputs.empty() ? *work.borrowed : unpack(work.inputs[0]);
  batch.narrow(block.rows);
  batch.task = setting.task;
  return batch;
}

/// Numbers a block's slices as they are numbered in all the data.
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
  own.of_row = encode(backend, view, backend.survey(view), ordinals, codes);
  own.size = std::ssize(keys);
  return own;
}

/// A block, encoded and ready to be tallied.
struct Opened {
  Opened(const Work& work, const Setting& setting, const Block& block)
      : batch(batch_of(work, setting, block)),
        problem(batch.problem()),
        preparation(work.workspace, problem, setting.missing,
                    {true, setting.slicing, setting.bootstrap.resamples > 0}),
        data(preparation.encode(&setting.whole)),
        slicing(among_all(data.backend(), preparation.slicing(setting.slicing), setting.keys)),
        design(data, slicing, setting.bootstrap, setting.weighted),
        model(data.models[setting.model]) {
    data.rows_before = block.rows_before;
  }

  Batch batch;
  Problem problem;
  Preparation preparation;
  Data data;
  Slicing slicing;
  Design design;
  ModelData& model;
};

/// A block's items in order, on the host.
class SortedBlock {
 public:
  SortedBlock(Backend& backend, const kernels::RankRequest& request, i64 block) : block_(block) {
    kernels::Memory& memory = backend.memory();
    const kernels::Ranking ranking = backend.rank(request);
    const kernels::SortedItems items = backend.sorted_items(ranking);
    const auto fetch = [&](const auto& array) {
      return Bytes::download(memory, array.data(), array.size());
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

  /// The number of items before a place.
  i64 before(const Place& place) const {
    return kernels::partition_index(offsets_[place.segment], offsets_[place.segment + 1],
                                    [&](i64 item) { return at(item, place.segment) < place; });
  }

  Ends ends(Range items) const {
    const Place last = at(items.end - 1, segment_of(items.end - 1));
    const i64 group = std::max(before({last.segment, last.ordinal}), items.begin);
    return {items.size(), at(items.begin, segment_of(items.begin)), last,
            all_.positive.as<u8>()[group] != 0};
  }

  Piece piece(Range items) const {
    Piece piece{.type = all_.type,
                .scores = all_.scores.part(items, size_of(all_.type)),
                .positive = all_.positive.part(items),
                .key = all_.key.part(items, sizeof(i64)),
                .size = all_.size.part(items, sizeof(i64)),
                .weight = all_.weight.part(items, sizeof(double))};
    for (i64 item = items.begin; item < items.end; item += piece.lengths.back()) {
      piece.segments.push_back(segment_of(item));
      piece.lengths.push_back(std::min(offsets_[piece.segments.back() + 1], items.end) - item);
    }
    return piece;
  }

 private:
  i64 segment_of(i64 item) const {
    return std::upper_bound(offsets_.begin(), offsets_.end(), item) - offsets_.begin() - 1;
  }

  Place at(i64 item, i64 segment) const {
    return {segment, dense(all_.scores.data(), all_.type, size()).ordinal(item),
            all_.positive.as<u8>()[item] != 0 ? 0 : 1, block_};
  }

  i64 block_;
  Piece all_;
  std::vector<i64> offsets_;
};

}  // namespace

Surveying::Reply Surveying::run(Work& work, const Block& block) const {
  const Batch batch = batch_of(work, setting, block);
  const Problem problem = batch.problem();
  const Preparation preparation(work.workspace, problem, setting.missing, {.partial = true});
  Reply reply{preparation.outline(), {}};
  for (i32 number = 0; reply.outline.rows > 0 && number < preparation.slicings(); ++number)
    reply.keys.push_back(preparation.slicing(number).keys);
  return reply;
}

Describing::Reply Describing::run(Work& work, const Block& block) const {
  const Opened opened(work, setting, block);
  const Data& data = opened.data;
  Reply reply{describe(data), {}};
  if (data.task == Task::Binary && data.weights)
    reply.class_weights = data.backend().class_weights(data.weights->given, data.positive());
  return reply;
}

Census TakingCensus::run(Work& work, const Block& block) const {
  Opened opened(work, setting, block);
  return Census(opened.design);
}

std::vector<i64> CountingMatrices::run(Work& work, const Block& block) const {
  Opened opened(work, setting, block);
  return fetch_counts(work.workspace, count_matrices(opened.design, opened.model));
}

SumTable Summing::run(Work& work, const Block& block) const {
  Opened opened(work, setting, block);
  return sum_rows(opened.design, opened.model, query)->tally(slices, resampling).to_host();
}

i64 DealingClusters::run(Work& work, const Block& block) const {
  Opened opened(work, setting, block);
  const std::vector<ClusterShare> shares = cluster_shares(opened.design);
  std::vector<std::vector<ClusterShare>> dealt(hands);
  for (const ClusterShare& share : shares)
    dealt[kernels::philox(0, share.cluster, 0, 0)[0] % hands].push_back(share);
  for (const auto& hand : dealt) work.outputs.push_back(hand.empty() ? Bytes{} : to_bytes(hand));
  return std::ssize(shares);
}

std::vector<Place> Sampling::run(Work& work, const Block& block) const {
  Opened opened(work, setting, block);
  const kernels::Items items = rank_request(opened.design, opened.model, layout).items;
  std::vector<Place> places;
  for (const kernels::Item& item :
       opened.data.backend().sample(items, kernels::divide_up(items.size(), stride)))
    places.push_back({item.segment, item.ordinal, item.positive ? 0 : 1, block.first_row});
  return places;
}

std::vector<Ends> Splitting::run(Work& work, const Block& block) const {
  Opened opened(work, setting, block);
  kernels::RankRequest request = rank_request(opened.design, opened.model, layout);
  request.collapse = false;
  request.keep_scores = true;
  const SortedBlock sorted(opened.data.backend(), request, block.first_row);
  std::vector<Ends> ends;
  Range items;
  for (std::size_t cut = 0; cut <= cuts.size(); ++cut) {
    items = {items.end, cut < cuts.size() ? sorted.before(cuts[cut]) : sorted.size()};
    ends.push_back(items.size() > 0 ? sorted.ends(items) : Ends{});
    work.outputs.push_back(items.size() > 0 ? to_bytes(sorted.piece(items)) : Bytes{});
  }
  return ends;
}

std::vector<Amount> CountingClusters::run(Work& work, const i64& /*hand*/) const {
  std::vector<ClusterShare> shares;
  for (const Bytes& input : work.inputs) {
    if (input.size == 0) continue;
    const auto some = from_bytes<std::vector<ClusterShare>>(input);
    shares.insert(shares.end(), some.begin(), some.end());
  }
  const auto pair_of = [](const ClusterShare& share) {
    return std::pair(share.cell, share.cluster);
  };
  std::stable_sort(shares.begin(), shares.end(), [&](const ClusterShare& a, const ClusterShare& b) {
    return pair_of(a) < pair_of(b);
  });
  std::size_t pairs = 0;
  for (const ClusterShare& share : shares) {
    if (pairs > 0 && pair_of(shares[pairs - 1]) == pair_of(share)) {
      shares[pairs - 1].weight += share.weight;
    } else {
      shares[pairs++] = share;
    }
  }
  shares.resize(pairs);
  return clusters_by_cell(shares, cells);
}

}  // namespace bulkmetrics::host
