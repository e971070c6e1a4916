#pragma once

#include <filesystem>
#include <optional>

namespace gridfold::runtime::cpu {

/// How many cores' worth of time a process's control groups allow it, rounded up, if they set a limit.
/// `membership` lists its groups as /proc/self/cgroup does, and `root` is where version 2 of them is mounted.
std::optional<int> quota_of_cores(const std::filesystem::path &membership, const std::filesystem::path &root);

} // namespace gridfold::runtime::cpu
