#include "prepare/sample_sizes.hpp"

#include <algorithm>

namespace bulkmetrics::host {
namespace {

SampleSize alike(double rows, double weight) {
  return {rows, rows * weight, rows * weight * weight};
}

/// A cell is a slice or, if each row has one class, a class of a slice.
Cells cells_of(const SamplingDesign& design) {
  const PreparedData& data = design.data;
  const bool by_class = has_one_class_per_row(data.task);
  return by_class ? design.cells(data.stored_labels, std::ssize(data.classes)) : design.cells();
}

Cells pairs_of_cell_and_cluster(const SamplingDesign& design, Cells cells) {
  cells.inner = view_of(design.clusters->of_row);
  cells.inner_cells = design.clusters->size;
  return cells;
}

bool are_few_clusters(const SampleSize& size) {
  return size.weight > 0 && is_below(size.effective(), kFewEffectiveClusters);
}

/// Computes `clusters_by_cell` on the back end, for rows that are all in memory. `sizes` are those
/// of the cells. Weights are on a scale of each cell's own.
std::vector<SampleSize> sum_clusters(SamplingDesign& design, const Cells& of_rows,
                                     const std::vector<SampleSize>& sizes) {
  Backend& backend = design.data.backend();
  const i64 cells = std::ssize(sizes);
  Array<i64> shares;
  if (design.is_weighted()) {
    std::vector<double> totals(cells);
    std::ranges::transform(sizes, totals.begin(), &SampleSize::weight);
    shares = backend.weight_shares(of_rows, design.weights(), totals);
  }
  const i64* amounts = design.is_weighted() ? shares.data() : design.data.count;

  std::vector<SampleSize> of_cell;
  for (const Sums& sums :
       backend.cluster_sizes(pairs_of_cell_and_cluster(design, of_rows), amounts).to_host())
    of_cell.push_back({.rows = sums.of[2], .weight = sums.of[0], .squares = sums.of[1]});
  return of_cell;
}

/// For each cell of the grouping and column of `flags`, sums the weights and their squares among
/// the rows without the flag, and then among those with it.
std::vector<Sums> weight_moments(SamplingDesign& design, const Grouping& grouping, Terms flags) {
  const PreparedData& data = design.data;
  flags.kind = TermKind::Moments;
  flags.a = data.weights->given;
  flags.a.column_stride = 0;  // Every class of a multilabel row has the row's weight.
  flags.scale = data.weights->scale;
  return data.backend()
      .sum(grouping, grouping.offsets.all(), flags, {.size = data.count}, {})
      .to_host();
}

struct Flagged {
  SampleSize without;
  SampleSize with;
};

/// Measures each slice's rows without and with each column's flag.
std::vector<Flagged> measure_flags(SamplingDesign& design, const Terms& flags) {
  const PreparedData& data = design.data;
  const Grouping& slices = design.by_slice();
  const std::vector<Sums> counts =
      data.backend().sum(slices, slices.offsets.all(), flags, {.size = data.count}, {}).to_host();
  const std::vector<Sums> moments =
      data.weights ? weight_moments(design, slices, flags) : std::vector<Sums>();
  std::vector<Flagged> sizes(counts.size());
  for (std::size_t cell = 0; cell < sizes.size(); ++cell) {
    const double with = counts[cell].of[3];
    const double without = counts[cell].of[0] - with;
    const auto& weights =
        data.weights ? moments[cell].of : std::array{without, without, with, with};
    sizes[cell] = {{without, weights[0], weights[1]}, {with, weights[2], weights[3]}};
  }
  return sizes;
}

}  // namespace

SampleSizes::SampleSizes(SamplingDesign& design)
    : multilabel_(has_flag_per_class(design.data.task)),
      width_(std::max<i64>(std::ssize(design.data.classes), 1)),
      totals_(design.slicing.size),
      classes_(design.slicing.size * width_) {
  const PreparedData& data = design.data;
  if (multilabel_) {
    const std::vector<Flagged> all = measure_flags(design, {});
    std::ranges::transform(all, totals_.begin(), &Flagged::without);
    const std::vector<Flagged> cells =
        measure_flags(design, {.label = data.positive(), .columns = width_, .known = data.known});
    others_.resize(cells.size());
    std::ranges::transform(cells, classes_.begin(), &Flagged::with);
    std::ranges::transform(cells, others_.begin(), &Flagged::without);
  } else {
    const std::vector<i64> rows = data.backend().count(cells_of(design), data.count).to_host();
    const bool by_class = data.weights && data.weights->of_class;
    for (std::size_t cell = 0; cell < rows.size(); ++cell) {
      classes_[cell] = alike(static_cast<double>(rows[cell]),
                             by_class ? (*data.weights->of_class)[cell % 2] : 1);
    }
    if (data.weights && !by_class) weigh(design);
    for (std::size_t cell = 0; cell < classes_.size(); ++cell)
      totals_[cell / width_] = totals_[cell / width_] + classes_[cell];
  }
  find_smallest_classes();
  if (!design.clusters || !design.is_resampled()) return;
  std::vector<SampleSize> sizes =
      sum_clusters(design, cells_of(design), multilabel_ ? totals_ : classes_);
  if (std::ranges::any_of(sizes, are_few_clusters)) {
    const std::vector<SampleSize> of_slice =
        sizes.size() == totals_.size() ? sizes : sum_clusters(design, design.cells(), totals_);
    sizes.insert(sizes.end(), of_slice.begin(), of_slice.end());
  }
  set_clusters(sizes);
}

void SampleSizes::add(const SampleSizes& other) {
  if (totals_.empty()) {
    *this = other;
  } else {
    add_each(other.totals_, totals_);
    add_each(other.classes_, classes_);
    add_each(other.others_, others_);
  }
  find_smallest_classes();
}

void SampleSizes::shift_weights(int shift) {
  for (std::vector<SampleSize>* sizes : {&totals_, &classes_, &others_}) {
    for (SampleSize& size : *sizes) size.shift_weights(shift);
  }
}

void SampleSizes::weigh(SamplingDesign& design) {
  const PreparedData& data = design.data;
  const Grouping& grouping =
      has_class_numbers(data.task) ? design.by_slice_and_label() : design.by_slice();
  const std::vector<Sums> sums = weight_moments(design, grouping, {.label = data.positive()});
  const auto set = [](SampleSize& size, double weight, double squares) {
    size = {size.rows, weight, squares};
  };
  for (std::size_t cell = 0; cell < sums.size(); ++cell) {
    const auto [negatives, negative_squares, positives, positive_squares] = sums[cell].of;
    if (has_positive_class(data.task)) {
      set(classes_[2 * cell], negatives, negative_squares);
      set(classes_[2 * cell + 1], positives, positive_squares);
    } else {
      set(classes_[cell], negatives, negative_squares);
    }
  }
}

std::vector<ClusterShare> cluster_shares(SamplingDesign& design) {
  const Pairs pairs =
      design.data.backend().occupied(pairs_of_cell_and_cluster(design, cells_of(design)));
  const std::vector<i32> cells = pairs.first.to_host();
  const std::vector<i64> keys =
      look_up(design.data.backend(), pairs.second, design.clusters->keys).to_host();
  const std::vector<double> weights =
      design.weigh({.rows = design.data.rows, .slice = pairs.of_row.data(), .slices = pairs.size()})
          .to_host();
  std::vector<ClusterShare> shares(weights.size());
  for (std::size_t pair = 0; pair < shares.size(); ++pair)
    shares[pair] = {cells[pair], keys[pair], weights[pair]};
  return shares;
}

std::vector<SampleSize> clusters_by_cell(std::vector<ClusterShare> shares, i64 cells, i64 width) {
  std::ranges::stable_sort(
      shares, {}, [](const ClusterShare& each) { return std::pair(each.cluster, each.cell); });
  std::vector<SampleSize> sizes(cells + cells / width);
  const auto add_up = [&](i64 first, i64 joined) {
    for (auto share = shares.begin(); share != shares.end();) {
      const i64 cluster = share->cluster;
      const i64 place = share->cell / joined;
      double weight = 0;
      for (; share != shares.end() && share->cluster == cluster && share->cell / joined == place;
           ++share)
        weight += share->weight;
      sizes[first + place] = sizes[first + place] + alike(weight > 0 ? 1 : 0, weight);
    }
  };
  add_up(0, 1);
  add_up(cells, width);
  return sizes;
}

void SampleSizes::set_clusters(const std::vector<SampleSize>& sizes) {
  const i64 slices = std::ssize(totals_);
  clusters_.assign(slices, kInfinity);
  evenness_.assign(slices, 1);
  all_clusters_.assign(slices, 0);
  cell_clusters_.resize(cluster_cells());
  for (i64 cell = 0; cell < cluster_cells(); ++cell) {
    const i64 slice = cell / (cluster_cells() / slices);
    const double effective = cell_clusters_[cell] = sizes[cell].effective();
    all_clusters_[slice] = std::max(all_clusters_[slice], effective);
    if (!(sizes[cell].weight > 0 && is_below(effective, clusters_[slice]))) continue;
    clusters_[slice] = effective;
    if (are_few_clusters(sizes[cell])) evenness_[slice] = effective / sizes[cell].rows;
  }
  for (i64 slice = 0; slice < slices; ++slice) {
    if (is_below(clusters_[slice], kFewEffectiveClusters))
      all_clusters_[slice] = sizes[cluster_cells() + slice].effective();
  }
}

double SampleSizes::minority_rows(i64 slice, i64 label) const {
  const SampleSize& own = of_class(slice, label);
  if (!multilabel_) return own.effective();
  const SampleSize& others = others_[slice * width_ + label];
  return others.rows > 0 && others.effective() > 0 ? std::min(own.effective(), others.effective())
                                                   : own.effective();
}

double SampleSizes::masked_labels(i64 slice) const {
  double masked = 0;
  for (i64 label = 0; multilabel_ && label < width_; ++label)
    masked +=
        total(slice).rows - of_class(slice, label).rows - others_[slice * width_ + label].rows;
  return masked;
}

void SampleSizes::find_smallest_classes() {
  smallest_.clear();
  for (i64 slice = 0; slice < std::ssize(totals_); ++slice) {
    double& smallest = smallest_.emplace_back(total(slice).effective());
    for (i64 label = 0; label < width_; ++label) {
      const double rows = minority_rows(slice, label);
      if (rows > 0) smallest = std::min(smallest, rows);
    }
  }
}

double SampleSizes::limiting_size(i64 slice) const {
  return std::min(smallest_class(slice), clusters(slice));
}

}  // namespace bulkmetrics::host
