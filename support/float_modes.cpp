#include "support/float_modes.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/SaveAndRestore.h>

#include <cfenv>

namespace gridfold {
namespace {

thread_local bool has_set_modes = false;

} // namespace

bool has_default_float_modes() { return has_set_modes; }

// Compilers move arithmetic across a change of modes, but not out of a call that they cannot see into.
void with_default_float_modes(llvm::function_ref<void()> work) {
  femode_t own;
  fegetmode(&own);
  fesetmode(FE_DFL_MODE);
  const auto restore = llvm::make_scope_exit([&] { fesetmode(&own); });
  const llvm::SaveAndRestore<bool> within(has_set_modes, true);
  work();
}

} // namespace gridfold
