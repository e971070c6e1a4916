#include "tools/arguments.h"

#include "tools/common.h"
#include "tools/inputs.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <sstream>
#include <utility>

namespace gridfold::tool {
namespace {

template <class Integer> std::optional<Integer> whole_number(std::string_view text) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

constexpr std::string_view tuned_prefix = "tuned:";

/// The kernel, which may be empty, and the policy.
std::pair<std::string, std::string> split_policy(const std::string &argument) {
  const std::size_t equals = argument.find('=');
  if (equals == 0 || equals >= argument.find(':'))
    return {"", argument};
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

/// Empty unless it is a number as sizes are written.
std::optional<std::int64_t> read_size(std::string_view text) {
  const std::size_t mark = text.find_first_of("^e");
  const std::optional<std::int64_t> first = whole_number<std::int64_t>(text.substr(0, mark));
  if (!first || mark == std::string_view::npos)
    return first;
  if (*first < 0)
    return std::nullopt;
  const std::optional<std::uint8_t> power = whole_number<std::uint8_t>(text.substr(mark + 1));
  std::int64_t size = text[mark] == '^' ? 1 : *first;
  for (int i = 0; power && i < *power; ++i)
    if (__builtin_mul_overflow(size, text[mark] == '^' ? *first : 10, &size))
      return std::nullopt;
  return power ? std::optional(size) : std::nullopt;
}

} // namespace

std::vector<std::optional<std::string>> assign(std::string_view role, const std::vector<std::string> &names,
                                               const std::vector<std::string> &arguments) {
  std::vector<std::optional<std::string>> values(names.size());
  for (const std::string &argument : arguments) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == argument.size())
      throw UsageError(fmt::format("--{} takes NAME=VALUE, but got '{}'", role, argument));
    const std::string name = argument.substr(0, equals);
    const auto found = std::ranges::find(names, name);
    if (found == names.end())
      refuse("{0} {1}: the program has no such {0}; it has {2}", role, name,
             names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", ")));
    std::optional<std::string> &value = values[found - names.begin()];
    if (value)
      throw UsageError(fmt::format("--{} {} is given twice", role, name));
    value = argument.substr(equals + 1);
  }
  return values;
}

void find_file(std::string &file, std::initializer_list<std::vector<std::string> *> assignments) {
  for (std::vector<std::string> *list : assignments) {
    const auto plain = std::ranges::find_if(
        *list, [](const std::string &text) { return text.find('=') == std::string::npos; });
    if (file.empty() && plain != list->end() && plain != list->begin()) {
      file = *plain;
      list->erase(plain);
    }
  }
  if (file.empty())
    throw UsageError("a .gf program is required");
}

bool is_kernel_file(std::string_view path) {
  return path.ends_with(".cu") || path.ends_with(".cuh") || path.ends_with(".ptx") ||
         path.ends_with(".cubin");
}

void reclaim_files(std::vector<std::string> &files, std::vector<std::string> &sizes) {
  std::erase_if(sizes, [&](const std::string &text) {
    const bool is_file = text.ends_with(".gf") || text.ends_with(".json") || is_kernel_file(text);
    if (is_file)
      files.push_back(text);
    return is_file;
  });
}

std::vector<std::string> names_of(const std::vector<Port> &ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  return names;
}

std::vector<std::int64_t> read_sizes(const Program &program, const std::vector<std::string> &arguments) {
  const std::vector<std::string> names = program.sizes();
  std::vector<std::int64_t> sizes;
  for (const std::optional<std::string> &text : assign("size", names, arguments)) {
    const std::string &name = names[sizes.size()];
    if (!text)
      refuse("size {0}: is missing; give it with --size {0}=N", name);
    const std::optional<std::int64_t> size = read_size(*text);
    if (!size)
      refuse("size {}: expected a whole number such as 1000000, 1e6 or 2^20, but found '{}'", name, *text);
    sizes.push_back(*size);
  }
  return sizes;
}

