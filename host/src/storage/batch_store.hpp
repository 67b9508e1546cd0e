// Keeps batches of rows packed and in order of arrival, spilling to disk when memory runs short.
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

  /// Holds up to a quarter of `memory_limit`, or of free memory if less, and spills the rest.
  explicit BatchStore(std::optional<i64> memory_limit);

  /// Packs and stores a batch, splitting a large one. Its rows count only after `add` or `replace`.
  std::vector<PackedBatch> keep(const Workspace& workspace, const Batch& batch) const;
  PackedBatch keep(const Bytes& packed) const {
    return {spill_store_->put(packed), unpack(packed).size()};
  }
  /// Appends batches, which must all have the same shape. If it throws, nothing has been added.
  void add(Backend& cpu, const std::vector<PackedBatch>& others);

  const std::vector<PackedBatch>& all() const { return kept_; }
  void replace(std::vector<PackedBatch> kept);
  /// Joins the run of small batches at the end of the list into one.
  void join_small_batches(Backend& cpu);

  i64 rows() const { return rows_; }
  i64 bytes() const;
  /// Returns the shape with each column's widest type in any batch. The store must not be empty.
  Batch shape() const;
  SpillStore& spill_store() const { return *spill_store_; }

 private:
  i64 batch_bytes_;  // Small batches are joined up to this size, large ones split at 4 times it.
  std::shared_ptr<SpillStore> spill_store_;
  std::vector<PackedBatch> kept_;
  i64 rows_ = 0;
  std::size_t small_batches_ = 0;  // This many batches at the end are small.
  i64 small_bytes_ = 0;
};

Batch join(Backend& cpu, std::span<const BatchStore::PackedBatch> kept);

}  // namespace bulkmetrics::host
