#pragma once

#include "bench/check.cuh"
#include "bench/timing.h"

#include <memory>

namespace gridfold::bench {

/// A CUB call as a job, with its scratch allocated now.
template <class Call> Job with_scratch(Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  return [call, bytes, scratch = std::make_shared<Memory>(bytes)]() mutable {
    check(call(scratch->get(), bytes));
  };
}

} // namespace gridfold::bench
