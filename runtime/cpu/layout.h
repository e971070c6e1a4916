// How a kernel goes through its space on a CPU. None of it changes a result.
#pragma once

#include "analysis/fusion/shape_of.h"

#include <gridfold/runtime/executable.h>

namespace gridfold::runtime::cpu {

constexpr int least_chunk = 64;

struct Layout {
  /// The axis that a vector's lanes lie along, unless that is the last.
  std::optional<unsigned> lane_axis = {};
  /// For a map that transposes: the other axis of its tiles.
  std::optional<unsigned> tile_axis = {};
  /// For a fold of rows or segments: whether its operator is harmless on any operands, so that neighbours
  /// may climb together; and whether its elements ask which of those they are in.
  bool is_harmless = false;
  bool reads_segment = false;
  /// For a fold of rows: whether it gains by reading a few of them side by side.
  bool has_bands = false;
  /// For a fold or a permute: the arguments that it reads at its own position.
  llvm::SmallVector<analysis::Leaf, 2> streams = {};
  /// How many elements a thread works on at a time. It is a power of two.
  std::int64_t chunk = 0;
  /// Whether there is a chunk of them, or may be.
  bool is_long = false;
  /// What an element costs, in instructions.
  int cost = 0;
  /// For a permute: whether its own loops may use the widest vectors.
  bool is_native = true;
  /// In a loop, threads are still spinning from the last kernel, and have its data in their caches.
  bool finds_threads_awake = false;
  /// For a plan.
  std::string_view name = {};
  std::string_view reason = {};

  /// How many threads so many elements are worth.
  int threads_for(std::int64_t elements, int most) const;
};

Layout lay_out(const analysis::Kernel &kernel, const analysis::ShapeOf &shape_of, const CpuOptions &options);

/// Whether a chain's rows are empty or too few for so many threads, or a pass would go across them.
bool must_part(const analysis::Kernel &chain, const analysis::ShapeOf &shape_of, const CpuOptions &options,
               int threads);

} // namespace gridfold::runtime::cpu
