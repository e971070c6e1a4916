// A fold or a scan with a row in each lane. A thread takes a *band* of rows that are neighbours on the lane
// axis, and goes along them together, with a spine whose nodes are as wide as the band. So a sum down
// columns, or a matrix product, reads whole lines. If there are too few bands for the threads, those of a
// fold are cut into blocks.
#include "runtime/cpu/skeletons.h"
#include "runtime/cpu/spine.h"

namespace gridfold::runtime::cpu {
namespace {

struct Bands {
  explicit Bands(const Job &job)
      : extents(job.extents.empty() ? Extents{job.runs, job.length} : job.extents),
        axis(*job.layout.lane_axis), others(job.runs / extents[axis]),
        block(std::max<std::int64_t>(job.length, 1)) {
    constexpr std::int64_t narrowest = 16;
    constexpr std::int64_t longest_cached_row = 64;
    for (std::size_t later = axis + 1; later + 1 < extents.size(); ++later)
      row_step *= extents[later];
    // The lines of short rows must stay in the cache from one step to the next.
    width = job.length <= longest_cached_row ? job.layout.chunk / block : job.layout.chunk / 4;
    width = std::max(narrowest, static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(width)));
    const bool folds = job.kernel.as<analysis::FoldBody>() != nullptr;
    while (!folds && width > narrowest && count() < job.threads)
      width /= 2;
    width = std::min(width, extents[axis]);
    if (folds && job.threads > 1 && count() < 4 * job.threads && job.length > longest_cached_row)
      block = static_cast<std::int64_t>(
          std::bit_ceil<std::uint64_t>(std::max(narrowest, job.length * count() / job.tasks())));
  }

  std::int64_t count() const { return others * divide_up(extents[axis], width); }

  Extents extents;
  std::size_t axis;
  /// How many rows have each index on that axis, and how far apart neighbours on it are.
  std::int64_t others;
  std::int64_t row_step = 1;
  std::int64_t width = 0;
  /// How much of a row a thread takes.
  std::int64_t block;
};

class BandHand {
public:
  BandHand(const Job &job, const Bands &bands)
      : bands_(bands), op_(combining_of(job.kernel)->op), length_(job.length),
        room_(divide_up(bands.width, 16) * 16),
        nests_left_(job.kernel.as<analysis::ScanBody>() && !op_.nesting.has_only_sums()), worker_(job),
        combine_{worker_, {op_.accumulator, (4 * room_) + Spine::slots_for(length_, room_)}},
        spine_(combine_, 4 * room_, room_, nests_left_) {
    worker_.position_step = bands.row_step * length_;
    worker_.segment_step = bands.row_step;
    worker_.node_step = spine_.node(1) - spine_.node(0);
    combine_.columns.clear(seeds, room_);
    if (length_ > 0 || job.has(Entry::Finish))
      worker_.call(Entry::Seed, combine_.columns, 1, 0, 0, seeds);
    combine_.columns.fill(seeds, seeds, room_);
  }

  /// Bands that share their lanes come together, since they read the same part of a product's second operand.
  void go_to(std::int64_t band) {
    const Extents &extents = bands_.extents;
    std::int64_t rest = band % bands_.others;
    const std::int64_t first = band / bands_.others * bands_.width;
    std::int64_t step = 1;
    worker_.segment = 0;
    for (std::size_t axis = extents.size() - 1; axis-- > 0; step *= extents[axis]) {
      worker_.coordinates[axis] =
          axis == bands_.axis ? first : std::exchange(rest, rest / extents[axis]) % extents[axis];
      worker_.segment += worker_.coordinates[axis] * step;
    }
    lanes_ = std::min(bands_.width, extents[bands_.axis] - first);
    spine_.restart(lanes_);
  }

  void fold() { complete(length_ > 0 ? total_of(0, length_) : seeds); }

  void fold_block(std::int64_t which, const Columns &totals, std::int64_t slot) {
    const std::int64_t from = which * bands_.block;
    combine_.columns.copy(total_of(from, std::min(length_, from + bands_.block)), totals, slot, lanes_);
  }

  /// Their totals start at `slot`, a band's width apart.
  void join_blocks(const Columns &totals, std::int64_t slot) {
    for (std::int64_t from = 0; from < length_; from += bands_.block, slot += bands_.width) {
      totals.copy(slot, combine_.columns, spine_.next(), lanes_);
      spine_.push(std::min(length_, from + bands_.block));
    }
    complete(spine_.total(room_));
  }

