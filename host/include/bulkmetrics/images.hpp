#pragma once

#include <memory>

#include "bulkmetrics/engine.hpp"

namespace bulkmetrics {

/// Turns images, sentences or queries of equal size into an input for an engine or an accumulator.
///
/// Each image is resampled whole: it is the cluster, or in a mean or ranking the group, unless the
/// input has one. If there is nothing but labels and one model's predicted classes, each image's
/// pairs of them are counted where they lie, and only those counts become rows.
class Images {
 public:
  /// `pixels` holds the pixels of `count` images, one image after another, and its data must
  /// outlive this object. Each column of its `rows` may instead have one value for each image, in
  /// host memory. Give each batch of an accumulator the number of images before it as `first`.
  Images(Engine& engine, const Input& pixels, std::int64_t count, std::int64_t first = 0);

  const Input& input() const { return input_; }

 private:
  Input input_;
  std::shared_ptr<void> storage_;
};

}  // namespace bulkmetrics
