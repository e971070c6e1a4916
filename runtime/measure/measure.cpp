#include <gridfold/runtime/measure.h>

#include "analysis/tuning/sweep_space.h"
#include "runtime/measure/own_sweep.h"
#include "runtime/measure/program_sweep.h"
#include "support/error.h"

namespace gridfold {
namespace runtime {
namespace {

void check_options(const SweepOptions &options, const Program &program) {
  if (options.repeats < 1)
    fail(ErrorKind::InvalidArgument, "sweep: the repeats must be at least 1, but are {}", options.repeats);
  if (options.prune != 0 && !(options.prune >= 1))
    fail(ErrorKind::InvalidArgument, "sweep: prune must be 0, or 1 or more, but is {}", options.prune);
  for (const auto &given : options.inputs)
    if (llvm::none_of(program.inputs(), [&](const Port &port) { return port.name == given.first; }))
      fail(ErrorKind::InvalidArgument, "sweep: the program has no input {}", given.first);
  for (const auto &[name, policy] : options.policies)
    if (!policy)
      fail(ErrorKind::InvalidArgument, "sweep: the policy {} is empty", name);
}

/// Checks what every sweep needs, and gives an empty one its device.
Workbench workbench_for(Sweep &sweep, const Executable &executable, const ir::Sizes &sizes,
                        const SweepOptions &options) {
  Compilation &compilation = *detail::Access::impl(executable);
  if (compilation.backend().id != Backend::Cuda)
    fail(ErrorKind::InvalidArgument, "sweep: this program runs on the {}, and a sweep needs a GPU",
         compilation.backend().name);
  const DeviceProfile device = compilation.place().device().value().profile();
  check_options(options, executable.program());
  analysis::check_axes({options.blocks, options.items, options.grids}, device);
  compilation.lowering().signature(sizes); // Checks the program as written.
  if (sweep.kernels.empty())
    sweep.device = device;
  if (!is_same_model(sweep.device, device))
    fail(ErrorKind::InvalidArgument, "sweep: it holds timings from {}, and this GPU is {}; start a new sweep",
         sweep.device.name, device.name);
  return {compilation, sizes, options};
}

} // namespace
} // namespace runtime

bool measure(Sweep &sweep, const Executable &executable, const std::vector<std::int64_t> &sizes,
             const SweepOptions &options) {
  runtime::Workbench bench = runtime::workbench_for(sweep, executable, sizes, options);
  return runtime::sweep_program(sweep, bench);
}

bool measure(Sweep &sweep, const OwnKernel &kernel, const Executable &reference,
             const std::vector<std::int64_t> &sizes, const SweepOptions &options) {
  runtime::Workbench bench = runtime::workbench_for(sweep, reference, sizes, options);
  return runtime::sweep_own_kernel(sweep, kernel, bench);
}

} // namespace gridfold
