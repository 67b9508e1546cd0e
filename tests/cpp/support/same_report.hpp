// Comparing two reports, number by number.
#pragma once

#include "bulkmetrics/bulkmetrics.hpp"

namespace bulkmetrics::test {

/// Fails the test at the first difference. Without `intervals`, only values are compared.
void expect_same(const Report& actual, const Report& expected, bool intervals = true);

}  // namespace bulkmetrics::test
