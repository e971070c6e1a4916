#include "runtime/cpu/quota.h"

#include <algorithm>
#include <fstream>
#include <limits>

namespace gridfold::runtime::cpu {

std::optional<int> quota_of_cores(const std::filesystem::path &membership,
                                  const std::filesystem::path &root) {
  constexpr std::string_view unified = "0::/";
  std::filesystem::path group;
  std::ifstream groups(membership);
  for (std::string line; std::getline(groups, line);)
    if (line.starts_with(unified))
      group = line.substr(unified.size());

  std::optional<int> least;
  for (;; group = group.parent_path()) {
    // With no limit, the file starts with "max".
    std::int64_t allowed = 0;
    std::int64_t period = 0;
    std::ifstream limit(root / group / "cpu.max");
    limit.imbue(std::locale::classic());
    if (limit >> allowed >> period && allowed > 0 && period > 0)
      least = static_cast<int>(std::min<std::int64_t>(((allowed - 1) / period) + 1,
                                                      least.value_or(std::numeric_limits<int>::max())));
    if (!group.has_relative_path())
      return least;
  }
}

} // namespace gridfold::runtime::cpu
