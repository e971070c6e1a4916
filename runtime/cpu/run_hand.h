// What one thread needs to take a fold or a scan along its runs.
#pragma once

#include "runtime/cpu/chunk_tree.h"
#include "runtime/cpu/runs.h"

namespace gridfold::runtime::cpu {

class RunHand {
public:
  RunHand(const RunHand &) = delete;
  RunHand &operator=(const RunHand &) = delete;

protected:
  // The plan of its slots. A spine of any length ends before the tree.
  static constexpr std::int64_t seed_slot = 0;
  static constexpr std::int64_t spare_slot = 1;
  static constexpr std::int64_t spine_slot = 2;
  static constexpr std::int64_t tree_slot = 2 * least_chunk;

  /// The columns of `side` follow the accumulator's. There is room for `trees` trees.
  RunHand(const Job &job, llvm::ArrayRef<Primitive> side, int trees, bool nests_left);

  /// Works out the seed when it is first wanted. With none, this slot has zeros, from which a count starts.
  std::int64_t seed();
  /// Writes what comes of a run's total.
  void finish(const Stretch &run, std::int64_t total);
  /// Starts a spine afresh on the totals of a run's blocks, and returns the slot with their total.
  static std::int64_t fold_blocks(const Stretch &run, std::int64_t block, const Columns &totals,
                                  const Combiner &combine);

  const analysis::Combining &body;
  const bool is_seeded;
  /// The slots of one tree.
  const std::int64_t tree_room;
  Worker worker;
  Columns columns;
  Combiner combine;
  Spine spine;
  ChunkTree tree;

private:
  bool has_seed_ = false;
};

} // namespace gridfold::runtime::cpu
