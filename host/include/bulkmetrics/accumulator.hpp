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
/// `Options::memory_limit` in a temporary file. It serves one thread at a time, and a call that
/// throws leaves it as it was.
class Accumulator {
 public:
  explicit Accumulator(const Options& options = {}, const EngineOptions& engine = {});
  Accumulator(Accumulator&& other) noexcept;
  Accumulator& operator=(Accumulator&& other) noexcept;
  ~Accumulator();

  /// Every batch has the same task, models and columns. They may be reused once this returns.
  void update(const Input& batch);
  /// Adds the rows of one with the same options, after its own.
  void merge(const Accumulator& other);
  /// More batches may follow.
  Report result();

  /// Those that count, each taken `count` times.
  std::int64_t rows() const;
  /// What it keeps, in memory and on disk.
  std::int64_t bytes();
  void set_progress(std::function<void(double)> progress);
  /// Gives the scratch memory back. What it keeps of the batches stays.
  void release_memory();

  /// The options and all that is kept, with a format version. Later releases load it too.
  std::string save();
  static Accumulator load(std::string_view saved, const EngineOptions& engine = {});

 private:
  std::unique_ptr<host::Accumulation> state_;
};

}  // namespace bulkmetrics
