// Declares each task's descriptor. Only the files in this folder include it.
#pragma once

#include "prepare/labels.hpp"

#pragma GCC diagnostic error "-Wmissing-field-initializers"

namespace bulkmetrics::host {

const TaskInfo& binary_task();
const TaskInfo& multiclass_task();
const TaskInfo& multilabel_task();
const TaskInfo& regression_task();
const TaskInfo& mean_task();
const TaskInfo& ranking_task();

}  // namespace bulkmetrics::host
