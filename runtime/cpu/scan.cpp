// A scan along its runs, in one pass over memory. A thread computes a chunk of operands, and climbs their
// tree. The spine before the chunk then gives what it needs for the running values: its nodes for float sums,
// which nest right, and their prefix for the way down the tree, which nests all else left.
//
// Threads take the chunks of a long run in order. Each has a spine of its own, to which it adds the totals
// that the others have put in a ledger. It then takes its next chunk, and has that fetched while it works out
// the running values.
#include "runtime/cpu/ledger.h"
#include "runtime/cpu/run_hand.h"
#include "runtime/cpu/skeletons.h"

namespace gridfold::runtime::cpu {
namespace {

llvm::ArrayRef<Primitive> side_leaves(const Job &job) {
  const std::optional<analysis::SideFolds> &side = job.kernel.as<analysis::ScanBody>()->side;
  return side ? llvm::ArrayRef<Primitive>(side->op.accumulator) : llvm::ArrayRef<Primitive>();
}

/// Room for the side folds' total of each chunk.
Columns side_totals_for(const Job &job, const Stretch &run) {
  return side_leaves(job).empty() ? Columns() : Columns(side_leaves(job), run.blocks(job.layout.chunk));
}

class ScanHand : RunHand {
public:
  // The second tree's room holds the float sums while the first is needed, and the nodes that they add.
  explicit ScanHand(const Job &job)
      : RunHand(job, side_leaves(job), 2, job.has(Entry::Descend)), nests_left_(job.has(Entry::Descend)),
        chunk_(job.layout.chunk), sum_nodes_(tree_slot + tree_room),
        reduce_{worker, columns.slice(combine.columns.size(), side_leaves(job).size()), Entry::SideCombine},
        side_tree_(reduce_, Entry::SideClimb, tree_slot) {}

  void operator()(const Stretch &run) {
    const Columns side_totals = side_totals_for(worker.job, run);
    spine.restart();
    for (std::int64_t which = 0, count = run.blocks(chunk_); which < count; ++which) {
      start_chunk(run, which);
      push_chunk(run, which);
      // Beyond a run's end lies the next.
      end_chunk(run, which, side_totals, run.element_at(run.block(chunk_, which).second));
    }
    if (run.from == run.to && worker.job.has(Entry::Finish))
      finish(run, seed());
    finish_side(run, side_totals);
  }

  static std::int64_t batch(const Runs &, std::int64_t, std::int64_t) { return 0; }

  /// Takes some of the chunks of a run that threads share.
  void take_part(const Stretch &run, const Columns &side_totals, Ledger &ledger, Tickets &tickets) {
    Ledger::Reader reader(ledger, tickets);
    std::int64_t next = 0;
    for (bool goes_on = reader.take(next); goes_on;) {
      const std::int64_t which = next;
      start_chunk(run, which);
      if (top_)
        ledger.post(which, combine.columns, *top_);
      goes_on = reader.take(next);
      reader.catch_up(
          which, combine.columns, [&] { return spine.next(); },
          [&](std::int64_t other) { spine.push(run.block(chunk_, other).second); });
      push_chunk(run, which);
      end_chunk(run, which, side_totals, run.element_at(run.block(chunk_, next).first));
    }
  }

  void finish_side(const Stretch &run, const Columns &side_totals) {
    if (side_totals.size() == 0)
      return;
    reduce_.columns.clear(spare_slot);
    worker.any = run.from < run.to ? 1 : 0;
    worker.call(Entry::SideFinish, reduce_.columns, 1,
                run.from < run.to ? fold_blocks(run, chunk_, side_totals, reduce_) : spare_slot);
  }

private:
  /// With fewer elements, it takes longer to build all the levels of the tree than that saves.
  static constexpr std::int64_t least_accrued = 512;

  /// Gets as far as its total.
  void start_chunk(const Stretch &run, std::int64_t which) {
    const auto [from, to] = run.block(chunk_, which);
    values_ = tree.start(from, to);
    worker.segment = run.number;
    const Job &job = worker.job;
    const std::int64_t start = run.element_at(from);
    const std::int64_t count = to - from;
    const bool takes_seed = which == 0 && is_seeded;
    accrues_ = job.has(Entry::Accrue) && from % chunk_ == 0 && count >= std::min(chunk_, least_accrued);
    if (accrues_ && job.has(Entry::Sheaf) && !takes_seed && count % least_leap == 0) {
      const std::int64_t sheaves = count / codegen::cpu::leap;
      top_ = tree.climb_from_sheaves([&](std::int64_t result) {
        worker.go_to(start);
        worker.call(Entry::Sheaf, columns, sheaves, values_, sheaves, result);
      });
      return;
    }
    worker.walk(Entry::Element, columns, start, count, 0, values_);
    if (takes_seed)
      combine(seed(), values_, values_);
    top_.reset();
    if (accrues_)
      top_ = tree.leap_and_climb();
    else if (nests_left_ || to < run.to)
      top_ = nests_left_ ? tree.climb() : tree.total();
  }

  /// Keeps what it needs of the spine before the chunk, and then adds the chunk to that.
  void push_chunk(const Stretch &run, std::int64_t which) {
    before_ = spine.heights;
    for (std::size_t node = 0; node < before_.size(); ++node)
      combine.columns.copy(spine.node(node), sum_nodes_ + static_cast<std::int64_t>(node));
    if (nests_left_ && which > 0)
      combine.columns.copy(spine.prefix(), spare_slot);
    if (top_) {
      combine.columns.copy(*top_, spine.next());
      spine.push(run.block(chunk_, which).second);
    }
  }

