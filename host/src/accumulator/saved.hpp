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
struct Retention {
  bool sums = false;         // Only running sums.
  bool predictions = false;  // In place of scores.
  bool counts = false;       // Of the distinct rows, of which there are few.
};

/// All but the rows themselves.
struct Metadata {
  std::optional<Batch> shape;  // Of the first batch.
  Retention retention;
  InputSummary input_summary;
  ReportHeader header;

  BM_FIELDS(shape, retention, input_summary, header)
};

struct Saved {
  Options options;
  std::optional<i64> memory_limit;
  Metadata metadata;
  RunningSums sums;
  std::vector<Bytes> batches;

  BM_FIELDS(options, memory_limit, metadata, sums, batches)
};

std::string write_saved(const Saved& saved);
/// Throws `InputError` for anything but what `write_saved` gave in this or an earlier release.
Saved read_saved(std::string_view text);

}  // namespace bulkmetrics::host
