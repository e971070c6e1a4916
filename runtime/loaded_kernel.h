#pragma once

#include "analysis/occupancy.h"
#include "codegen/nvrtc.h"
#include "runtime/context.h"

namespace gridfold::runtime {

/// A kernel in a context. The driver answers its occupancy questions.
class LoadedKernel final : public analysis::OccupancySource {
public:
  LoadedKernel(std::shared_ptr<const Context> context, const codegen::Binary &binary,
               const std::string &name);

  CUfunction function() const { return function_; }

  Resources resources() const override { return resources_; }
  Occupancy occupancy(int block, std::size_t dynamic_smem) const override;
  BestBlock best_block(analysis::SmemFunction smem, int block_limit) const override;

private:
  struct Unload {
    std::shared_ptr<const Context> context;
    void operator()(CUmodule module) const;
  };

  std::shared_ptr<const Context> context_;
  std::unique_ptr<CUmod_st, Unload> module_;
  CUfunction function_ = nullptr;
  Resources resources_;
};

} // namespace gridfold::runtime
