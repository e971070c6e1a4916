#include "tools/own_kernel.h"

#include "tools/arguments.h"
#include "tools/common.h"

namespace gridfold::tool {

void add_own_kernel_options(CLI::App &command, OwnKernelArguments &arguments, SweepOptions &options) {
  constexpr const char *group = "For a kernel of your own";
  OwnKernel &kernel = arguments.kernel;
  CLI::Option *reference =
      command
          .add_option("--reference", arguments.reference, "A program with its inputs, that gives its outputs")
          ->type_name("F.gf")
          ->group(group);
  const auto add = [&](const char *name, auto &value, const char *type, const char *help) {
    return command.add_option(name, value, help)
        ->type_name(type)
        ->allow_extra_args(false)
        ->needs(reference)
        ->group(group);
  };
  reference->needs(add("--arguments", kernel.arguments, "NAME,...",
                       "The reference's input, size or output for each parameter; an output may start as "
                       "OUTPUT=0 or OUTPUT=INPUT")
                       ->delimiter(','));
  add("--kernel", kernel.file.name, "NAME", "Which of the file's kernels");
  add("--option", kernel.file.options, "OPTION", "An NVRTC option, as in --option=--use_fast_math");
  add("-D,--define", arguments.defines, "NAME=V,...", "A macro, and the values to try");
  CLI::Option *items = add("--items-macro", kernel.items_macro, "NAME", "The macro for the items per thread");
  add("--max-items", kernel.max_items, "N", "The most that it can be; 8 by default")->needs(items);
  add("--block-macro", kernel.block_macro, "NAME", "The macro for the block size");
  command.add_flag("--strides", kernel.strides, "It is right under any grid")->needs(reference)->group(group);
  add("--elements", kernel.elements, "EXPRESSION", "What its tiles cover; by default the longest array");
  add("--smem", kernel.smem, "EXPRESSION", "A block's dynamic shared bytes, as in '4 * block * items'");
  add("--where", kernel.where, "EXPRESSION", "Which combinations of the macros to try");
  command.add_option("--tolerance", options.tolerance, "A float's relative error; 1e-4 for f32 by default")
      ->group(group);
  add("--absolute-tolerance", options.absolute_tolerance, "FLOAT", "What a float may be off by beside that");
}

std::optional<OwnKernel> read_own_kernel(const OwnKernelArguments &arguments, const std::string &file) {
  if (arguments.reference.empty() && is_kernel_file(file))
    throw UsageError(fmt::format("{} is a kernel, so it needs --reference and --arguments", file));
  if (arguments.reference.empty())
    return std::nullopt;
  if (file.ends_with(".gf"))
    throw UsageError(fmt::format("--reference is for a CUDA kernel, and {} is a program", file));
  OwnKernel kernel = arguments.kernel;
  kernel.file.path = file;
  for (const std::string &define : arguments.defines) {
    const std::size_t equals = define.find('=');
    if (equals == std::string::npos)
      throw UsageError(fmt::format("--define takes NAME=VALUE,..., but got '{}'", define));
    const std::string name = define.substr(0, equals);
    if (!kernel.parameters.emplace(name, CLI::detail::split(define.substr(equals + 1), ',')).second)
      throw UsageError(fmt::format("--define {} is given twice", name));
  }
  return kernel;
}

} // namespace gridfold::tool
