#include "tasks/tasks.hpp"

namespace bulkmetrics::host {

const TaskInfo& info_of(Task task) {
  switch (task) {
    case Task::Binary:
      return binary_task();
    case Task::Multiclass:
      return multiclass_task();
    case Task::Multilabel:
      return multilabel_task();
    case Task::Regression:
      return regression_task();
    case Task::Mean:
      return mean_task();
    case Task::Ranking:
      return ranking_task();
  }
  throw InputError("there is no such task");
}

}  // namespace bulkmetrics::host
