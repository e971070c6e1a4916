#pragma once

#include "analysis/device/occupancy.h"
#include "codegen/cuda/nvrtc.h"
#include "runtime/cuda/context.h"

#include <atomic>

namespace gridfold::runtime {

/// A kernel in a context. The driver answers its occupancy questions.
class LoadedKernel final : public analysis::OccupancySource {
public:
  /// Loads it, and opts in to all the shared memory that it can have.
  LoadedKernel(std::shared_ptr<const Context> context, const codegen::Binary &binary, const std::string &name,
               int required_threads = 0);
  /// Borrows the caller's function, and leaves it as it is.
  LoadedKernel(std::shared_ptr<const Context> context, CUfunction function);

  CUfunction function() const { return function_; }

  KernelAttributes attributes() const override;
  Occupancy occupancy(int block, std::size_t dynamic_smem) const override;
  BestBlock best_block(analysis::SmemFunction smem, int block_limit) const override;

  void set(CUfunction_attribute which, int value);
  void set(CachePreference preference);

private:
  struct Unload {
    std::shared_ptr<const Context> context;
    void operator()(CUmodule module) const;
  };

  // The context must be current for these.
  int attribute(CUfunction_attribute which) const;
  int active_blocks(int block, std::size_t dynamic_smem) const;

  std::shared_ptr<const Context> context_;
  std::unique_ptr<CUmod_st, Unload> module_;
  CUfunction function_ = nullptr;
  // The driver reports none of these.
  int barriers_ = 1;
  int required_threads_ = 0;
  std::atomic<CachePreference> cache_preference_ = CachePreference::None;
};

} // namespace gridfold::runtime
