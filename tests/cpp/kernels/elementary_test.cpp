#include "kernels/common/elementary.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

namespace bulkmetrics::kernels {
namespace {

double last_places_apart(double found, long double exact) {
  const double nearest = std::abs(static_cast<double>(exact));
  return static_cast<double>(std::abs(found - exact)) /
         (std::nextafter(nearest, kInfinity) - nearest);
}

TEST(Elementary, IsWithinThreeUnitsInTheLastPlace) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> uniform;
  for (int trial = 0; trial < 200'000; ++trial) {
    const double share = std::ldexp(1 - uniform(random), -static_cast<int>(random() % 60));
    for (const double number : {share, 1 - share / 2, std::ldexp(share, trial % 1800 - 900)})
      ASSERT_LE(last_places_apart(log_of_normal(number), std::log(1.0L * number)), 3) << number;
    ASSERT_LE(last_places_apart(log_of_one_plus(share), std::log1p(1.0L * share)), 3) << share;
    const double power = -700 * share;
    ASSERT_LE(last_places_apart(exp_of_negative(power), std::exp(1.0L * power)), 3) << power;
  }
}

TEST(Elementary, IsExactAtTheEnds) {
  EXPECT_EQ(log_of_normal(1), 0);
  EXPECT_EQ(log_of_one_plus(0), 0);
  EXPECT_EQ(exp_of_negative(0), 1);
  EXPECT_EQ(exp_of_negative(-kInfinity), 0);
}

}  // namespace
}  // namespace bulkmetrics::kernels
