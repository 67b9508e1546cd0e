// The limits that Linux's control groups set, as in a container or a job of Slurm.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernels/common/portable.hpp"

namespace bulkmetrics::kernels {

/// The number that follows a word in a file, or with no word its first. It is -1 if there is none.
i64 number_in(const std::filesystem::path& file, const std::string& word = "");

/// The groups of this process and all that enclose them, in both versions of the interface.
class ControlGroups {
 public:
  explicit ControlGroups(const std::filesystem::path& root = "/");

  /// The processors' worth of time that the strictest quota allows, or infinity.
  double processors() const;
  /// The memory that is left under the strictest limit. Cached files do not count as used.
  i64 free_bytes() const;

 private:
  std::vector<std::filesystem::path> folders_;
};

}  // namespace bulkmetrics::kernels
