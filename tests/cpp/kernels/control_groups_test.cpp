#include "kernels/cpu/control_groups.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <map>

#include "kernels/memory.hpp"

namespace bulkmetrics::kernels {
namespace {

/// Gives the limits of a machine that has these files below /sys/fs/cgroup.
std::pair<double, i64> limits_with(const std::string& groups,
                                   std::map<std::string, std::string> files) {
  const std::filesystem::path root = std::filesystem::path(testing::TempDir()) /
                                     testing::UnitTest::GetInstance()->current_test_info()->name();
  files["../../../proc/self/cgroup"] = groups;
  for (const auto& [name, text] : files) {
    const std::filesystem::path file = (root / "sys/fs/cgroup" / name).lexically_normal();
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file) << text << "\n";
  }
  const ControlGroups found(root);
  const std::pair limits(found.processors(), found.free_bytes());
  std::filesystem::remove_all(root);
  return limits;
}

TEST(ControlGroups, TheStrictestEnclosingGroupDecides) {
  EXPECT_EQ(
      limits_with("0::/slurm/job_7/step_0", {{"slurm/cpu.max", "800000 100000"},
                                             {"slurm/job_7/cpu.max", "100000 100000"},
                                             {"slurm/job_7/step_0/cpu.max", "max 100000"},
                                             {"slurm/job_7/memory.max", "9000"},
                                             {"slurm/job_7/memory.stat", "anon 2000\nfile 6000"},
                                             {"slurm/job_7/step_0/memory.max", "max"},
                                             {"slurm/job_8/memory.max", "10"}}),
      std::pair(1.0, i64{7000}));
}

TEST(ControlGroups, AContainerOfVersionOneSeesItsGroupAtTheTop) {
  EXPECT_EQ(limits_with("5:pids:/docker/a\n4:memory:/docker/a\n2:cpu,cpuacct:/docker/a",
                        {{"cpu,cpuacct/cpu.cfs_quota_us", "250000"},
                         {"cpu,cpuacct/cpu.cfs_period_us", "100000"},
                         {"memory/memory.limit_in_bytes", "5000"},
                         {"memory/memory.stat", "rss 1\ntotal_rss 500"}}),
            std::pair(2.5, i64{4500}));
}

TEST(ControlGroups, MayHaveNoLimits) {
  EXPECT_EQ(
      limits_with("1:cpu:/\n4:memory:/", {{"cpu/cpu.cfs_quota_us", "-1"},
                                          {"cpu/cpu.cfs_period_us", "100000"},
                                          {"memory/memory.limit_in_bytes", "9223372036854771712"}}),
      std::pair(kInfinity, kNoLimit));
}

}  // namespace
}  // namespace bulkmetrics::kernels
