// The commands about this machine: devices and cache.
#include "tools/arguments.h"
#include "tools/commands.h"
#include "tools/common.h"
#include "tools/files.h"

#include <gridfold/ir/parse.h>
#include <gridfold/runtime/cache.h>
#include <gridfold/runtime/executable.h>

namespace gridfold::tool {
namespace {

std::string summary(const DeviceProfile &device) {
  return fmt::format("sm_{}, {} SMs, {} KiB of shared memory per SM, {} MiB of L2, {} GB/s",
                     device.architecture, device.sm_count, device.smem_per_sm >> 10, device.l2_bytes >> 20,
                     device.bandwidth / 1'000'000'000);
}

struct DevicesArguments {
  std::optional<std::string> exported;
  std::string output;
  bool json = false;
};

void export_profile(const DevicesArguments &arguments) {
  check_outputs({arguments.output}, Sources{.device = *arguments.exported}.paths());
  const std::string text = to_json(Target(*arguments.exported).profile) + "\n";
  if (!arguments.output.empty())
    write_file(arguments.output, text);
  if (arguments.output.empty() || arguments.json)
    print(text);
}

void list_devices(bool json) {
  std::string text;
  Json gpus = Json::array();
  Json profiles = Json::array();
  for (int ordinal = 0, count = Device::count(); ordinal < count; ++ordinal) {
    const DeviceProfile device = Device::open(ordinal).profile();
    text += fmt::format("GPU {}: {}, {}\n", ordinal, device.name, summary(device));
    gpus.push_back({{"ordinal", ordinal}});
    gpus.back().update(Json::parse(to_json(device)));
  }
  if (gpus.empty())
    text += "no GPU: programs run on the cpu\n";
  for (const std::string &name : DeviceProfile::names()) {
    const DeviceProfile device = DeviceProfile::named(name);
    text += fmt::format("profile {}: {}, {}\n", name, summary(device),
                        device.measured ? "measured" : "from a datasheet");
    profiles.push_back(Json::parse(to_json(device)));
  }
  if (json)
    print_json({{"devices", gpus}, {"profiles", profiles}});
  else
    print(text);
}

struct CacheArguments {
  std::string action = "info";
  std::vector<std::string> files;
  std::string device;
  std::vector<std::string> sizes;
  std::vector<std::string> policies;
  bool json = false;
};

void fill(const CacheArguments &arguments) {
  if (cache_info().folder.empty())
    refuse("the cache is switched off; set GRIDFOLD_CACHE_DIR, and do not set GRIDFOLD_CACHE_MAX_MB to 0");
  const DeviceProfile profile = Target(arguments.device).profile;
  Options options{.backend = Backend::Interpreter};
  set_policies(options, arguments.policies);
  for (const std::string &file : arguments.files) {
    const Executable executable(parse_file(file), options);
    // Where a plan must guess, the data decides which variant runs.
    if (arguments.sizes.empty() ||
        executable.plan(profile, read_sizes(executable.program(), arguments.sizes)).bytes_accuracy ==
            Accuracy::Guess)
      executable.precompile(profile);
  }
  if (const CacheInfo info = cache_info(); info.not_stored > 0)
    refuse("cannot write to the cache in {}; GRIDFOLD_LOG=compile shows why", info.folder);
}

void cache(CacheArguments &arguments) {
  reclaim_files(arguments.files, arguments.sizes);
  const bool fills = arguments.action == "fill";
  if (fills == arguments.files.empty() ||
      (!fills && !(arguments.device.empty() && arguments.sizes.empty() && arguments.policies.empty())))
    throw UsageError("cache fill needs programs, and only it takes programs, --device, --size and --policy");
  if (fills)
    fill(arguments);
  if (arguments.action == "clear")
    clear_cache();

  const CacheInfo info = cache_info();
  constexpr double mib = 1 << 20;
  if (arguments.json)
    print_json({{"folder", info.folder.empty() ? Json() : Json(info.folder)},
                {"entries", info.entries},
                {"bytes", info.bytes},
                {"max_bytes", info.max_bytes},
                {"compiled", info.compiled}});
  else if (info.folder.empty())
    print("the cache is switched off\n");
  else
    print(fmt::format("{}: {} kernels, {:.1f} of {:.0f} MiB{}\n", info.folder, info.entries,
                      static_cast<double>(info.bytes) / mib, static_cast<double>(info.max_bytes) / mib,
                      fills ? fmt::format(", {} newly compiled", info.compiled) : ""));
}

} // namespace

void add_devices(CLI::App &app) {
  const auto arguments = std::make_shared<DevicesArguments>();
  CLI::App &command =
      *app.add_subcommand("devices", "List the GPUs and the built-in profiles, or export one");
  CLI::Option *exported = command
                              .add_option("--export", arguments->exported,
                                          "Print the profile of a GPU by its number, or a built-in one")
                              ->type_name("DEVICE");
  command.add_option("-o,--output", arguments->output, "Write the profile to a file")
      ->type_name("FILE")
      ->needs(exported);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.footer("Examples:\n  gridfold devices --json\n  gridfold devices --export 0 --output mine.json");
  command.callback(
      [arguments] { arguments->exported ? export_profile(*arguments) : list_devices(arguments->json); });
}

void add_cache(CLI::App &app) {
  const auto arguments = std::make_shared<CacheArguments>();
  CLI::App &command = *app.add_subcommand("cache", "Show, clear or fill the kernel cache on disk");
  command.add_option("action", arguments->action, "info by default")
      ->check(CLI::IsMember({"info", "clear", "fill"}));
  command.add_option("files", arguments->files, "The .gf programs to fill it with");
  command.add_option("--device", arguments->device, device_help);
  command.add_option("--size", arguments->sizes, "Fill it for these sizes only, and not for all")
      ->type_name("NAME=N")
      ->delimiter(',');
  add_policy_option(command, arguments->policies);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.footer("GRIDFOLD_CACHE_DIR moves the cache, and GRIDFOLD_CACHE_MAX_MB caps it.\n\nExamples:\n  "
                 "gridfold cache\n"
                 "  gridfold cache fill drawdown.gf --device h100\n  gridfold cache clear");
  command.callback([arguments] { cache(*arguments); });
}

} // namespace gridfold::tool