std::vector<std::vector<std::int64_t>> read_size_sets(const Program &program,
                                                      const std::vector<std::string> &arguments) {
  std::map<std::string, std::vector<std::string>> choices;
  std::string name;
  for (const std::string &argument : arguments) {
    const std::size_t equals = argument.find('=');
    if (equals != std::string::npos)
      name = argument.substr(0, equals + 1);
    choices[name].push_back(equals == std::string::npos ? name + argument : argument);
  }
  std::vector<std::vector<std::string>> combinations(1);
  for (const auto &choice : choices)
    for (const std::vector<std::string> &earlier : std::exchange(combinations, {}))
      for (const std::string &assignment : choice.second)
        combinations.emplace_back(earlier).push_back(assignment);
  std::vector<std::vector<std::int64_t>> sets(combinations.size());
  std::ranges::transform(combinations, sets.begin(),
                         [&](const auto &each) { return read_sizes(program, each); });
  return sets;
}

std::vector<std::vector<std::int64_t>> listed_sizes(const Program &program, const std::string &path) {
  constexpr std::string_view mark = "# sweep at ";
  std::vector<std::vector<std::int64_t>> sets;
  // A pipe has been read already.
  if (!std::filesystem::is_regular_file(path))
    return sets;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::size_t start = line.find(mark);
    if (start == std::string::npos)
      continue;
    std::ranges::replace(line, ',', ' ');
    std::istringstream words(line.substr(start + mark.size()));
    const std::vector<std::string> values(std::istream_iterator<std::string>(words), {});
    std::ranges::move(read_size_sets(program, values), std::back_inserter(sets));
  }
  return sets;
}

std::filesystem::path shipped_sweeps() {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path folder =
      fs::canonical(fs::read_symlink("/proc/self/exe", error).parent_path() / GRIDFOLD_SWEEPS, error);
  if (error)
    throw UsageError("the shipped sweeps are not installed beside this command, so name a sweep");
  return folder;
}

void check_threads(int threads, Backend backend) {
  if (threads != 0 && backend != Backend::Cpu)
    throw UsageError("--threads needs --backend cpu");
}

Policy read_policy(const std::string &argument) {
  try {
    return parse_policy(argument);
  } catch (const Error &error) {
    if (argument.starts_with(tuned_prefix))
      throw;
    throw UsageError(error.what());
  }
}

void set_policies(Options &options, const std::vector<std::string> &arguments) {
  std::set<std::string> seen;
  for (const std::string &argument : arguments) {
    const auto [kernel, policy] = split_policy(argument);
    if (!seen.insert(kernel).second)
      throw UsageError(
          fmt::format("--policy is given twice for {}", kernel.empty() ? "the program" : "kernel " + kernel));
    (kernel.empty() ? options.policy : options.kernel_policies[kernel]) = read_policy(policy);
  }
}

Target::Target(const std::string &argument) {
  std::optional<int> ordinal = whole_number<int>(argument);
  if (argument.empty() && Device::count() > 0)
    ordinal = 0;
  if (ordinal)
    gpu = Device::open(*ordinal);
  profile = gpu ? gpu->profile() : DeviceProfile::find(argument.empty() ? "h100" : argument);
}

std::vector<std::string> Sources::paths() const {
  std::vector<std::string> all = files;
  if (device.find_first_of("./") != std::string::npos)
    all.push_back(device);
  for (const std::string &argument : policies)
    if (const std::string policy = split_policy(argument).second; policy.starts_with(tuned_prefix))
      all.push_back(policy.substr(tuned_prefix.size()));
  for (const std::string &argument : inputs)
    if (const std::optional<InputPath> path = find_input_path(argument.substr(argument.find('=') + 1)))
      all.push_back(path->file);
  return all;
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    refuse("cannot write to standard output: {}", std::generic_category().message(errno));
}

std::string json_string(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

void print_json(const Json &value) {
  print(value.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

} // namespace gridfold::tool