  void scan() {
    using codegen::cpu::leap;
    using codegen::cpu::line_lanes;
    const std::int64_t origin = worker_.is_reversed ? reversed_end - length_ : 0;
    std::int64_t before = seeds;
    const Job &job = worker_.job;
    const bool rakes =
        job.has(Entry::Rake) && lanes_ >= line_lanes && (lanes_ % line_lanes == 0 || !job.is_in_place());
    for (std::int64_t i = 0; i < length_;) {
      const std::int64_t after = (before == 2 * room_ ? 3 : 2) * room_;
      const bool takes_seed = i == 0 && job.has(Entry::Seed);
      const std::int64_t index = worker_.is_reversed ? length_ - 1 - i : i;
      if (rakes && !takes_seed && (origin + i) % leap == 0 && i + leap <= length_) {
        worker_.nodes = std::ssize(spine_.heights);
        take(Entry::Rake, index, before, after);
        spine_.push(origin + (i += leap));
      } else {
        take(Entry::Element, index);
        if (takes_seed)
          combine_(seeds, spine_.next(), spine_.next(), lanes_);
        spine_.push(origin + ++i);
        find_running_value(after);
        worker_.call(Entry::Each, combine_.columns, lanes_, before, after);
      }
      before = after;
    }
    finish(before);
  }

private:
  /// The next three strips of slots are spare.
  static constexpr std::int64_t seeds = 0;

  void take(Entry entry, std::int64_t index, std::int64_t first = 0, std::int64_t second = 0) {
    worker_.coordinates[bands_.extents.size() - 1] = index;
    worker_.position = (worker_.segment * length_) + index;
    worker_.call(entry, combine_.columns, lanes_, first, second, spine_.next());
  }

  std::int64_t total_of(std::int64_t from, std::int64_t to) {
    const bool bundles = worker_.job.has(Entry::Bundle) && lanes_ >= codegen::cpu::tree_lanes;
    for (std::int64_t index = from; index < to;) {
      const bool is_whole = bundles && index + codegen::cpu::leap <= to;
      take(is_whole ? Entry::Bundle : Entry::Element, index);
      index += is_whole ? codegen::cpu::leap : 1;
      spine_.push(index);
    }
    return spine_.total(room_);
  }

  void find_running_value(std::int64_t slot) {
    const Columns &columns = combine_.columns;
    if (nests_left_)
      columns.copy(spine_.prefix(), slot, lanes_);
    if (!op_.nesting.has_sums())
      return;
    const std::int64_t total = spine_.total(nests_left_ ? room_ : slot);
    for (std::size_t leaf = 0; total != slot && leaf < columns.size(); ++leaf)
      if (op_.nesting.sums[leaf])
        columns.copy_leaf(leaf, total, columns, slot, lanes_);
  }

  void complete(std::int64_t total) {
    if (length_ > 0 && worker_.job.has(Entry::Seed))
      combine_(seeds, total, total, lanes_);
    finish(total);
  }

  void finish(std::int64_t total) {
    worker_.any = length_ > 0 ? 1 : 0;
    worker_.end = (worker_.segment + 1) * length_;
    worker_.call(Entry::Finish, combine_.columns, lanes_, total);
  }

  const Bands &bands_;
  const analysis::Operator &op_;
  std::int64_t length_;
  std::int64_t room_;
  bool nests_left_;
  Worker worker_;
  Combiner combine_;
  Spine spine_;
  std::int64_t lanes_ = 0;
};

} // namespace

void run_across(const Job &job) {
  if (job.runs == 0)
    return;
  const Bands bands(job);
  const auto for_bands = [&](std::int64_t parts, llvm::function_ref<void(BandHand &, std::int64_t)> work) {
    const std::int64_t count = bands.count() * parts;
    const std::int64_t each = std::max<std::int64_t>(1, count / job.tasks());
    job.team.spread(job.threads, divide_up(count, each), [&](Tickets &tickets) {
      BandHand hand(job, bands);
      for (std::int64_t task = 0; tickets.take(task);)
        for (std::int64_t part = task * each; part < std::min(count, (task + 1) * each); ++part) {
          hand.go_to(part / parts);
          work(hand, part);
        }
    });
  };
  const std::int64_t blocks = divide_up(job.length, bands.block);
  if (job.kernel.as<analysis::ScanBody>()) {
    for_bands(1, [](BandHand &hand, std::int64_t) { hand.scan(); });
  } else if (blocks <= 1) {
    for_bands(1, [](BandHand &hand, std::int64_t) { hand.fold(); });
  } else {
    const Columns totals(combining_of(job.kernel)->op.accumulator, bands.count() * blocks * bands.width);
    for_bands(blocks, [&](BandHand &hand, std::int64_t part) {
      hand.fold_block(part % blocks, totals, part * bands.width);
    });
    for_bands(
        1, [&](BandHand &hand, std::int64_t band) { hand.join_blocks(totals, band * blocks * bands.width); });
  }
}

} // namespace gridfold::runtime::cpu
