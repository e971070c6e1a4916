// A fold along its runs. A thread computes a chunk of operands, climbs their tree, and adds the total to its
// spine. Cheap operands take the first three levels in registers, as *sheaves*. Threads share out a long run
// in blocks of the tree, whose totals one of them then folds.
//
// Segments all lie on one tree. So those within a chunk share one climb, and each then joins a few of its
// nodes. Short rows are padded to a power of two, and climb side by side.
#include "runtime/cpu/run_hand.h"
#include "runtime/cpu/skeletons.h"

#include <algorithm>

namespace gridfold::runtime::cpu {
namespace {

using codegen::cpu::band;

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
    return runs.boundaries() ? batch_segments(runs, first, end - first) : batch_rows(first, end - first);
  }

  void fold_block(const Stretch &run, std::int64_t block, std::int64_t which, const Columns &totals) {
    const auto [from, to] = run.block(block, which);
    columns.copy(total_of(run, from, to), totals, which);
  }

  void join_blocks(const Stretch &run, std::int64_t block, const Columns &totals) {
    complete(run, fold_blocks(run, block, totals, combine));
  }

private:
  std::int64_t batch_segments(const Runs &runs, std::int64_t first, std::int64_t most) {
    const Job &job = worker.job;
    if (job.layout.reads_segment || !job.has(Entry::Between))
      return 0;
    const std::int64_t *boundaries = runs.boundaries() + first;
    const std::int64_t from = boundaries[0];
    const std::int64_t origin = from & -job.layout.chunk;
    most = std::min(most, tree_room - codegen::cpu::tree_lanes);
    const std::int64_t *end = std::upper_bound(boundaries, boundaries + most + 1, origin + job.layout.chunk);
    if (!is_seeded)
      end = std::min(end - 1, std::adjacent_find(boundaries, end)) + 1;
    const std::int64_t count = end - boundaries - 1;
    if (count == 0)
      return 0;
    const std::int64_t to = boundaries[count];
    worker.walk(Entry::Element, columns, from, to - from, 0, tree.start(from, to));
    tree.climb(runs.widest());
    tree.show_levels(origin);
    const std::int64_t seeds = seed();
    worker.edges = boundaries;
    worker.position = origin;
    worker.ahead = to;
    worker.call(Entry::Between, columns, count, seeds, 0, tree_slot + tree_room);
    finish_batch(first, count, tree_slot + tree_room);
    return count;
  }

  /// Calls an Element or a Sheaf step for so many elements.
  void take(Entry entry, std::int64_t start, std::int64_t count, std::int64_t result) {
    using codegen::cpu::leap;
    constexpr std::int64_t shortest_part = 2048;
    constexpr std::int64_t lead = 4 * shortest_part;
    if (entry == Entry::Element) {
      worker.walk(entry, columns, start, count, 0, result);
      return;
    }
    const std::int64_t streams = std::ssize(worker.job.layout.streams) + std::ssize(body.each.targets);
    const std::int64_t most = band / std::clamp<std::int64_t>(streams, 1, band);
    worker.for_strips(start, count, [&](std::int64_t done, std::int64_t strip) {
      const std::int64_t ways = std::clamp<std::int64_t>(strip / shortest_part, 1, most);
      const std::int64_t part = divide_up(strip, ways * least_leap) * least_leap;
      worker.ahead = worker.position + lead;
      worker.call(entry, columns, strip / leap, 0, part / leap, result + (done / leap));
    });
  }

  /// Takes the sheaves of some rows, which go so many slots apart.
  void take_bands(std::int64_t first, std::int64_t rows, std::int64_t stride) {
    const Job &job = worker.job;
    const std::size_t axis = job.extents.size() - 2;
    worker.strip_step = job.length;
    for (std::int64_t row = 0; row < rows;) {
      const std::int64_t start = (first + row) * job.length;
      const std::int64_t result = tree_slot + (row * stride);
      worker.go_to(start);
      if (row + band <= rows && worker.coordinates[axis] + band <= job.extents[axis]) {
        worker.call(Entry::Band, columns, job.length / codegen::cpu::leap, 0, stride, result);
        row += band;
      } else {
        take(Entry::Sheaf, start, job.length, result);
        ++row;
      }
    }
  }

  std::int64_t batch_rows(std::int64_t first, std::int64_t most) {
    const Job &job = worker.job;
    const std::int64_t length = job.length;
    const Entry entry = job.has(Entry::Sheaf) && length % least_leap == 0 ? Entry::Sheaf : Entry::Element;
    const std::int64_t nodes = entry == Entry::Sheaf ? length / codegen::cpu::leap : length;
    const auto stride = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(nodes));
    const std::int64_t rows = std::min(most, job.layout.chunk / stride);
    if (length == 0 || rows < 2)
      return 0;
    // What pads a row is never used, but a subnormal there would be slow.
    if (stride > nodes && !std::exchange(is_cleared_, true))
      columns.clear(tree_slot, tree_room);
    if (entry == Entry::Sheaf && job.has(Entry::Band))
      take_bands(first, rows, stride);
    else if (stride == nodes && !job.layout.reads_segment)
      take(entry, first * length, rows * length, tree_slot);
    else
      for (worker.segment = first; worker.segment < first + rows; ++worker.segment)
        take(entry, worker.segment * length, length, tree_slot + ((worker.segment - first) * stride));

    std::int64_t lower = tree_slot;
    std::int64_t upper = tree_slot + tree_room;
    climb_rows(rows, nodes, stride, lower, upper);
    if (is_seeded) {
      columns.fill(seed(), upper, rows);
      combine(upper, lower, lower, rows);
    }
    finish_batch(first, rows, lower);
    return rows;
  }

  /// The levels take turns between two places. The totals end in `lower`.
  void climb_rows(std::int64_t rows, std::int64_t count, std::int64_t stride, std::int64_t &lower,
                  std::int64_t &upper) {
    using codegen::cpu::leap;
    for (; stride > 1; std::swap(lower, upper)) {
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
    // Sheaves leave room for a longer chunk.
    const bool has_sheaves = worker.job.has(Entry::Sheaf) && to - from >= least_leap;
    const std::int64_t chunk = worker.job.layout.chunk * (has_sheaves ? codegen::cpu::leap : 1);
    const auto take_at = [&](Entry entry, std::int64_t position, std::int64_t count, std::int64_t result) {
      take(entry, run.element_at(position), count, result);
    };
    worker.segment = run.number;
    spine.restart();
    for (std::int64_t edge = from; edge < to;) {
      const std::int64_t start = std::exchange(edge, std::min(to, (edge & -chunk) + chunk));
      if (has_sheaves)
        tree.start_in_sheaves(start, edge, take_at);
      else
        take_at(Entry::Element, start, edge - start, tree.start(start, edge));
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
    job.team.spread(runs.threads_for(run), run.blocks(block), [&](Tickets &tickets) {
      FoldHand hand(job);
      for (std::int64_t which = 0; tickets.take(which);)
        hand.fold_block(run, block, which, totals);
    });
    FoldHand(job).join_blocks(run, block, totals);
  });
}

} // namespace gridfold::runtime::cpu
