#pragma once

#include <gridfold/runtime/executable.h>
#include <gridfold/support/error.h>

#include <exception>
#include <utility>

namespace gridfold::runtime {

/// What an Execution is, on any back end.
class Run {
public:
  virtual ~Run() = default;
  virtual Backend backend() const = 0;
  virtual void launch() = 0;
  virtual void wait() = 0;
  virtual const std::vector<Array> &outputs() = 0;
};

/// For a run that meets its faults on the host, within `launch`, and must report them when it is awaited.
class DeferredFault {
public:
  /// An earlier launch's fault stands until it has been reported.
  template <class Launch> void guard(const Launch &launch) {
    if (std::exchange(reported_, false))
      fault_ = nullptr;
    try {
      launch();
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::Fault)
        throw;
      fault_ = std::current_exception();
    }
  }

  void report() {
    reported_ = true;
    if (fault_)
      std::rethrow_exception(fault_);
  }

private:
  std::exception_ptr fault_;
  bool reported_ = false;
};

} // namespace gridfold::runtime
