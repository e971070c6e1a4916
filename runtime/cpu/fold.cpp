// A fold along its runs. A thread computes a chunk of operands, climbs their tree, and adds the total to its
// spine. Threads share out a long run in blocks of the tree, whose totals one of them then folds.
//
// Segments all lie on one tree. So those within a chunk share one climb, and each then joins a few of its
// nodes.
#include "runtime/cpu/run_hand.h"
#include "runtime/cpu/skeletons.h"

namespace gridfold::runtime::cpu {
namespace {

class FoldHand : RunHand {
public:
  // The second tree's room holds the totals of a batch.
  explicit FoldHand(const Job &job) : RunHand(job, {}, 2, false) {}

  void operator()(const Stretch &run) {
    const std::int64_t chunk = worker.job.layout.chunk;
    const auto is_in_one_chunk = [&](std::int64_t from) { return run.to - (from & -chunk) <= chunk; };
    if (worker.job.layout.batches && is_in_one_chunk(run.from) && (is_seeded || run.from < run.to)) {
      if (!edges_.empty() && (run.number != first_ + std::ssize(edges_) - 1 ||
                              std::ssize(edges_) > most_batched || !is_in_one_chunk(edges_.front())))
        catch_up();
      if (edges_.empty()) {
        first_ = run.number;
        edges_.push_back(run.from);
      }
      edges_.push_back(run.to);
    } else if (run.from == run.to) {
      finish(run, seed());
    } else {
      complete(run, total_of(run, run.from, run.to));
    }
  }

  /// Folds the batch of segments that it has put off.
  void catch_up() {
    if (edges_.empty())
      return;
    const std::int64_t totals = tree_slot + tree_room;
    const std::int64_t count = std::ssize(edges_) - 1;
    const std::int64_t from = edges_.front();
    worker.walk(Entry::Element, columns, from, edges_.back() - from, 0, tree.start(from, edges_.back()));
    tree.climb();
    for (std::int64_t i = 0; i < count; ++i) {
      if (edges_[i] == edges_[i + 1])
        columns.copy(seed(), totals + i);
      else if (const std::int64_t total =
                   tree.total_between(edges_[i], edges_[i + 1], totals + i, spare_slot);
               is_seeded)
        combine(seed(), total, totals + i);
      else
        columns.copy(total, totals + i);
    }
    worker.segment = first_;
    worker.any = 1;
    worker.call(Entry::Finish, columns, count, totals);
    edges_.clear();
  }

  void fold_block(const Stretch &run, std::int64_t block, std::int64_t which, const Columns &totals) {
    const auto [from, to] = run.block(block, which);
    columns.copy(total_of(run, from, to), totals, which);
  }

  void join_blocks(const Stretch &run, std::int64_t block, const Columns &totals) {
    complete(run, fold_blocks(run, block, totals, combine));
  }

private:
  std::int64_t total_of(const Stretch &run, std::int64_t from, std::int64_t to) {
    const std::int64_t chunk = worker.job.layout.chunk;
    worker.segment = run.number;
    spine.restart();
    for (std::int64_t edge = from; edge < to;) {
      const std::int64_t start = std::exchange(edge, std::min(to, (edge & -chunk) + chunk));
      worker.walk(Entry::Element, columns, run.element_at(start), edge - start, 0, tree.start(start, edge));
      if (edge - start == to - from)
        return tree.climb();
      columns.copy(tree.climb(), spine.next());
      spine.push(edge);
    }
    return spine.total(spare_slot);
  }

  void complete(const Stretch &run, std::int64_t total) {
    if (is_seeded)
      combine(seed(), total, total);
    finish(run, total);
  }

  /// The room of even the least tree holds so many.
  static constexpr std::int64_t most_batched = 4 * std::int64_t{least_chunk};
  /// The number of the batch's first segment, where each starts, and where the last ends.
  std::int64_t first_ = 0;
  std::vector<std::int64_t> edges_;
};

} // namespace

void run_fold(const Job &job) {
  const Runs runs(job);
  runs.share<FoldHand>([&](const Stretch &run) {
    const auto share =
        static_cast<std::int64_t>(std::bit_floor<std::uint64_t>((run.to - run.from) / job.tasks()));
    const std::int64_t block = std::max<std::int64_t>(share, least_chunk);
    const Columns totals(combining_of(job.kernel)->op.accumulator, run.blocks(block));
    job.team.share(runs.threads_for(run), run.blocks(block), [&](Tickets &tickets) {
      FoldHand hand(job);
      for (std::int64_t which = 0; tickets.take(which);)
        hand.fold_block(run, block, which, totals);
    });
    FoldHand(job).join_blocks(run, block, totals);
  });
}

} // namespace gridfold::runtime::cpu
