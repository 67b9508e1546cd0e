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
  bool sums = false;         // Running sums are kept in place of the rows.
  bool predictions = false;  // Predictions are kept in place of the scores.
  bool counts = false;       // Few rows are distinct, so equal rows are merged and counted.
};

/// Describes the rows that an accumulator has seen, without holding any of them.
struct Metadata {
  std::optional<Batch> shape;  // This is taken from the first batch.
  Retention retention;
  InputSummary input_summary;
  ReportHeader header;

  BM_FIELDS(shape, retention, input_summary, header)
};

struct Saved {
  Options options;
  Metadata metadata;
  RunningSums sums;
  std::vector<Bytes> batches;

  BM_FIELDS(options, metadata, sums, batches)
};

std::string write_saved(const Saved& saved);
/// Throws `InputError` unless `write_saved` produced the text, in this or an earlier release.
Saved read_saved(std::string_view text);

}  // namespace bulkmetrics::host
