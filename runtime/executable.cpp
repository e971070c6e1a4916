#include <gridfold/runtime/executable.h>

#include "runtime/compilation.h"
#include "runtime/kernel_cache.h"
#include "runtime/listing.h"
#include "runtime/planning.h"
#include "support/access.h"
#include "support/error.h"

#include <set>

namespace gridfold {
namespace {

/// The plan if every kernel that has an axis ran over `n` elements.
Plan plan_uniformly(runtime::Compilation &compilation, const DeviceProfile &device, std::int64_t n) {
  const auto count = [n](const analysis::Kernel &kernel) { return kernel.domain->rank() == 0 ? 1 : n; };
  return runtime::plan_offline(*compilation.schedule(), count, device, compilation.options());
}

} // namespace

std::string_view name_of(Backend backend) {
  switch (backend) {
  case Backend::Auto: return "auto";
  case Backend::Cuda: return "cuda";
  case Backend::Interpreter: return "interpreter";
  }
  fail(ErrorKind::InvalidArgument, "name_of: {} is not a back end", static_cast<int>(backend));
}

void Execution::launch() { impl_->launch(); }
void Execution::wait() { impl_->wait(); }
const std::vector<Array> &Execution::outputs() { return impl_->outputs(); }
Backend Execution::backend() const { return impl_->backend(); }

Executable::Executable(const Program &program, const Options &options)
    : impl_(std::make_shared<runtime::Compilation>(program, options)) {}

const Program &Executable::program() const { return impl_->program(); }
Backend Executable::backend() const { return impl_->backend(); }

Plan Executable::plan(const DeviceProfile &device, const std::vector<std::int64_t> &sizes) const {
  impl_->signature(sizes); // Checks the program as written.
  const std::shared_ptr<const analysis::Schedule> schedule = impl_->schedule();
  return runtime::plan_offline(*schedule, runtime::counts_from(ir::Shapes(schedule->program, sizes)), device,
                               impl_->options());
}

void Executable::precompile(const DeviceProfile &device) const {
  // A policy picks its variant by size, so this offers it every order of magnitude, round and ragged. Sizes
  // in between may get any variant in between.
  const std::shared_ptr<const analysis::Schedule> schedule = impl_->schedule();
  std::vector<std::set<int>> picked(schedule->kernels.size());
  for (int power = 0; power <= 32; ++power)
    for (const std::int64_t n : {std::int64_t{1} << power, (std::int64_t{3} << power) - 1}) {
      const Plan plan = plan_uniformly(*impl_, device, n);
      for (std::size_t i = 0; i < picked.size(); ++i)
        picked[i].insert(plan.kernels[i].items_per_thread);
    }
  for (std::size_t i = 0; i < picked.size(); ++i)
    for (int items = *picked[i].begin(); items < *picked[i].rbegin(); items *= 2)
      runtime::cached_binary(runtime::request_for(*schedule, schedule->kernels[i], items, device));
}

std::string Executable::emit(Stage stage, const DeviceProfile &device,
                             const std::vector<std::int64_t> &sizes) const {
  if (stage == Stage::Ir)
    return program().str();
  if (stage == Stage::Fused)
    return runtime::list_fused(*impl_->schedule());
  const bool has_sizes = !sizes.empty() || impl_->source().sizes.empty();
  return runtime::list_kernels(
      *impl_->schedule(),
      has_sizes ? plan(device, sizes) : plan_uniformly(*impl_, device, std::int64_t{1} << 28), device, stage);
}

bool Executable::can_capture() const {
  return backend() == Backend::Cuda && !ir::has_data_dependent_extents(impl_->source());
}

Plan Executable::plan(const std::vector<std::int64_t> &sizes) const {
  if (backend() != Backend::Cuda)
    fail(ErrorKind::InvalidArgument, "plan: this program runs on the interpreter, which has no launches; "
                                     "plan for a device profile instead");
  return impl_->prepared(sizes)->plan;
}

void Executable::prepare(const std::vector<std::int64_t> &sizes) const {
  if (backend() == Backend::Cuda)
    impl_->prepared(sizes);
  else
    impl_->signature(sizes);
}

std::vector<Shape> Executable::output_shapes(const std::vector<std::int64_t> &sizes) const {
  return impl_->signature(sizes)->outputs;
}

Execution Executable::bind(const std::vector<Array> &inputs, const std::vector<Array> &outputs,
                           const std::optional<Stream> &stream) const {
  return detail::Access::wrap<Execution>(impl_->bind(inputs, outputs, stream));
}

Execution Executable::run(const std::vector<Array> &inputs, const std::vector<Array> &outputs,
                          const std::optional<Stream> &stream) const {
  Execution execution = bind(inputs, outputs, stream);
  execution.launch();
  return execution;
}

} // namespace gridfold
