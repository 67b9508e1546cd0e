// A test that derives from `OnBackend` runs on the CPU and on CUDA. The CUDA run is always listed,
// and skipped without a GPU unless BULKMETRICS_REQUIRE_GPU is set.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "bulkmetrics/bulkmetrics.hpp"
#include "kernels/backend.hpp"
#include "kernels/cpu/workers.hpp"

namespace bulkmetrics::test {

class OnBackend : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    if (GetParam() == Device::Cuda && gpu_count() == 0) {
      ASSERT_EQ(std::getenv("BULKMETRICS_REQUIRE_GPU"), nullptr) << "no GPU, but one is required";
      GTEST_SKIP() << "no GPU";
    }
    engine = Engine({.device = GetParam()});
  }

  /// The same back end, for tests of single stages.
  std::unique_ptr<kernels::Backend> make_backend() {
    return GetParam() == Device::Cuda ? kernels::make_cuda_backend(0, {}, workers_)
                                      : kernels::make_cpu_backend(workers_);
  }

  Engine engine;

 private:
  kernels::Workers workers_{0};
};

inline std::string backend_name(const testing::TestParamInfo<Device>& info) {
  return info.param == Device::Cuda ? "Cuda" : "Cpu";
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define BM_ON_BOTH_BACKENDS(suite) \
  using suite = OnBackend;         \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(Device::Cpu, Device::Cuda), backend_name)
// NOLINTEND(bugprone-macro-parentheses)

/// The values alone.
inline Options values_of(std::vector<std::string> metrics) {
  return {.metrics = std::move(metrics), .bootstrap = {.resamples = 0}};
}

inline bool warns(const Report& report, std::string_view code) {
  return std::any_of(report.warnings.begin(), report.warnings.end(),
                     [&](const Warning& warning) { return warning.code == code; });
}

/// Whether both are undefined, or they differ by at most `tolerance` (relative, above 1).
inline testing::AssertionResult same(double actual, double expected, double tolerance = 1e-12) {
  const bool agree = std::isnan(expected) ? std::isnan(actual)
                                          : std::abs(actual - expected) <=
                                                tolerance * std::max(1.0, std::abs(expected));
  if (agree) return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual << " is not " << expected;
}

/// Whether `call` throws an `InputError` whose message holds all the parts.
template <class Call>
testing::AssertionResult refuses(const Call& call, std::initializer_list<std::string_view> parts) {
  try {
    call();
  } catch (const InputError& error) {
    for (const std::string_view part : parts) {
      if (std::string_view(error.what()).find(part) != std::string_view::npos) continue;
      return testing::AssertionFailure() << "no \"" << part << "\" in: " << error.what();
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace bulkmetrics::test
