#include "out_of_core/job.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "prepare/slicing.hpp"

namespace bulkmetrics::host {
namespace {

/// A step's fixed costs, which are some kilobytes, outweigh fewer rows or items than this.
constexpr double kFewestInStep = 16;
/// More gain nothing, and would make steps slow to cancel.
constexpr double kMostInStep = 0x1p26;
/// Blocks x parts. Each piece takes about 200 bytes to keep track of.
constexpr i64 kMostPieces = 4'000'000;

i64 shares_of(i64 size, double bytes_each, i64 bytes) {
  const double each =
      std::clamp(static_cast<double>(bytes) / bytes_each, kFewestInStep, kMostInStep);
  return static_cast<i64>(std::ceil(static_cast<double>(size) / each));
}

void check_pieces(i64 blocks, i64 parts) {
  if (blocks <= kMostPieces / parts) return;
  throw InputError(cat("with so little memory the rows fall into ", blocks, " blocks x ", parts,
                       " parts, and the limit is ", kMostPieces),
                   "raise `memory_limit`");
}

}  // namespace

Job::Job(Site& site, const Capacity& capacity, const Footprint& footprint,
         const std::vector<StoredBatch>& batches)
    : site_(site), capacity_(capacity), footprint_(footprint) {
  i64 first_row = 0;
  for (const auto& [handle, rows] : batches) {
    const i64 blocks = shares_of(rows, footprint.block_row, capacity.step_bytes);
    check_pieces(this->blocks() + blocks, 16);
    const i64 size = blocks == 0 ? 0 : kernels::divide_up(rows, blocks);
    for (i64 begin = 0; begin < rows; begin += size)
      blocks_.emplace_back(Block{{begin, std::min(begin + size, rows)}, first_row + begin}, handle);
    first_row += rows;
  }
}

void Job::survey() {
  Outline whole;
  std::vector<std::set<SliceKey>> found;
  std::vector<std::pair<Block, Handle>> filled;
  run_on_blocks(Surveying{setting}, blocks(),
                [&](i64 index, Surveying::Reply reply, const auto& /*outputs*/) {
                  if (reply.outline.rows > 0)
                    filled.emplace_back(blocks_[index]).first.rows_before = whole.total_rows;
                  whole.add(reply.outline);
                  found.resize(std::max(found.size(), reply.keys.size()));
                  for (std::size_t number = 0; number < reply.keys.size(); ++number) {
                    for (SliceKey& key : reply.keys[number]) found[number].insert(std::move(key));
                    check_slice_count(found[number].size(), *found[number].begin());
                  }
                });
  check_any_left(
      whole.rows, whole.dropped_rows,
      blocks_.empty() ? 0 : blocks_.back().first.first_row + blocks_.back().first.rows.size());
  blocks_ = std::move(filled);
  setting.whole = std::move(whole);
  for (const std::set<SliceKey>& of_slicing : found) {
    keys.emplace_back(of_slicing.begin(), of_slicing.end());
    std::sort(keys.back().begin(), keys.back().end(), KeyOrder{});
  }
}

Setting Job::setting_of(const Design& design, i32 model) const {
  Setting own = setting;
  own.slicing = design.slicing.number;
  own.keys = keys[own.slicing];
  own.bootstrap = design.bootstrap;
  own.weighted = design.is_weighted();
  own.model = model;
  return own;
}

i64 Job::parts_for(i64 items, double bytes_each) const {
  const i64 parts =
      std::max(shares_of(items, bytes_each, capacity_.step_bytes), capacity_.least_calls);
  check_pieces(blocks(), parts);
  return parts;
}

}  // namespace bulkmetrics::host
