// The whole public API. It includes no CUDA header.
#pragma once

#include "bulkmetrics/accumulator.hpp"
#include "bulkmetrics/analyses.hpp"
#include "bulkmetrics/column.hpp"
#include "bulkmetrics/engine.hpp"
#include "bulkmetrics/errors.hpp"
#include "bulkmetrics/images.hpp"
#include "bulkmetrics/inputs.hpp"
#include "bulkmetrics/options.hpp"
#include "bulkmetrics/report.hpp"
