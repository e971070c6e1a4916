#pragma once

#include <CLI/CLI.hpp>

namespace gridfold::tool {

constexpr const char *device_help =
    "A profile such as h100, a profile's file, or a GPU's number; by default GPU 0, or h100 if there is none";

inline CLI::Option *add_policy_option(CLI::App &command, std::vector<std::string> &policies) {
  return command
      .add_option(
          "--policy", policies,
          "throughput, accelerate, max-occupancy, preferred[:ratio=R], fixed:block=B[,items=I][,grid=G] "
          "or tuned:FILE")
      ->type_name("[KERNEL=]POLICY")
      ->allow_extra_args(false);
}

// Each adds a subcommand, which does its work when the command line has been parsed.
void add_run(CLI::App &app);
void add_plan(CLI::App &app);
void add_emit(CLI::App &app);
void add_occupancy(CLI::App &app);
void add_sweep(CLI::App &app);
void add_tune(CLI::App &app);
void add_score(CLI::App &app);
void add_devices(CLI::App &app);
void add_cache(CLI::App &app);

} // namespace gridfold::tool
