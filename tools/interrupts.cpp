#include "tools/interrupts.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace gridfold::tool {
namespace {

std::atomic<int> deferred_signal = 0;
int deferrals = 0;

void defer_signal(int signal) { deferred_signal = signal; }

// Blocking would not do: CUDA's threads would take the signal. With no SA_RESTART, a wait for a pipe ends.
void swap_handlers(void (*from)(int), void (*to)(int)) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ})
    if (struct sigaction action{}; sigaction(signal, nullptr, &action) == 0 && action.sa_handler == from) {
      action.sa_handler = to;
      action.sa_flags = 0;
      sigaction(signal, &action, nullptr);
    }
}

} // namespace

DeferredInterrupts::DeferredInterrupts() {
  if (deferrals++ == 0)
    swap_handlers(SIG_DFL, defer_signal);
}

DeferredInterrupts::~DeferredInterrupts() {
  if (--deferrals > 0)
    return;
  swap_handlers(defer_signal, SIG_DFL);
  if (is_pending())
    std::raise(deferred_signal);
}

bool DeferredInterrupts::is_pending() { return deferred_signal != 0; }

} // namespace gridfold::tool
