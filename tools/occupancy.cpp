// The occupancy command: any kernel, from its figures or its file.
#include "tools/arguments.h"
#include "tools/charts.h"
#include "tools/commands.h"
#include "tools/common.h"

#include <gridfold/runtime/cuda_kernel.h>

namespace gridfold::tool {
namespace {

struct OccupancyArguments {
  std::string device;
  KernelFile file;
  std::optional<int> registers;
  // These are signed, so that a negative one is refused and does not wrap.
  std::int64_t static_smem = 0;
  std::optional<std::int64_t> max_dynamic_smem;
  std::int64_t smem_per_block = 0;
  double smem_per_thread = 0;
  int barriers = 1;
  int carve_out = -1;
  std::string cache_preference = "none";
  std::optional<int> block;
  int block_limit = 0;
  bool json = false;
};

const std::map<std::string, CachePreference> &cache_preferences() {
  using enum CachePreference;
  static const std::map<std::string, CachePreference> all{
      {"none", None}, {"shared", Shared}, {"l1", L1}, {"equal", Equal}};
  return all;
}

std::size_t bytes_from(std::string_view option, std::int64_t value) {
  if (value < 0)
    refuse("--{} must be 0 or more, but is {}", option, value);
  return static_cast<std::size_t>(value);
}

CudaKernel kernel_from(const OccupancyArguments &arguments) {
  if (arguments.file.path.empty() && !arguments.registers)
    throw UsageError("give a kernel's --registers, or its file");
  const Target target(arguments.device);
  if (arguments.registers)
    return CudaKernel::from_resources({.registers = *arguments.registers,
                                       .static_smem = bytes_from("static-smem", arguments.static_smem),
                                       .barriers = arguments.barriers},
                                      target.profile);
  return target.gpu ? CudaKernel::from_file(arguments.file, *target.gpu)
                    : CudaKernel::from_file(arguments.file, target.profile);
}

struct Answer {
  KernelAttributes attributes;
  /// 0 if no size fits. The residency is then that of the smallest.
  int block;
  std::size_t dynamic_smem;
  Residency residency;
};

Json as_json(const DeviceProfile &device, const Answer &answer) {
  const auto &[attributes, block, smem, residency] = answer;
  const auto margin = [](const Margin &of) { return Json{{"registers", of.registers}, {"smem", of.smem}}; };
  Json limiters = Json::array();
  Json limits = Json::object();
  for (const Limiter limiter : residency.occupancy.limiters)
    limiters.push_back(name_of(limiter));
  for (const auto &[limiter, blocks] : residency.limits)
    limits[std::string(name_of(limiter))] = blocks;
  const Resources &resources = attributes.resources;
  return {{"device", device.name},
          {"block", block},
          {"min_grid", residency.device_blocks},
          {"active_blocks", residency.occupancy.active_blocks},
          {"occupancy", residency.occupancy.fraction},
          {"dynamic_smem", smem},
          {"registers_per_block", residency.registers_per_block},
          {"smem_per_block", residency.smem_per_block},
          {"limiters", limiters},
          {"limits", limits},
          {"headroom", margin(residency.headroom)},
          {"next_step", residency.next_step ? margin(*residency.next_step) : Json()},
          {"attributes",
           {{"registers", resources.registers},
            {"static_smem", resources.static_smem},
            {"local_bytes", resources.local_bytes},
            {"barriers", resources.barriers},
            {"constant_bytes", attributes.constant_bytes},
            {"max_threads", attributes.max_threads},
            {"ptx_version", attributes.ptx_version},
            {"binary_version", attributes.binary_version},
            {"cache_mode_ca", attributes.cache_mode_ca},
            {"max_dynamic_smem", attributes.max_dynamic_smem},
            {"carve_out", attributes.carve_out}}}};
}

std::string as_text(const DeviceProfile &device, const Answer &answer) {
  const auto &[attributes, block, smem, residency] = answer;
  const Resources &resources = attributes.resources;
  std::vector<std::string> limits;
  limits.reserve(residency.limits.size());
  for (const auto &[limiter, blocks] : residency.limits)
    limits.push_back(fmt::format("{} {}", name_of(limiter), blocks));
  const auto margin = [](const Margin &of) {
    return fmt::format("{} per thread in registers, and {} B of shared memory", of.registers, of.smem);
  };
  std::string text = fmt::format(
      "block {} on {}, with a minimum grid of {}\n"
      "  occupancy  {:.0f}%, {} per SM, limited by {}\n"
      "  limits     {}\n"
      "  a block    {} registers and {} B of shared memory as allocated; {} B are dynamic\n"
      "  headroom   {}\n"
      "  next step  {}\n"
      "  kernel     {} registers, {} B static shared, {} B local, {} B constant, up to {} threads\n",
      block, device.name, residency.device_blocks, 100 * residency.occupancy.fraction,
      residency.occupancy.active_blocks, spell_limiters(residency.occupancy), fmt::join(limits, ", "),
      residency.registers_per_block, residency.smem_per_block, smem, margin(residency.headroom),
      residency.next_step ? "shed " + margin(*residency.next_step) : "no saving would fit another block",
      resources.registers, resources.static_smem, resources.local_bytes, attributes.constant_bytes,
      attributes.max_threads);
  if (attributes.binary_version > 0)
    text += fmt::format("  code       sm_{}, from PTX for compute_{}\n", attributes.binary_version,
                        attributes.ptx_version);
  return text;
}

void occupancy(const OccupancyArguments &arguments) {
  CudaKernel kernel = kernel_from(arguments);
  if (arguments.max_dynamic_smem)
    kernel.set_max_dynamic_smem(bytes_from("max-dynamic-smem", *arguments.max_dynamic_smem));
  kernel.set_carve_out(arguments.carve_out);
  kernel.set_cache_preference(cache_preferences().at(arguments.cache_preference));
  const SharedBytes smem{arguments.smem_per_thread, bytes_from("smem-per-block", arguments.smem_per_block)};

  const int block = arguments.block ? *arguments.block : kernel.best_block(smem, arguments.block_limit).block;
  // The query tries nothing smaller than a warp, or than its limit.
  const int least = arguments.block_limit > 0 ? std::min(arguments.block_limit, 32) : 32;
  const int only = kernel.attributes().required_threads;
  const int studied = arguments.block || block > 0 ? block : std::max(least, only);
  const Answer answer{kernel.attributes(), block, smem(studied), kernel.residency(studied, smem(studied))};
  const bool fits = block > 0 && answer.residency.device_blocks > 0;
  if (arguments.json)
    print_json(as_json(kernel.device(), answer));
  else if (fits)
    print(as_text(kernel.device(), answer));
  if (fits)
    return;
  if (!answer.residency.why_not.empty())
    refuse("the launch cannot fit: {}", answer.residency.why_not);
  refuse("the launch cannot fit: the kernel requires a block of {} threads, and --block-limit is {}", only,
         arguments.block_limit);
}

} // namespace

void add_occupancy(CLI::App &app) {
  const auto arguments = std::make_shared<OccupancyArguments>();
  CLI::App &command =
      *app.add_subcommand("occupancy", "Give any kernel's active blocks, or its best block size");
  command.add_option("--device", arguments->device, device_help);
  CLI::Option *file = command.add_option("file", arguments->file.path, "A cubin, PTX or CUDA source file");
  command.add_option("--kernel", arguments->file.name, "Which of the file's kernels")->needs(file);
  command
      .add_option("--option", arguments->file.options,
                  "An NVRTC option for a source file, as in --option=-DN=4")
      ->allow_extra_args(false)
      ->needs(file);
  command.add_option("--registers", arguments->registers, "For each thread, in place of a file")
      ->excludes(file);
  command.add_option("--static-smem", arguments->static_smem, "In bytes")->excludes(file);
  command.add_option("--barriers", arguments->barriers, "The barriers that a block uses; 1 by default")
      ->excludes(file);
  command.add_option("--max-dynamic-smem", arguments->max_dynamic_smem,
                     "In bytes; by default the opt-in maximum");
  command.add_option("--smem-per-thread", arguments->smem_per_thread,
                     "Dynamic bytes for each thread; may be fractional");
  command.add_option("--smem-per-block", arguments->smem_per_block, "Further dynamic bytes for each block");
  command.add_option("--carve-out", arguments->carve_out,
                     "Shared memory's preferred share of L1, in percent");
  command
      .add_option("--cache-preference", arguments->cache_preference, "Applies where there is no carve-out")
      ->check(CLI::IsMember(cache_preferences()));
  CLI::Option *block =
      command.add_option("--block", arguments->block, "This block size, from 1 up, and not the best");
  command
      .add_option("--block-limit", arguments->block_limit, "The largest block to consider; 0 for no limit")
      ->excludes(block);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.footer("Examples:\n  gridfold occupancy --device h100 --registers 40 --smem-per-thread 64\n"
                 "  gridfold occupancy --device a100 --registers 72 --block 256 --json\n"
                 "  gridfold occupancy kernels.cu --kernel 'scale<float>' --device rtx4090");
  command.callback([arguments] { occupancy(*arguments); });
}

} // namespace gridfold::tool
