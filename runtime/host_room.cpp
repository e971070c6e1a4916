#include "runtime/host_room.h"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>

namespace gridfold::runtime {
namespace {

/// What follows `key` on the first line that starts with it.
std::optional<std::string> entry_in(const std::filesystem::path &file, std::string_view key) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with(key))
      return line.substr(key.size());
  return std::nullopt;
}

/// Empty for "max" too.
std::optional<std::size_t> number_in(const std::filesystem::path &file, std::string_view key = "") {
  const std::string text = entry_in(file, key).value_or("");
  char *end = nullptr;
  const std::size_t number = std::strtoull(text.c_str(), &end, 10);
  return end == text.c_str() ? std::nullopt : std::optional(text.ends_with("kB") ? number << 10 : number);
}

} // namespace

std::size_t free_host_bytes() {
  std::size_t room = number_in("/proc/meminfo", "MemAvailable:").value_or(SIZE_MAX);
  const auto keep_under = [&](std::optional<std::size_t> limit, std::optional<std::size_t> used) {
    if (limit)
      room = std::min(room, *limit - std::min(*limit, used.value_or(0)));
  };
  for (const auto &[resource, key] : {std::pair{RLIMIT_DATA, "VmData:"}, {RLIMIT_AS, "VmSize:"}})
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
      keep_under(limit.rlim_cur, number_in("/proc/self/status", key));
  for (std::filesystem::path group = entry_in("/proc/self/cgroup", "0::/").value_or("");;
       group = group.parent_path()) {
    const std::filesystem::path folder = "/sys/fs/cgroup" / group;
    keep_under(number_in(folder / "memory.max"), number_in(folder / "memory.stat", "anon "));
    if (!group.has_relative_path())
      return room;
  }
}

} // namespace gridfold::runtime
