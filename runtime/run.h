#pragma once

#include <gridfold/runtime/executable.h>

namespace gridfold::runtime {

/// What an Execution is, on either back end.
class Run {
public:
  virtual ~Run() = default;
  virtual Backend backend() const = 0;
  virtual void launch() = 0;
  virtual void wait() = 0;
  virtual const std::vector<Array> &outputs() = 0;
};

} // namespace gridfold::runtime
