#include "prepare/sampling_design.hpp"

namespace bulkmetrics::host {

SamplingDesign::SamplingDesign(const PreparedData& data, const Slicing& slicing,
                               const Bootstrap& bootstrap, bool weighted, bool by_time)
    : data(data),
      slicing(slicing),
      bootstrap(bootstrap),
      clusters(by_time || !data.clusters ? data.periods : data.clusters),
      weighted_(weighted && data.weights),
      counts_are_weights_(clusters && data.has_counts && is_resampled()),
      scale_(weighted_ ? data.weights->scale : 1) {
  if (counts_are_weights_ || data.is_masked) return;
  class_weights_ = weighted_ ? data.weights->of_class : std::array{1.0, 1.0};
}

bool SamplingDesign::may_collapse() const {
  return bootstrap.scheme == Scheme::Poisson && !clusters && data.models.size() == 1 &&
         !data.has_training_runs() && !bootstrap.keep_resamples && !data.joint_resamples &&
         !is_joint;
}

void SamplingDesign::number_units() {
  if (numbers_) return;
  Backend& backend = data.backend();
  if (clusters) {
    // Schemes other than Poisson store a count for each cluster, so they need codes from 0.
    numbers_ = {bootstrap.scheme == Scheme::Poisson
                    ? backend.look_up(clusters->of_row, clusters->keys)
                    : backend.integers(view_of(clusters->of_row)),
                {0, clusters->size}};
  } else if (bootstrap.scheme == Scheme::Stratified) {
    numbers_ =
        backend.number_units(cells(data.stored_labels, std::ssize(data.classes)), data.count);
  } else if (bootstrap.scheme == Scheme::Multinomial) {
    numbers_ = backend.number_units(cells(), data.count);
  } else if (data.keys.data() != nullptr) {
    numbers_ = {backend.integers(view_of(data.keys)), {}};
  } else if (data.count != nullptr) {
    numbers_ = backend.number_units({.rows = data.rows}, data.count);
  } else {
    numbers_.emplace();  // Each row's index serves as its key.
  }
}

Units SamplingDesign::unweighted_units(Buckets buckets) {
  Units units{.size = counts_are_weights_ ? nullptr : data.count};
  if (!is_resampled()) return units;
  if (clusters && buckets.size > 0) {
    Array<kernels::u16>& of_row = buckets_of_rows_[buckets.size];
    if (of_row.data() == nullptr)
      of_row = data.backend().buckets_of(clusters->of_row, clusters->keys, buckets);
    units.bucket = of_row.data();
    return units;
  }
  number_units();
  units.key = numbers_->first.data();
  units.before = clusters ? 0 : data.rows_before;
  return units;
}

kernels::ScaledWeights SamplingDesign::weights() {
  if (counts_are_weights_) return {view_of(row_weights(), data.rows), 1, data.known};
  return {weighted_ ? data.weights->given : View{}, scale_, data.known};
}

const double* SamplingDesign::row_weights() {
  if ((weighted_ || counts_are_weights_) && weights_.data() == nullptr) {
    weights_ = data.backend().product(weighted_ ? data.weights->given : View{},
                                      counts_are_weights_ ? view_of(data.count, data.rows) : View{},
                                      scale_);
  }
  return weights_.data();
}

Units SamplingDesign::units(const Resampling& resampling) {
  Units units = resampling.kind == DrawKind::Observed
                    ? Units{.size = counts_are_weights_ ? nullptr : data.count}
                    : unweighted_units(resampling.buckets);
  units.weight = row_weights();
  return units;
}

Cells SamplingDesign::cells(const CodeView& codes, i64 size) const {
  return {.rows = data.rows,
          .slice = slicing.of_row.data(),
          .slices = slicing.size,
          .outer = codes,
          .outer_cells = size};
}

Array<double> SamplingDesign::weigh(const Cells& cells) {
  Backend& backend = data.backend();
  if (!weighted_) return backend.product(view_of(backend.count(cells, data.count)), {}, 1);
  const Array<Sums> sums = backend.sum(backend.group(cells), {0, cells.size()}, {}, units({}), {});
  const View terms = dense(sums.data(), DataType::Float64, sums.size(), kernels::kTerms);
  return backend.product(column_of(terms, 0), {}, 1);
}

const Grouping& SamplingDesign::by_slice() {
  if (!by_slice_) by_slice_ = data.backend().group(cells());
  return *by_slice_;
}

const Grouping& SamplingDesign::by_slice_and_label() {
  if (!by_slice_and_label_) {
    by_slice_and_label_ = data.backend().group(cells(data.stored_labels, std::ssize(data.classes)));
  }
  return *by_slice_and_label_;
}

Resampling SamplingDesign::resampling(Range slices) {
  Resampling resampling{DrawKind::Poisson, bootstrap.resamples, bootstrap.seed, {}};
  if (bootstrap.scheme == Scheme::Poisson) return resampling;
  resampling.kind = DrawKind::Stored;
  number_units();
  const std::vector<i64>& offsets = numbers_->offsets;
  const Range strata =
      clusters ? Range{0, 1} : slices.times((std::ssize(offsets) - 1) / slicing.size);
  resampling.strata.assign(offsets.begin() + strata.begin, offsets.begin() + strata.end + 1);
  return resampling;
}

Resampling SamplingDesign::jackknife() const {
  return {DrawKind::Jackknife, kernels::kJackknifeGroups, bootstrap.seed, {}};
}

}  // namespace bulkmetrics::host
