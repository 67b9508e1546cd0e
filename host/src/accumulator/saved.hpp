// An accumulator's contents, and their stored form. Every struct that `Saved` holds is part of that
// format: a change to one needs a new format number, and a reader for the old one.
#pragma once

#include <string>
#include <string_view>

#include "accumulator/bucket_sums.hpp"
#include "accumulator/retention.hpp"
#include "accumulator/running_sums.hpp"
#include "prepare/prepare.hpp"
#include "storage/batch.hpp"

namespace bulkmetrics::host {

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
  BucketSums buckets;
  std::vector<Bytes> batches{};

  BM_FIELDS(options, metadata, sums, batches, AddedIn{4, buckets})
};

std::string write_saved(const Saved& saved);
/// Throws `InputError` unless `write_saved` produced the text, in this or an earlier release.
Saved read_saved(std::string_view text);

}  // namespace bulkmetrics::host
