// All that chooses among the back ends. Nothing below this folder names one but its own.
#include "runtime/compilation.h"
#include "runtime/cpu/prepared.h"
#include "runtime/cuda/inspection.h"
#include "runtime/fused_listing.h"
#include "support/error.h"

#include <array>

namespace gridfold {
namespace {

#define GRIDFOLD_ADDRESS(name, c_name, value, entry) &runtime::entry,
constexpr std::array listed_backends{GRIDFOLD_BACKENDS(GRIDFOLD_ADDRESS)};
#undef GRIDFOLD_ADDRESS

const runtime::BackendEntry &entry_of(Backend backend, std::string_view operation) {
  for (const runtime::BackendEntry *entry : listed_backends)
    if (entry->id == backend)
      return *entry;
  fail(ErrorKind::InvalidArgument, "{}: {} is not a back end", operation, static_cast<int>(backend));
}

const runtime::BackendEntry &choose_backend(const Options &options) {
  if (options.backend != Backend::Auto)
    return entry_of(options.backend, "compile");
  for (const runtime::BackendEntry *entry : listed_backends)
    if (entry->is_available(options))
      return *entry;
  internal_error("no back end is available");
}

/// Foreign code is CUDA's.
Options without_foreign_code(Options options) {
  options.device_functions.clear();
  options.callbacks.clear();
  return options;
}

} // namespace

std::vector<Backend> backends() {
  std::vector<Backend> all{Backend::Auto};
  for (const runtime::BackendEntry *entry : listed_backends)
    if (entry->is_built)
      all.push_back(entry->id);
  return all;
}

std::string_view name_of(Backend backend) {
  return backend == Backend::Auto ? "auto" : entry_of(backend, "name_of").name;
}

Executable::Executable(const Program &program, const Options &options) {
  const runtime::BackendEntry &entry = choose_backend(options);
  std::shared_ptr<const runtime::Executor> executor = entry.open(options);
  Options settled = entry.runs_host_code ? without_foreign_code(options) : options;
  settled.backend = entry.id;
  impl_ = std::make_shared<runtime::Compilation>(
      entry, std::move(executor), std::make_shared<runtime::Lowering>(program, std::move(settled)));
}

std::string Executable::emit(Stage stage, const DeviceProfile &device,
                             const std::vector<std::int64_t> &sizes) const {
  runtime::Lowering &lowering = impl_->lowering();
  if (stage == Stage::Ir)
    return program().str();
  if (stage == Stage::Fused)
    return runtime::list_fused(lowering);
  const bool has_sizes = !sizes.empty() || lowering.source().sizes.empty();
  const std::optional<ir::Sizes> given = has_sizes ? std::optional(sizes) : std::nullopt;
  if (stage != Stage::Llvm && stage != Stage::Asm)
    return runtime::list_kernels(lowering.for_gpu(), given, device, stage);
  Options options = without_foreign_code(lowering.options());
  options.backend = Backend::Cpu;
  runtime::Lowering on_host(program(), std::move(options));
  return runtime::cpu::list_kernels(on_host, given, stage);
}

} // namespace gridfold
