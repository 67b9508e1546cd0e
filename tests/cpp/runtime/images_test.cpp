#include <random>

#include "support/backends.hpp"
#include "support/same_report.hpp"

namespace bulkmetrics::test {
namespace {

BM_ON_BOTH_BACKENDS(Grids);

struct Masks {
  static constexpr std::int64_t kImages = 12;
  static constexpr std::int64_t kPixels = 50;
  std::vector<std::uint8_t> labels;
  std::vector<std::uint8_t> predicted;
  std::vector<float> scores;
  std::vector<int> image;
  std::vector<int> camera;
  std::vector<int> camera_of_image = {0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1};

  Masks() {
    std::mt19937 random(1);
    for (int pixel = 0; pixel < kImages * kPixels; ++pixel) {
      labels.push_back(random() % 3);
      predicted.push_back(random() % 4 == 0 ? 0 : labels.back());
      scores.push_back(std::generate_canonical<float, 24>(random));
      image.push_back(static_cast<int>(pixel / kPixels));
      camera.push_back(image.back() % 2);
    }
  }
};

TEST_P(Grids, CountedPixelsGiveTheReportOfTheirRows) {
  const Masks masks;
  const Options options{.metrics = {"iou"}, .bootstrap = {.resamples = 32}};
  Multiclass input{.labels = masks.labels, .models = {{.predictions = masks.predicted}}};
  input.rows.slices = {Column(masks.camera_of_image).named("camera")};
  const Images images(engine, input, Masks::kImages);
  EXPECT_LE(std::get<Multiclass>(images.input()).labels.size, Masks::kImages * 9);
  input.rows = {.cluster = Column(masks.image), .slices = {Column(masks.camera).named("camera")}};
  expect_same(engine.evaluate(images.input(), options), engine.evaluate(input, options));
}

TEST_P(Grids, QueriesAreNumberedOnFromBatchToBatch) {
  const Masks masks;
  const Retrieval input{.grades = masks.labels, .models = {{.scores = masks.scores}}};
  Accumulator accumulator(values_of({"ndcg@10"}), {.device = GetParam()});
  accumulator.update(Images(engine, input, Masks::kImages).input());
  accumulator.update(Images(engine, input, Masks::kImages, Masks::kImages).input());
  const Report twice = accumulator.result();
  const Report once =
      engine.evaluate(Retrieval{input.grades, input.models, masks.image}, values_of({"ndcg@10"}));
  EXPECT_EQ(twice.slices[0].rows, 2 * Masks::kImages);
  EXPECT_TRUE(same(twice.get("ndcg_cut_10").value, once.get("ndcg@10").value));
  EXPECT_TRUE(refuses([&] { Images(engine, input, 7).input(); }, {"600 rows are not 7 images"}));
}

}  // namespace
}  // namespace bulkmetrics::test
