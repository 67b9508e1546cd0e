#include <bulkmetrics/bulkmetrics.hpp>
#include <fstream>
#include <iostream>
#include <vector>

namespace bm = bulkmetrics;

int main(int count, char** arguments) {
  const std::vector<int> labels = {0, 0, 1, 1};
  const std::vector<float> scores = {0.1F, 0.4F, 0.35F, 0.8F};
  try {
    bm::Engine engine;
    const bm::Report report =
        engine.evaluate(bm::Binary{.labels = labels, .models = {{"new", scores}}},
                        {.bootstrap = {.resamples = 2000, .seed = 7}});
    const bm::Result& auc = report.get("roc_auc");
    std::cout << "AUC " << auc.value << " [" << auc.low << ", " << auc.high << "] on "
              << report.backend << "\n";
    if (count > 1) std::ofstream(arguments[1]) << report.to_json();
  } catch (const bm::Error& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
