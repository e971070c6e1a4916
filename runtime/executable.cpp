#include <gridfold/runtime/executable.h>

#include "runtime/outlook.h"
#include "runtime/precompile.h"
#include "support/access.h"
#include "support/error.h"

namespace gridfold {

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
  return runtime::plan_program(*impl_, sizes, device, runtime::resolve_offline(device));
}

void Executable::precompile(const DeviceProfile &device) const {
  runtime::precompile(*impl_, device, runtime::resolve_offline(device));
}

std::string Executable::emit(Stage stage, const DeviceProfile &device,
                             const std::vector<std::int64_t> &sizes) const {
  if (stage == Stage::Ir)
    return program().str();
  if (stage == Stage::Fused)
    return runtime::list_fused(*impl_);
  const bool has_sizes = !sizes.empty() || impl_->source().sizes.empty();
  return runtime::list_kernels(*impl_, has_sizes ? std::optional(sizes) : std::nullopt, device, stage);
}

bool Executable::can_capture() const {
  return backend() == Backend::Cuda && !ir::has_scalar_sizes(impl_->source()) && !impl_->is_staged();
}

Plan Executable::plan(const std::vector<std::int64_t> &sizes) const {
  if (backend() != Backend::Cuda)
    fail(ErrorKind::InvalidArgument, "plan: this program runs on the interpreter, which has no launches; "
                                     "plan for a device profile instead");
  if (!impl_->is_staged())
    return impl_->prepared(sizes)->plan;
  const runtime::Gpu &gpu = *impl_->gpu();
  return runtime::plan_program(*impl_, sizes, gpu.context->profile(),
                               [&](const codegen::CompileRequest &request) { return gpu.load(request); });
}

void Executable::prepare(const std::vector<std::int64_t> &sizes) const {
  if (backend() == Backend::Cuda)
    plan(sizes);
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
