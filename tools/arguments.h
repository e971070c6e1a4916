// The arguments that several commands take.
#pragma once

#include <gridfold/ir/program.h>
#include <gridfold/runtime/executable.h>

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <vector>

#include <filesystem>

namespace gridfold::tool {

/// Matches NAME=VALUE arguments to names: one entry for each name, empty where none was given.
/// `role` is "input", "output" or "size".
std::vector<std::optional<std::string>> assign(std::string_view role, const std::vector<std::string> &names,
                                               const std::vector<std::string> &arguments);

/// An option that takes several NAME=VALUE arguments also takes the program's file, if that comes next. This
/// gives it back, and throws if there is none.
void find_file(std::string &file, std::initializer_list<std::vector<std::string> *> assignments);

/// The same for a command that takes several files, which are told from sizes by their endings.
void reclaim_files(std::vector<std::string> &files, std::vector<std::string> &sizes);

/// By its ending.
bool is_kernel_file(std::string_view path);

std::vector<std::string> names_of(const std::vector<Port> &ports);

/// A value for each of the program's sizes. A number may be written as 1000000, 1e6 or 2^20.
std::vector<std::int64_t> read_sizes(const Program &program, const std::vector<std::string> &arguments);

/// The same, where a size may have several values, as in "n=2^12,2^16": each of their combinations.
std::vector<std::vector<std::int64_t>> read_size_sets(const Program &program,
                                                      const std::vector<std::string> &arguments);

/// The folder of the sweeps and their programs that were installed with the command.
std::filesystem::path shipped_sweeps();

/// Those that a program's file lists, in comments such as "# sweep at rows=100,3000 cols=77".
std::vector<std::vector<std::int64_t>> listed_sizes(const Program &program, const std::string &path);

/// It is bad usage to give threads to a back end that has none.
void check_threads(int threads, Backend backend);

/// A misspelled policy is bad usage.
Policy read_policy(const std::string &argument);

/// Sets the policies from arguments of the form POLICY or KERNEL=POLICY.
void set_policies(Options &options, const std::vector<std::string> &arguments);

/// What `--device` names: a GPU by its number, or a profile by its name or its file. By default it is GPU 0,
/// or h100 where there is none.
struct Target {
  explicit Target(const std::string &argument);

  std::optional<Device> gpu;
  DeviceProfile profile;
};

/// The arguments that may name a file for a command to read.
struct Sources {
  std::vector<std::string> files = {};
  std::string device = {};
  std::vector<std::string> policies = {};
  /// As NAME=VALUE.
  std::vector<std::string> inputs = {};

  std::vector<std::string> paths() const;
};

/// Writes to standard output, and fails if that does.
void print(std::string_view text);

/// A JSON string.
std::string json_string(std::string_view text);

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8, as in a file's name, are replaced.
void print_json(const Json &value);

} // namespace gridfold::tool
