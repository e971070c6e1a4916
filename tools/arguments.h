// The arguments that several commands take.
#pragma once

#include <gridfold/ir/program.h>
#include <gridfold/runtime/device.h>

#include <optional>
#include <string>
#include <vector>

namespace gridfold::tool {

/// Matches NAME=VALUE arguments to names: one entry for each name, empty where none was given.
/// `role` is "input", "output" or "size".
std::vector<std::optional<std::string>> assign(std::string_view role, const std::vector<std::string> &names,
                                               const std::vector<std::string> &arguments);

/// An option that takes several NAME=VALUE arguments also takes the program's file, if that comes next. This
/// gives it back, and throws if there is none.
void find_file(std::string &file, std::initializer_list<std::vector<std::string> *> assignments);

std::vector<std::string> names_of(const std::vector<Port> &ports);

/// A value for each of the program's sizes. A number may be written as 1000000, 1e6 or 2^20.
std::vector<std::int64_t> read_sizes(const Program &program, const std::vector<std::string> &arguments);

/// What `--device` names: a GPU by its number, or a profile. By default it is GPU 0, or h100 where there is
/// none.
struct Target {
  explicit Target(const std::string &argument);

  std::optional<Device> gpu;
  DeviceProfile profile;
};

/// Writes to standard output, and fails if that does.
void print(std::string_view text);

/// A JSON string.
std::string json_string(std::string_view text);

} // namespace gridfold::tool
