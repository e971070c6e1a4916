#pragma once

namespace gridfold::tool {

/// While any of these lives, a signal that would end the command waits, so that destructors can clean up. The
/// last one to go lets it act. Signals that are ignored or have a handler are left alone. For the main
/// thread.
class DeferredInterrupts {
public:
  DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts &) = delete;
  DeferredInterrupts &operator=(const DeferredInterrupts &) = delete;
  ~DeferredInterrupts();

  /// Long work should ask, and throw.
  static bool is_pending();
};

} // namespace gridfold::tool
