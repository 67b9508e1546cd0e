// The other names that metrics go by, in the field and in scikit-learn.
#include <map>

#include "core/text.hpp"
#include "metrics/metric.hpp"

namespace bulkmetrics::host {

const std::map<std::string, std::string>& metric_aliases() {
  static const std::map<std::string, std::string> kAliases = {
      {"auc", "roc_auc"},
      {"auroc", "roc_auc"},
      {"auc_roc", "roc_auc"},
      {"roc_auc_ovr", "roc_auc"},
      {"roc_auc_score", "roc_auc"},
      {"ap", "average_precision"},
      {"auprc", "average_precision"},
      {"aupr", "average_precision"},
      {"aucpr", "average_precision"},
      {"auc_pr", "average_precision"},
      {"pr_auc", "average_precision"},
      {"average_precision_score", "average_precision"},
      {"gauc", "group_auc"},
      {"top_k_accuracy_score", "top_k_accuracy"},
      {"acc", "accuracy"},
      {"accuracy_score", "accuracy"},
      {"balanced_accuracy_score", "balanced_accuracy"},
      {"ppv", "precision"},
      {"positive_predictive_value", "precision"},
      {"precision_score", "precision"},
      {"sensitivity", "recall"},
      {"tpr", "recall"},
      {"true_positive_rate", "recall"},
      {"recall_score", "recall"},
      {"tnr", "specificity"},
      {"true_negative_rate", "specificity"},
      {"negative_predictive_value", "npv"},
      {"false_positive_rate", "fpr"},
      {"false_negative_rate", "fnr"},
      {"f1_score", "f1"},
      {"dice", "f1"},
      {"matthews_corrcoef", "mcc"},
      {"kappa", "cohen_kappa"},
      {"cohen_kappa_score", "cohen_kappa"},
      {"logloss", "log_loss"},
      {"cross_entropy", "log_loss"},
      {"brier_score", "brier"},
      {"brier_score_loss", "brier"},
      {"expected_calibration_error", "ece"},
      {"mean_absolute_error", "mae"},
      {"mean_squared_error", "mse"},
      {"root_mean_squared_error", "rmse"},
      {"r2_score", "r2"},
      {"r_squared", "r2"},
      {"mean_absolute_percentage_error", "mape"},
      {"wmape", "wape"},
      {"jaccard", "iou"},
      {"jaccard_score", "iou"},
      {"equal_error_rate", "eer"},
      {"mean_pinball_loss", "pinball"},
      {"explained_variance_score", "explained_variance"},
      {"root_mean_squared_log_error", "rmsle"},
      {"mean_poisson_deviance", "poisson_deviance"},
      {"mean_gamma_deviance", "gamma_deviance"},
      {"ndcg_score", "ndcg"},
      {"dcg_score", "dcg"},
      {"recip_rank", "mrr"},
      {"rr", "mrr"},
      {"success", "hit_rate"},
  };
  return kAliases;
}

std::string main_name(const std::string& name) {
  // Metrics with a cutoff, as trec_eval and ir_measures spell them: ndcg_cut_10, P.5 or R@100.
  static const std::map<std::string, std::string> kWithCutoff = {
      {"p", "precision"},   {"r", "recall"},    {"recall", "recall"},    {"ap", "map"},
      {"ndcg_cut", "ndcg"}, {"map_cut", "map"}, {"success", "hit_rate"},
  };
  if (spells_formula(name)) return name;
  const std::string lower = lowercase(name);
  const std::size_t mark = lower.find_last_not_of("0123456789");
  if (mark != std::string::npos && mark + 1 < lower.size() &&
      std::string_view("_.@").find(lower[mark]) != std::string_view::npos) {
    if (const auto found = kWithCutoff.find(lower.substr(0, mark)); found != kWithCutoff.end())
      return cat(found->second, "@", lower.substr(mark + 1));
  }
  const std::string stem = lower.substr(0, lower.find('@'));
  const auto alias = metric_aliases().find(stem);
  return alias == metric_aliases().end() ? lower : alias->second + lower.substr(stem.size());
}

}  // namespace bulkmetrics::host
