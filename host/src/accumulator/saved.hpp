// An accumulator's contents, and their stored form. Every struct that `Saved` holds is part of that
// format: a change to one needs a new format number, and a reader for the old one.
#pragma once

#include <string>
#include <string_view>

#include "accumulator/running_sums.hpp"
#include "prepare/prepare.hpp"
#include "storage/batch.hpp"

namespace bulkmetrics::host {

/// What an accumulator keeps of its rows.
struct Keeping {
  bool sums = false;         // Only running sums.
  bool predictions = false;  // In place of scores.
  bool counts = false;       // Of the distinct rows, of which there are few.
};

/// All but the rows themselves.
struct Summary {
  std::optional<Batch> shape;  // Of the first batch.
  Keeping keeping;
  Outline outline;
  Description description;

  BM_FIELDS(shape, keeping, outline, description)
};

struct Saved {
  Options options;
  std::optional<i64> memory_limit;
  Summary summary;
  RunningSums sums;
  std::vector<Bytes> batches;

  BM_FIELDS(options, memory_limit, summary, sums, batches)
};

std::string write_saved(const Saved& saved);
/// Throws `InputError` for anything but what `write_saved` gave in this or an earlier release.
Saved read_saved(std::string_view text);

}  // namespace bulkmetrics::host
