#include <gridfold/typed/expr.h>

#include "support/error.h"

namespace gridfold::detail {
namespace {

Trace *&innermost() {
  static thread_local Trace *trace = nullptr;
  return trace;
}

} // namespace

Trace::Trace() : outer_(std::exchange(innermost(), this)) {}
Trace::~Trace() { innermost() = outer_; }

Builder &Trace::builder() {
  if (!innermost())
    fail(ErrorKind::InvalidProgram,
         "trace: typed operations work only inside a lambda that gf::compile is running");
  return innermost()->builder_;
}

} // namespace gridfold::detail