  /// `next` is the first element that this thread will take afterwards, which need not exist.
  void end_chunk(const Stretch &run, std::int64_t which, const Columns &side_totals, std::int64_t next) {
    const auto [from, to] = run.block(chunk_, which);
    const std::int64_t count = to - from;
    const std::int64_t values = values_;
    ahead_ = run.is_reversed ? next - count + 1 : next;
    find_running_values(from, to, values, before_, top_);
    combine.columns.copy(which == 0 ? seed() : spare_slot, values - 1);
    const std::int64_t written = accrues_ ? accrue(run, from, count) : 0;
    worker.walk(Entry::Each, columns, run.element_at(from + written), count - written, values + written - 1,
                side_tree_.start(from, to));
    if (side_totals.size() > 0)
      reduce_.columns.copy(side_tree_.climb(), side_totals, which);
    if (to == run.to)
      finish(run, values + count - 1);
  }

  /// Writes for all of a chunk but its last block, and returns how many elements that is.
  std::int64_t accrue(const Stretch &run, std::int64_t from, std::int64_t count) {
    const auto block = static_cast<std::int64_t>(codegen::cpu::sum_block_bytes / columns.bytes_of(0));
    tree.show_levels(from);
    worker.nodes = std::ssize(before_);
    worker.go_to(run.element_at(from));
    worker.ahead = ahead_;
    worker.call(Entry::Accrue, columns, count, values_, sum_nodes_);
    return (count - 1) & -block;
  }

  /// It puts the one before the chunk in the spare slot. Unless they are to accrue, the rest replace the
  /// operands.
  void find_running_values(std::int64_t from, std::int64_t to, std::int64_t values,
                           const Spine::Heights &before, std::optional<std::int64_t> top) {
    const std::vector<bool> &is_sum = body.op.nesting.sums;
    const std::int64_t sums = nests_left_ ? values + tree_room : values;
    for (std::size_t leaf = 0; leaf < is_sum.size(); ++leaf) {
      if (is_sum[leaf] && body.op.accumulator[leaf] == Primitive::F32)
        add_up<float>(leaf, from, to, values, sums, before);
      else if (is_sum[leaf])
        add_up<double>(leaf, from, to, values, sums, before);
    }
    if (!nests_left_) {
      combine.columns.copy(sums_before_, spare_slot);
      return;
    }
    combine.columns.copy(spine.prefix(), *top);
    worker.ahead = ahead_;
    tree.descend(before.empty() ? std::nullopt : std::optional(spare_slot));
    for (std::size_t leaf = 0; leaf < is_sum.size(); ++leaf) {
      if (!is_sum[leaf])
        continue;
      columns.copy_leaf(leaf, sums, columns, values, to - from);
      columns.copy_leaf(leaf, sums_before_, columns, spare_slot, 1);
    }
  }

  /// One leaf's running sums, a block at a time. The blocks join the nodes as they would a spine.
  template <class Float>
  void add_up(std::size_t leaf, std::int64_t from, std::int64_t to, std::int64_t values, std::int64_t sums,
              const Spine::Heights &before) {
    constexpr auto block = static_cast<std::int64_t>(codegen::cpu::sum_block_bytes / sizeof(Float));
    const codegen::cpu::Step step = worker.job.step(sizeof(Float) == 4 ? Entry::SumsOfF32 : Entry::SumsOfF64);
    auto *nodes = columns.at<Float>(leaf, sum_nodes_);
    Float earlier = -0.0F;
    for (std::size_t node = before.size(); node-- > 0;)
      earlier = nodes[node] + earlier;
    *columns.at<Float>(leaf, sums_before_) = earlier;
    if (accrues_)
      return;

    auto *terms = columns.at<Float>(leaf, values);
    std::fill(terms - (from % block), terms, -0.0F);
    std::fill_n(terms + (to - from), (block - (to % block)) % block, -0.0F);
    Spine::Heights heights = before;
    worker.columns = columns.starts() + leaf;
    for (std::int64_t start = from & -block; start < to; start += block) {
      worker.ahead = ahead_ + (start - from);
      step(&worker, static_cast<std::int64_t>(heights.size()), values + (start - from), sum_nodes_,
           sums + (start - from));
      const std::uint8_t height = height_at(start + block);
      for (; !heights.empty() && heights.back() < height; heights.pop_back())
        nodes[heights.size() - 1] += nodes[heights.size()];
      heights.push_back(height);
    }
  }

  bool nests_left_;
  std::int64_t chunk_;
  std::int64_t sum_nodes_;
  std::int64_t sums_before_ = sum_nodes_ + least_chunk - 1;
  Combiner reduce_;
  ChunkTree side_tree_;
  /// Of the chunk that has been started: the slots of its operands and of their total, and the spine before
  /// it.
  std::int64_t values_ = 0;
  std::optional<std::int64_t> top_;
  Spine::Heights before_;
  /// Whether one step will find its running sums and write them.
  bool accrues_ = false;
  /// The element to start fetching from.
  std::int64_t ahead_ = 0;
};

} // namespace

void run_scan(const Job &job) {
  const Runs runs(job);
  runs.share<ScanHand>([&](const Stretch &run) {
    const Columns side_totals = side_totals_for(job, run);
    const std::int64_t chunks = run.blocks(job.layout.chunk);
    Ledger ledger(chunks, combining_of(job.kernel)->op.accumulator.size());
    job.team.share(runs.threads_for(run), chunks,
                   [&](Tickets &tickets) { ScanHand(job).take_part(run, side_totals, ledger, tickets); });
    ScanHand(job).finish_side(run, side_totals);
  });
}

} // namespace gridfold::runtime::cpu
