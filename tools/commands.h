#pragma once

#include <CLI/CLI.hpp>

namespace gridfold::tool {

constexpr const char *device_help =
    "A profile such as h100, a profile's file, or a GPU's number; by default GPU 0, or h100 if there is none";

inline CLI::Option *add_policy_option(CLI::App &command, std::vector<std::string> &policies) {
  return command
      .add_option("--policy", policies,
                  "throughput, autotune, accelerate, max-occupancy, preferred[:ratio=R], "
                  "fixed:block=B[,items=I][,grid=G][,layout=L] or tuned:FILE")
      ->type_name("[KERNEL=]POLICY")
      ->allow_extra_args(false);
}

/// For a command that needs a real GPU, where others take a profile too.
template <class Number> void add_gpu_option(CLI::App &command, Number &number) {
  command.add_option("--device", number, "The GPU, by its number")
      ->type_name("N")
      ->check([](const std::string &text) -> std::string {
        return text.find_first_not_of("-0123456789") == std::string::npos
                   ? ""
                   : "this command takes a GPU's number, which `gridfold devices` lists, and no profile";
      });
}

/// It leaves all but the sign to the parser of the number.
inline std::string check_positive(const std::string &text) {
  return text.find('-') == std::string::npos && text.find_first_of("123456789") != std::string::npos
             ? ""
             : "it must be 1 or more";
}

inline void add_threads_option(CLI::App &command, int &threads) {
  command.add_option("--threads", threads, "For --backend cpu; by default, all that the process may use")
      ->check(check_positive);
}

inline CLI::Option *add_memory_option(CLI::App &command, std::size_t &bytes) {
  return command
      .add_option("--device-memory", bytes,
                  "The most that a run may take there, such as 4G; it streams to keep to that")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->transform(CLI::Validator(check_positive, ""))
      ->type_name("BYTES");
}

// Each adds a subcommand, which does its work when the command line has been parsed.
void add_run(CLI::App &app);
void add_plan(CLI::App &app);
void add_emit(CLI::App &app);
void add_occupancy(CLI::App &app);
void add_sweep(CLI::App &app);
void add_tune(CLI::App &app);
void add_score(CLI::App &app);
void add_calibrate(CLI::App &app);
void add_devices(CLI::App &app);
void add_cache(CLI::App &app);

} // namespace gridfold::tool
