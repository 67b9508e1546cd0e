#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "bulkmetrics/engine.hpp"

namespace bulkmetrics {

namespace host {
class Accumulation;
}  // namespace host

/// Gathers batches of predictions, and evaluates them as if they had come at once.
///
/// It keeps only what the options' metrics need, in host memory, and past a quarter of
/// `Options::memory_limit` in a temporary file. Batches from a GPU wait there, in up to a sixteenth
/// of its memory. It serves one thread at a time, and a call that throws leaves it as it was.
class Accumulator {
 public:
  explicit Accumulator(const Options& options = {}, const EngineOptions& engine = {});
  Accumulator(Accumulator&& other) noexcept;
  Accumulator& operator=(Accumulator&& other) noexcept;
  ~Accumulator();

  /// Every batch needs the same task, models and columns. Its arrays may be reused after the call.
  void update(const Input& batch);
  /// Appends the rows of another accumulator, which must have the same options. If each numbers its
  /// clusters from 0, `cluster_offset` is added to the other's numbers to keep them apart. It is
  /// added to the groups too, unless the clusters have another name.
  void merge(const Accumulator& other, std::int64_t cluster_offset = 0);
  /// Evaluates all rows added so far. More batches may be added afterwards.
  Report result();
  /// Forgets all batches, and keeps the options.
  void reset();

  /// The number of rows added and not dropped, each taken `count` times.
  std::int64_t rows() const;
  /// The size of the accumulated state, in memory and on disk together.
  std::int64_t bytes();
  void set_progress(std::function<void(double)> progress);
  /// Frees the scratch memory. The accumulated state is kept.
  void release_memory();

  /// Serialises the options and the state with a format version, so later releases can load them.
  std::string save();
  static Accumulator load(std::string_view saved, const EngineOptions& engine = {});

 private:
  std::unique_ptr<host::Accumulation> state_;
};

}  // namespace bulkmetrics
