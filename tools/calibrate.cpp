// The calibrate command: fitting the default policy's model to the GPU at hand.
#include "tools/arguments.h"
#include "tools/commands.h"
#include "tools/common.h"
#include "tools/files.h"
#include "tools/input_file.h"

#include <gridfold/ir/parse.h>
#include <gridfold/runtime/measure.h>

#include <set>

namespace gridfold::tool {
namespace {

struct CalibrateArguments {
  std::string sweep;
  int device = 0;
  std::string output = "profile.json";
};

Sweep measure_calibration(int ordinal) {
  if (Device::count() == 0)
    refuse("calibrate: this machine has no GPU to time; without one, name a saved sweep");
  const Device device = Device::open(ordinal);
  const std::set<std::filesystem::path> files(
      std::filesystem::directory_iterator(shipped_sweeps() / "calibration"), {});
  Sweep sweep;
  std::size_t done = 0;
  for (const std::filesystem::path &file : files) {
    const SweepOptions options{.program = file.stem(), .repeats = 5, .prune = 1.5};
    fmt::print(stderr, "timing {} of {} on {}: {}\n", ++done, files.size(), device.profile().name,
               options.program);
    const Program program = parse_file(file);
    const Executable executable(program, {.backend = Backend::Cuda, .device = device});
    for (const std::vector<std::int64_t> &sizes : listed_sizes(program, file))
      measure(sweep, executable, sizes, options);
  }
  return sweep;
}

void calibrate(const CalibrateArguments &arguments) {
  check_outputs({arguments.output}, {arguments.sweep});
  // A file that is no profile is refused, and so never replaced.
  if (has_content(arguments.output))
    DeviceProfile::load(arguments.output);
  {
    const OutputFile can_be_written(arguments.output);
  }
  Sweep sweep =
      arguments.sweep.empty() ? measure_calibration(arguments.device) : Sweep::load(arguments.sweep);
  const auto regret = [&] {
    return score(sweep, throughput_policy, {}, Unmeasured::Estimate).geometric_mean().value_or(1);
  };
  const DeviceProfile found = calibrated(sweep);
  sweep.device.calibration.clear();
  const double before = regret();
  sweep.device = found;
  write_file(arguments.output, to_json(found) + "\n");
  print(fmt::format("{0}: the default policy's regret on {1} sweeps of kernels goes from {2:.3f} to {3:.3f}\n"
                    "run with GRIDFOLD_PROFILE={4}, and plan with --device {4}\n",
                    found.name, sweep.kernels.size(), before, regret(), arguments.output));
}

} // namespace

void add_calibrate(CLI::App &app) {
  const auto arguments = std::make_shared<CalibrateArguments>();
  CLI::App &command =
      *app.add_subcommand("calibrate", "Time a GPU, and write its profile with its own constants");
  command.add_option("sweep", arguments->sweep, "A saved sweep to go by, in place of a GPU");
  add_gpu_option(command, arguments->device);
  command.add_option("-o,--output", arguments->output, "The profile to write")
      ->type_name("FILE")
      ->capture_default_str();
  command.footer("Examples:\n  gridfold calibrate --output mine.json\n"
                 "  GRIDFOLD_PROFILE=mine.json gridfold run drawdown.gf --input prices=prices.npy");
  command.callback([arguments] { calibrate(*arguments); });
}

} // namespace gridfold::tool
