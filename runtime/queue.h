#pragma once

#include "runtime/context.h"

#include <memory>

namespace gridfold::runtime {

/// A CUDA stream. Its context must be current for every call but the destructor.
class Queue {
public:
  enum class Kind : std::uint8_t { Default, Own };

  Queue(std::shared_ptr<const Context> context, Kind kind);
  Queue(const Queue &) = delete;
  Queue &operator=(const Queue &) = delete;
  ~Queue();

  const Context &context() const { return *context_; }
  const Driver &driver() const { return context_->driver(); }
  CUstream handle() const { return handle_; }

  /// Makes later work here wait for all that `other` holds now. The host does not wait.
  void wait_for(const Queue &other) const;
  void synchronize() const;

private:
  std::shared_ptr<const Context> context_;
  Kind kind_;
  CUstream handle_ = nullptr;
  /// Threads may share it: recording it again only moves it later.
  CUevent progress_ = nullptr;
};

} // namespace gridfold::runtime
