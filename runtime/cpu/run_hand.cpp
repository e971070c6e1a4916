#include "runtime/cpu/run_hand.h"

namespace gridfold::runtime::cpu {
namespace {

llvm::SmallVector<Primitive, 8> both_of(llvm::ArrayRef<Primitive> first, llvm::ArrayRef<Primitive> second) {
  llvm::SmallVector<Primitive, 8> both(first.begin(), first.end());
  both.append(second.begin(), second.end());
  return both;
}

} // namespace

RunHand::RunHand(const Job &job, llvm::ArrayRef<Primitive> side, int trees, bool nests_left)
    : body(*combining_of(job.kernel)), is_seeded(job.has(Entry::Seed)),
      tree_room(ChunkTree::slots_for(std::min(job.layout.chunk, job.size))), worker(job),
      columns(both_of(body.op.accumulator, side), tree_slot + (trees * tree_room)),
      combine{worker, columns.slice(0, body.op.accumulator.size())},
      spine(combine, spine_slot, 1, nests_left), tree(combine, Entry::Climb, tree_slot) {}

std::int64_t RunHand::seed() {
  if (!std::exchange(has_seed_, true)) {
    columns.clear(seed_slot);
    worker.call(Entry::Seed, columns, 1, 0, 0, seed_slot);
  }
  return seed_slot;
}

void RunHand::finish(const Stretch &run, std::int64_t total) {
  worker.segment = run.number;
  worker.any = run.from < run.to ? 1 : 0;
  worker.end = run.end;
  worker.call(Entry::Finish, columns, 1, total);
}

std::int64_t RunHand::fold_blocks(const Stretch &run, std::int64_t block, const Columns &totals,
                                  const Combiner &combine) {
  Spine blocks(combine, spine_slot, 1, false);
  for (std::int64_t i = 0, count = run.blocks(block); i < count; ++i) {
    totals.copy(i, combine.columns, blocks.next());
    blocks.push(run.block(block, i).second);
  }
  return blocks.total(spare_slot);
}

} // namespace gridfold::runtime::cpu
