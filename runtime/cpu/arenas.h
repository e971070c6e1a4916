// All that touches oneTBB.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

namespace gridfold::runtime::cpu {

int cores_in_affinity();

/// Makes so many calls of `work`, in the process's arena of that many threads, and waits for them. In the
/// child of a `fork` it makes one, on the calling thread.
void call_in_arena(int threads, int calls, llvm::function_ref<void()> work);

/// Within such a call, the thread's number in the arena. A thread mostly keeps that from one call to the
/// next.
int seat_in_arena();

} // namespace gridfold::runtime::cpu
