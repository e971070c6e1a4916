// A fold along its runs. A thread computes a chunk of operands, climbs their tree, and adds the total to its
// spine. Threads share out a long run in blocks of the tree, whose totals one of them then folds.
//
// Segments all lie on one tree. So those within a chunk share one climb, and each then joins a few of its
// nodes. Short rows are padded to a power of two, and climb side by side.
#include "runtime/cpu/run_hand.h"
#include "runtime/cpu/skeletons.h"

#include <algorithm>

namespace gridfold::runtime::cpu {
namespace {

class FoldHand : RunHand {
public:
  // The second tree's room holds the totals of a batch.
  explicit FoldHand(const Job &job) : RunHand(job, {}, 2, false) {}

  void operator()(const Stretch &run) {
    if (run.from == run.to)
      finish(run, seed());
    else
      complete(run, total_of(run, run.from, run.to));
  }

  /// Folds some of the runs from `first` up to `end` together, and returns how many.
  std::int64_t batch(const Runs &runs, std::int64_t first, std::int64_t end) {
    if (!worker.job.layout.is_harmless)
      return 0;
    if (const std::int64_t *boundaries = runs.boundaries())
      return batch_segments(boundaries + first, first, end - first);
    return batch_rows(first, end - first);
  }

  void fold_block(const Stretch &run, std::int64_t block, std::int64_t which, const Columns &totals) {
    const auto [from, to] = run.block(block, which);
    columns.copy(total_of(run, from, to), totals, which);
  }

  void join_blocks(const Stretch &run, std::int64_t block, const Columns &totals) {
    complete(run, fold_blocks(run, block, totals, combine));
  }

private:
  std::int64_t batch_segments(const std::int64_t *boundaries, std::int64_t first, std::int64_t most) {
    // The room of even the least tree holds so many.
    constexpr std::int64_t most_batched = 8 * std::int64_t{least_chunk};
    const Job &job = worker.job;
    if (job.layout.reads_segment || !job.has(Entry::Between))
      return 0;
    const std::int64_t from = boundaries[0];
    const std::int64_t origin = from & -job.layout.chunk;
    const std::int64_t *end = std::upper_bound(boundaries, boundaries + std::min(most, most_batched) + 1,
                                               origin + job.layout.chunk);
    if (!is_seeded)
      end = std::min(end - 1, std::adjacent_find(boundaries, end)) + 1;
    const std::int64_t count = end - boundaries - 1;
    if (count == 0)
      return 0;
    const std::int64_t to = boundaries[count];
    std::array<std::int32_t, most_batched + 1> edges;
    std::transform(boundaries, end, edges.begin(),
                   [origin](std::int64_t edge) { return static_cast<std::int32_t>(edge - origin); });
    const std::int64_t padded = divide_up(count, codegen::cpu::tree_lanes) * codegen::cpu::tree_lanes;
    std::fill_n(&edges[count] + 1, padded - count, edges[count]);

    worker.walk(Entry::Element, columns, from, to - from, 0, tree.start(from, to));
    tree.climb();
    tree.total_between(origin, edges.data(), padded, seed(), tree_slot + tree_room);
    finish_batch(first, count, tree_slot + tree_room);
    return count;
  }

  std::int64_t batch_rows(std::int64_t first, std::int64_t most) {
    const Job &job = worker.job;
    const std::int64_t length = job.length;
    const auto stride = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(length));
    const std::int64_t rows = std::min(most, job.layout.chunk / stride);
    if (length == 0 || rows < 2)
      return 0;
    // What pads a row is never used, but a subnormal there would be slow.
    if (stride > length && !std::exchange(is_cleared_, true))
      columns.clear(tree_slot, tree_room);
    if (stride == length && !job.layout.reads_segment)
      worker.walk(Entry::Element, columns, first * length, rows * length, 0, tree_slot);
    else
      for (worker.segment = first; worker.segment < first + rows; ++worker.segment)
        worker.walk(Entry::Element, columns, worker.segment * length, length, 0,
                    tree_slot + ((worker.segment - first) * stride));

    std::int64_t lower = tree_slot;
    std::int64_t upper = tree_slot + tree_room;
    climb_rows(rows, stride, lower, upper);
    if (is_seeded) {
      columns.fill(seed(), upper, rows);
      combine(upper, lower, lower, rows);
    }
    finish_batch(first, rows, lower);
    return rows;
  }

  /// The levels take turns between two places. The totals end in `lower`.
  void climb_rows(std::int64_t rows, std::int64_t stride, std::int64_t &lower, std::int64_t &upper) {
    using codegen::cpu::leap;
    for (std::int64_t count = worker.job.length; stride > 1; std::swap(lower, upper)) {
      const bool leaps = worker.job.has(Entry::Leap) && count % leap == 0 && rows * stride % least_leap == 0;
      const std::int64_t fan = leaps ? leap : 2;
      worker.call(leaps ? Entry::Leap : Entry::Climb, columns, rows * stride / fan, lower, 0, upper);
      for (std::int64_t row = 0; count % 2 != 0 && row < rows; ++row)
        columns.copy(lower + (row * stride) + count - 1, upper + (row * stride / 2) + (count / 2));
      count = divide_up(count, fan);
      stride /= fan;
    }
  }

  void finish_batch(std::int64_t first, std::int64_t count, std::int64_t totals) {
    worker.segment = first;
    worker.any = 1;
    worker.call(Entry::Finish, columns, count, totals);
  }

  std::int64_t total_of(const Stretch &run, std::int64_t from, std::int64_t to) {
    const std::int64_t chunk = worker.job.layout.chunk;
    worker.segment = run.number;
    spine.restart();
    for (std::int64_t edge = from; edge < to;) {
      const std::int64_t start = std::exchange(edge, std::min(to, (edge & -chunk) + chunk));
      worker.walk(Entry::Element, columns, run.element_at(start), edge - start, 0, tree.start(start, edge));
      if (edge - start == to - from)
        return tree.total();
      columns.copy(tree.total(), spine.next());
      spine.push(edge);
    }
    return spine.total(spare_slot);
  }

  void complete(const Stretch &run, std::int64_t total) {
    if (is_seeded)
      combine(seed(), total, total);
    finish(run, total);
  }

  bool is_cleared_ = false;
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
