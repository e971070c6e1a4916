// The members that are alike on every back end. Those that choose one are in runtime/registry/, those
// that take a GPU's profile in runtime/cuda/, and those that may stream in runtime/split/.
#include <gridfold/runtime/executable.h>

#include "runtime/binding.h"
#include "runtime/compilation.h"

namespace gridfold {

void Execution::launch() { impl_->launch(); }
void Execution::wait() { impl_->wait(); }
const std::vector<Array> &Execution::outputs() { return impl_->outputs(); }
Backend Execution::backend() const { return impl_->backend(); }

const Program &Executable::program() const { return impl_->lowering().program(); }
Backend Executable::backend() const { return impl_->backend().id; }

bool Executable::can_capture() const {
  return impl_->backend().can_capture && !ir::has_scalar_sizes(impl_->lowering().source()) &&
         !impl_->needs_host();
}

std::vector<std::int64_t> Executable::sizes_of(std::vector<Array> inputs) const {
  return runtime::SizeReader(impl_->lowering().source())(inputs, std::nullopt);
}

Plan Executable::plan(const std::vector<std::int64_t> &sizes) const { return impl_->plan(sizes); }
void Executable::prepare(const std::vector<std::int64_t> &sizes) const { impl_->prepare(sizes); }

std::vector<Shape> Executable::output_shapes(const std::vector<std::int64_t> &sizes) const {
  return impl_->lowering().signature(sizes)->outputs;
}

} // namespace gridfold
