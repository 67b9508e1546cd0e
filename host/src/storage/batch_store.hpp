// Rows that arrive bit by bit, packed and kept in order.
#pragma once

#include "storage/batch.hpp"
#include "storage/spill_store.hpp"

namespace bulkmetrics::host {

class BatchStore {
 public:
  struct PackedBatch {
    std::shared_ptr<const SpillStore::Entry> packed;
    i64 rows = 0;
  };

  /// A quarter of `memory_limit`, or of the free memory, stays in memory.
  explicit BatchStore(std::optional<i64> memory_limit);

  /// Stores a batch, in one piece or several, for `add` or `replace`.
  std::vector<PackedBatch> keep(const Workspace& workspace, const Batch& batch) const;
  PackedBatch keep(const Bytes& packed) const {
    return {spill_store_->put(packed), unpack(packed).size()};
  }
  /// If it throws, nothing has been added. All batches have the same shape.
  void add(Backend& cpu, const std::vector<PackedBatch>& others);

  const std::vector<PackedBatch>& all() const { return kept_; }
  void replace(std::vector<PackedBatch> kept);
  /// Joins the small batches at the end.
  void join_small_batches(Backend& cpu);

  i64 rows() const { return rows_; }
  i64 bytes() const;
  /// Each column has the widest type that it has in any batch. There must be one.
  Batch shape() const;
  SpillStore& spill_store() const { return *spill_store_; }

 private:
  i64 batch_bytes_;  // What small batches are joined to, and large ones cut to.
  std::shared_ptr<SpillStore> spill_store_;
  std::vector<PackedBatch> kept_;
  i64 rows_ = 0;
  std::size_t small_batches_ = 0;  // The last this many are small, and have `small_bytes_` in all.
  i64 small_bytes_ = 0;
};

Batch join(Backend& cpu, std::span<const BatchStore::PackedBatch> kept);

}  // namespace bulkmetrics::host
