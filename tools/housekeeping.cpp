// The commands about this machine: devices and cache.
#include "tools/arguments.h"
#include "tools/commands.h"
#include "tools/common.h"

#include <gridfold/ir/parse.h>
#include <gridfold/runtime/cache.h>
#include <gridfold/runtime/executable.h>

namespace gridfold::tool {
namespace {

std::string summary(const DeviceProfile &device) {
  return fmt::format("sm_{}, {} SMs, {} KiB of shared memory per SM, {} MiB of L2", device.architecture,
                     device.sm_count, device.smem_per_sm >> 10, device.l2_bytes >> 20);
}

void devices(bool json) {
  std::string text;
  std::vector<std::string> gpus;
  std::vector<std::string> profiles;
  const auto fields = [](const DeviceProfile &device) {
    return fmt::format(R"("name": {}, "architecture": {}, "sm_count": {}, "smem_per_sm": {}, "l2_bytes": {})",
                       json_string(device.name), device.architecture, device.sm_count, device.smem_per_sm,
                       device.l2_bytes);
  };
  for (int ordinal = 0, count = Device::count(); ordinal < count; ++ordinal) {
    const DeviceProfile device = Device::open(ordinal).profile();
    text += fmt::format("GPU {}: {}, {}\n", ordinal, device.name, summary(device));
    gpus.push_back(fmt::format("{{\"ordinal\": {}, {}}}", ordinal, fields(device)));
  }
  if (gpus.empty())
    text += "no GPU: programs run on the interpreter\n";
  for (const std::string &name : DeviceProfile::names()) {
    const DeviceProfile device = DeviceProfile::named(name);
    text += fmt::format("profile {}: {}\n", name, summary(device));
    profiles.push_back(fmt::format("{{{}}}", fields(device)));
  }
  print(json ? fmt::format("{{\"devices\": [{}], \"profiles\": [{}]}}\n", fmt::join(gpus, ", "),
                           fmt::join(profiles, ", "))
             : text);
}

struct CacheArguments {
  std::string action = "info";
  std::vector<std::string> files;
  std::string device;
  std::vector<std::string> sizes;
  bool json = false;
};

void fill(const CacheArguments &arguments) {
  if (cache_info().folder.empty())
    refuse("the cache is switched off; set GRIDFOLD_CACHE_DIR, and do not set GRIDFOLD_CACHE_MAX_MB to 0");
  const DeviceProfile profile = Target(arguments.device).profile;
  for (const std::string &file : arguments.files) {
    const Executable executable(parse_file(file), {.backend = Backend::Interpreter});
    if (arguments.sizes.empty())
      executable.precompile(profile);
    else
      executable.plan(profile, read_sizes(executable.program(), arguments.sizes));
  }
  if (const CacheInfo info = cache_info(); info.not_stored > 0)
    refuse("cannot write to the cache in {}; GRIDFOLD_LOG=compile shows why", info.folder);
}

void cache(const CacheArguments &arguments) {
  const bool fills = arguments.action == "fill";
  if (fills == arguments.files.empty() || (!fills && !(arguments.device.empty() && arguments.sizes.empty())))
    throw UsageError("cache fill needs programs, and only it takes programs, --device and --size");
  if (fills)
    fill(arguments);
  if (arguments.action == "clear")
    clear_cache();

  const CacheInfo info = cache_info();
  constexpr double mib = 1 << 20;
  if (arguments.json)
    print(fmt::format(
        "{{\"folder\": {}, \"entries\": {}, \"bytes\": {}, \"max_bytes\": {}, \"compiled\": {}}}\n",
        info.folder.empty() ? "null" : json_string(info.folder), info.entries, info.bytes, info.max_bytes,
        info.compiled));
  else if (info.folder.empty())
    print("the cache is switched off\n");
  else
    print(fmt::format("{}: {} kernels, {:.1f} of {:.0f} MiB{}\n", info.folder, info.entries,
                      static_cast<double>(info.bytes) / mib, static_cast<double>(info.max_bytes) / mib,
                      fills ? fmt::format(", {} newly compiled", info.compiled) : ""));
}

} // namespace

void add_devices(CLI::App &app) {
  CLI::App &command = *app.add_subcommand("devices", "List the GPUs and the built-in profiles");
  const auto json = std::make_shared<bool>();
  command.add_flag("--json", *json, "Print JSON");
  command.footer("Example:\n  gridfold devices --json");
  command.callback([json] { devices(*json); });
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
  command.add_flag("--json", arguments->json, "Print JSON");
  command.footer("GRIDFOLD_CACHE_DIR moves the cache, and GRIDFOLD_CACHE_MAX_MB caps it.\n\nExamples:\n  "
                 "gridfold cache\n"
                 "  gridfold cache fill drawdown.gf --device h100\n  gridfold cache clear");
  command.callback([arguments] { cache(*arguments); });
}

} // namespace gridfold::tool
