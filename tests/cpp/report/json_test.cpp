#include "support/backends.hpp"

namespace bulkmetrics::test {
namespace {

TEST(Json, HoldsTheSettingsAndIsAsciiForAnyText) {
  const std::vector<int> labels = {0, 0, 1, 1};
  const std::vector<float> scores = {0.1F, 0.4F, 0.35F, 0.8F};
  const Binary input{Column(labels).named("clicked"), {{"caf\xC3\xA9 \xFF\xE2", scores}}};
  const Report report =
      Engine().evaluate(input, {.metrics = {"auc"}, .bootstrap = {.seed = ~0ULL}, .min_rows = 3});
  EXPECT_EQ(report.get("AUROC").value, 0.75);
  const std::string json = report.to_json();
  for (const char* part : {R"({"schema": 1, )", R"("label": [["clicked"]])", R"("min_rows": 3)",
                           R"("seed": 18446744073709551615)", R"("name": "caf\u00e9 \ufffd\ufffd")",
                           R"("metric": "roc_auc")", R"("value": 0.75, "unweighted": null)"})
    EXPECT_NE(json.find(part), std::string::npos) << part << " is not in " << json;
  EXPECT_EQ(json.find("compare"), std::string::npos);
}

}  // namespace
}  // namespace bulkmetrics::test
