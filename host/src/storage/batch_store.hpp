// Rows that arrive bit by bit, packed and kept in order.
#pragma once

#include "storage/batch.hpp"
#include "storage/spill_store.hpp"

namespace bulkmetrics::host {

class Batches {
 public:
  struct Kept {
    std::shared_ptr<const Spool::Entry> packed;
    i64 rows = 0;
  };

  /// A quarter of `memory_limit`, or of the free memory, stays in memory.
  explicit Batches(std::optional<i64> memory_limit);

  /// Stores a batch, in one piece or several, for `add` or `replace`.
  std::vector<Kept> keep(const Workspace& workspace, const Batch& batch) const;
  Kept keep(const Bytes& packed) const { return {spool_->put(packed), unpack(packed).size()}; }
  /// If it throws, nothing has been added. All batches have the same shape.
  void add(Backend& cpu, const std::vector<Kept>& others);

  const std::vector<Kept>& all() const { return kept_; }
  void replace(std::vector<Kept> kept);
  /// Joins the small batches at the end.
  void settle(Backend& cpu);

  i64 rows() const { return rows_; }
  i64 bytes() const;
  /// Each column has the widest type that it has in any batch. There must be one.
  Batch shape() const;
  Spool& spool() const { return *spool_; }

 private:
  i64 batch_bytes_;  // What small batches are joined to, and large ones cut to.
  std::shared_ptr<Spool> spool_;
  std::vector<Kept> kept_;
  i64 rows_ = 0;
  std::size_t loose_ = 0;  // The last this many are small, and have `loose_bytes_` in all.
  i64 loose_bytes_ = 0;
};

Batch join(Backend& cpu, std::span<const Batches::Kept> kept);

}  // namespace bulkmetrics::host
