#include "kernels/cpu/control_groups.hpp"

#include <fstream>

#include "kernels/memory.hpp"

namespace bulkmetrics::kernels {

i64 number_in(const std::filesystem::path& file, const std::string& word) {
  std::ifstream text(file);
  for (std::string read; read != word && text >> read;) {
  }
  i64 number = 0;
  return text >> number ? number : -1;
}

ControlGroups::ControlGroups(const std::filesystem::path& root) {
  // Each line is "number:controllers:path". Version 2 has no controllers and one hierarchy.
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string number, controllers, path; std::getline(lines, number, ':') &&
                                              std::getline(lines, controllers, ':') &&
                                              std::getline(lines, path);) {
    if (!controllers.empty() && controllers != "memory" && !controllers.starts_with("cpu"))
      continue;
    // A container may see its own group at the top, under a path that names it from outside.
    folders_.push_back(root / "sys/fs/cgroup" / controllers);
    for (const auto& name : std::filesystem::path(path).relative_path())
      folders_.push_back(folders_.back() / name);
  }
}

double ControlGroups::processors() const {
  double least = kInfinity;
  const auto limit = [&](i64 quota, i64 period) {
    if (quota > 0 && period > 0)
      least = min(least, static_cast<double>(quota) / static_cast<double>(period));
  };
  for (const std::filesystem::path& folder : folders_) {
    const i64 quota = number_in(folder / "cpu.max");
    limit(quota, number_in(folder / "cpu.max", std::to_string(quota)));
    limit(number_in(folder / "cpu.cfs_quota_us"), number_in(folder / "cpu.cfs_period_us"));
  }
  return least;
}

i64 ControlGroups::free_bytes() const {
  constexpr i64 kUnlimited = i64{1} << 62;  // Version 1 writes a larger number for no limit.
  i64 least = kNoLimit;
  for (const std::filesystem::path& folder : folders_) {
    for (const auto& [file, used] :
         {std::pair("memory.max", "anon"), {"memory.limit_in_bytes", "total_rss"}}) {
      if (const i64 limit = number_in(folder / file); limit > 0 && limit < kUnlimited)
        least = min(least, limit - max<i64>(number_in(folder / "memory.stat", used), 0));
    }
  }
  return max<i64>(least, 0);
}

}  // namespace bulkmetrics::kernels
