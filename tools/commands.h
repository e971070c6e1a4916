#pragma once

#include <CLI/CLI.hpp>

namespace gridfold::tool {

constexpr const char *device_help =
    "A profile such as h100, or a GPU's number; by default GPU 0, or h100 if there is none";

// Each adds a subcommand, which does its work when the command line has been parsed.
void add_run(CLI::App &app);
void add_plan(CLI::App &app);
void add_emit(CLI::App &app);
void add_devices(CLI::App &app);
void add_cache(CLI::App &app);

} // namespace gridfold::tool
