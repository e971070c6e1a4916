// A caller's thread may flush subnormals, round another way or trap: PyTorch has a switch for the first, and
// loading a library that was built with -ffast-math can set it. No result may depend on that.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

namespace gridfold {

/// Calls `work` under the C library's default floating-point modes, and then restores the thread's own.
void with_default_float_modes(llvm::function_ref<void()> work);

/// Whether this thread is within such a call.
bool has_default_float_modes();

/// For one value. Within such a call it costs next to nothing.
template <class Work> auto in_default_float_modes(const Work &work) {
  if (has_default_float_modes())
    return work();
  decltype(work()) result{};
  with_default_float_modes([&] { result = work(); });
  return result;
}

} // namespace gridfold
