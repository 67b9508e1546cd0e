#include "storage/batch_store.hpp"

#include <algorithm>

#include "kernels/cpu/host_memory.hpp"

namespace bulkmetrics::host {
namespace {

constexpr i64 kMinBatchBytes = i64{1} << 14;
constexpr i64 kMaxBatchBytes = i64{1} << 24;

}  // namespace

Batch join(Backend& cpu, std::span<const BatchStore::PackedBatch> kept) {
  std::vector<Batch> batches;
  for (const BatchStore::PackedBatch& each : kept) batches.push_back(unpack(each.packed->read()));
  return concatenate(cpu, std::move(batches));
}

BatchStore::BatchStore(std::optional<i64> memory_limit)
    : batch_bytes_(std::clamp(memory_limit.value_or(kernels::kNoLimit) / 32, kMinBatchBytes,
                              kMaxBatchBytes)),
      spill_store_(std::make_shared<SpillStore>(
          std::min(memory_limit.value_or(kernels::kNoLimit), kernels::free_host_bytes()) / 4)) {}

std::vector<BatchStore::PackedBatch> BatchStore::keep(const Workspace& workspace,
                                                      const Batch& batch) const {
  const i64 step = std::max<i64>(4 * batch_bytes_ / batch.bytes_per_row(), 1);
  std::vector<PackedBatch> split;
  for (i64 begin = 0; begin < batch.size(); begin += step) {
    Batch some = batch;
    some.narrow({begin, std::min(begin + step, batch.size())});
    const i64 rows = some.size();
    split.push_back({spill_store_->put(pack(workspace, std::move(some))), rows});
  }
  return split;
}

void BatchStore::add(Backend& cpu, const std::vector<PackedBatch>& others) {
  const auto is_small = [&](const PackedBatch& kept) {
    return kept.packed->size() < batch_bytes_ / 2;
  };
  if (small_bytes_ >= batch_bytes_ || !std::all_of(others.begin(), others.end(), is_small))
    join_small_batches(cpu);
  kept_.insert(kept_.end(), others.begin(), others.end());
  for (const PackedBatch& kept : others) {
    rows_ += kept.rows;
    small_batches_ = is_small(kept) ? small_batches_ + 1 : 0;
    small_bytes_ = is_small(kept) ? small_bytes_ + kept.packed->size() : 0;
  }
}

void BatchStore::replace(std::vector<PackedBatch> kept) {
  kept_ = std::move(kept);
  rows_ = small_bytes_ = 0;
  small_batches_ = 0;
  for (const PackedBatch& each : kept_) rows_ += each.rows;
}

void BatchStore::join_small_batches(Backend& cpu) {
  if (small_batches_ > 1) {
    const PackedBatch one =
        keep(pack({cpu, kHost, cpu}, join(cpu, std::span(kept_).last(small_batches_))));
    kept_.resize(kept_.size() - small_batches_);
    kept_.push_back(one);
  }
  small_batches_ = 0;
  small_bytes_ = 0;
}

i64 BatchStore::bytes() const {
  i64 bytes = 0;
  for (const PackedBatch& kept : kept_) bytes += kept.packed->size();
  return bytes;
}

Batch BatchStore::shape() const {
  Batch shape = unpack(kept_[0].packed->read()).shape();
  for (const PackedBatch& kept : kept_) widen(shape, unpack(kept.packed->read()));
  return shape;
}

}  // namespace bulkmetrics::host
