#include "storage/batch_store.hpp"

#include <algorithm>

#include "kernels/cpu/host_memory.hpp"

namespace bulkmetrics::host {
namespace {

constexpr i64 kLeastBatchBytes = i64{1} << 14;
constexpr i64 kMostBatchBytes = i64{1} << 24;

}  // namespace

Batch join(Backend& cpu, std::span<const Batches::Kept> kept) {
  std::vector<Batch> batches;
  for (const Batches::Kept& each : kept) batches.push_back(unpack(each.packed->read()));
  return concatenate(cpu, std::move(batches));
}

Batches::Batches(std::optional<i64> memory_limit)
    : batch_bytes_(std::clamp(memory_limit.value_or(kernels::kNoLimit) / 32, kLeastBatchBytes,
                              kMostBatchBytes)),
      spool_(std::make_shared<Spool>(
          std::min(memory_limit.value_or(kernels::kNoLimit), kernels::free_host_bytes()) / 4)) {}

std::vector<Batches::Kept> Batches::keep(const Workspace& workspace, const Batch& batch) const {
  const i64 step = std::max<i64>(4 * batch_bytes_ / batch.bytes_per_row(), 1);
  std::vector<Kept> cut;
  for (i64 begin = 0; begin < batch.size(); begin += step) {
    Batch some = batch;
    some.narrow({begin, std::min(begin + step, batch.size())});
    const i64 rows = some.size();
    cut.push_back({spool_->put(pack(workspace, std::move(some))), rows});
  }
  return cut;
}

void Batches::add(Backend& cpu, const std::vector<Kept>& others) {
  const auto is_small = [&](const Kept& kept) { return kept.packed->size() < batch_bytes_ / 2; };
  if (loose_bytes_ >= batch_bytes_ || !std::all_of(others.begin(), others.end(), is_small))
    settle(cpu);
  kept_.insert(kept_.end(), others.begin(), others.end());
  for (const Kept& kept : others) {
    rows_ += kept.rows;
    loose_ = is_small(kept) ? loose_ + 1 : 0;
    loose_bytes_ = is_small(kept) ? loose_bytes_ + kept.packed->size() : 0;
  }
}

void Batches::replace(std::vector<Kept> kept) {
  kept_ = std::move(kept);
  rows_ = loose_bytes_ = 0;
  loose_ = 0;
  for (const Kept& each : kept_) rows_ += each.rows;
}

void Batches::settle(Backend& cpu) {
  if (loose_ > 1) {
    const Kept one = keep(pack({cpu, kHost, cpu}, join(cpu, std::span(kept_).last(loose_))));
    kept_.resize(kept_.size() - loose_);
    kept_.push_back(one);
  }
  loose_ = 0;
  loose_bytes_ = 0;
}

i64 Batches::bytes() const {
  i64 bytes = 0;
  for (const Kept& kept : kept_) bytes += kept.packed->size();
  return bytes;
}

Batch Batches::shape() const {
  Batch shape = unpack(kept_[0].packed->read()).shape();
  for (const Kept& kept : kept_) widen(shape, unpack(kept.packed->read()));
  return shape;
}

}  // namespace bulkmetrics::host
