#include "tools/arguments.h"

#include "tools/common.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <charconv>
#include <cstdio>

namespace gridfold::tool {
namespace {

template <class Integer> std::optional<Integer> whole_number(std::string_view text) {
  Integer number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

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

Target::Target(const std::string &argument) {
  std::optional<int> ordinal = whole_number<int>(argument);
  if (argument.empty() && Device::count() > 0)
    ordinal = 0;
  if (ordinal)
    gpu = Device::open(*ordinal);
  profile = gpu ? gpu->profile() : DeviceProfile::named(argument.empty() ? "h100" : argument);
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    refuse("cannot write to standard output: {}", std::generic_category().message(errno));
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

} // namespace gridfold::tool
