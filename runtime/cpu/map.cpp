// Threads share out tiles of the space, and go through each in strips along the lane axis. A tile is a
// stretch of the result, or for a transposition a box that the cache can hold. A stencil's strips have an
// interior, which tests no boundary.
#include "runtime/cpu/skeletons.h"

#include <bit>
#include <numeric>

namespace gridfold::runtime::cpu {
namespace {

class Tiling {
public:
  explicit Tiling(const Job &job)
      : extents_(job.extents.empty() ? Extents{job.size} : job.extents),
        lane_axis_(job.layout.lane_axis.value_or(extents_.size() - 1)), tile_(extents_.size(), 0),
        strides_(extents_.size(), 1) {
    const Layout &layout = job.layout;
    // Strips across rows come back to the same lines, so their tile must fit the first-level cache.
    const std::int64_t most = layout.lane_axis ? layout.chunk : 16 * layout.chunk;
    auto room =
        static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::min(job.size / job.tasks(), most)));
    const auto cut = [&](std::size_t axis, std::int64_t wanted) {
      tile_[axis] = std::clamp<std::int64_t>(wanted, 1, extents_[axis]);
      room /= tile_[axis];
    };
    if (job.has(Entry::Box)) {
      cut(lane_axis_, std::int64_t{2} * codegen::cpu::line_lanes);
      cut(*layout.tile_axis, 1024);
    } else if (layout.tile_axis) {
      // The lines that a strip reads may all fall in one set of the cache, so it takes few.
      const auto bytes = static_cast<std::int64_t>(size_of(each_of(job.kernel)->targets.front().leaf.type()));
      cut(lane_axis_, std::max<std::int64_t>(16, 32 / bytes));
      cut(*layout.tile_axis, 256);
    }
    for (std::size_t axis = extents_.size(); axis-- > 0;) {
      if (tile_[axis] == 0)
        cut(axis, axis == lane_axis_ ? std::max<std::int64_t>(room, 8) : room);
      if (axis > 0)
        strides_[axis - 1] = strides_[axis] * extents_[axis];
      count_ *= divide_up(extents_[axis], tile_[axis]);
    }
    if (const auto &interior = job.kernel.as<analysis::MapBody>()->interior;
        interior && job.kernel.space.indexed)
      margins_ = interior->margins;
    else
      swept_axis_ = layout.tile_axis;
    can_overlap_ = !margins_.empty() && job.code.lanes > 8 && !layout.lane_axis && job.streamed == 0 &&
                   !job.is_in_place();
  }

  std::int64_t count() const { return count_; }

  void run(Worker &worker, std::int64_t number) const {
    const std::size_t rank = extents_.size();
    Extents low(rank);
    Extents high(rank);
    for (std::size_t axis = rank; axis-- > 0;) {
      const std::int64_t tiles = divide_up(extents_[axis], tile_[axis]);
      worker.coordinates[axis] = low[axis] = number % tiles * tile_[axis];
      high[axis] = std::min(extents_[axis], low[axis] + tile_[axis]);
      number /= tiles;
    }
    worker.position_step = strides_[lane_axis_];
    const auto advance = [&] {
      for (std::size_t axis = rank; axis-- > 0;) {
        if (axis != lane_axis_ && axis != swept_axis_ && ++worker.coordinates[axis] < high[axis])
          return true;
        worker.coordinates[axis] = low[axis];
      }
      return false;
    };
    do
      swept_axis_ ? sweep(worker, low, high) : run_strip(worker, low[lane_axis_], high[lane_axis_]);
    while (advance());
  }

private:
  /// A box's strips are short, so as little as possible comes between them.
  void sweep(Worker &worker, const Extents &low, const Extents &high) const {
    const std::size_t axis = *swept_axis_;
    const std::int64_t lanes = high[lane_axis_] - low[lane_axis_];
    const std::int64_t stride = strides_[axis];
    worker.coordinates[axis] = low[axis];
    worker.position =
        std::inner_product(strides_.begin(), strides_.end(), worker.coordinates.begin(), std::int64_t{0});
    worker.strip_step = stride;
    const auto repeat = [&](Entry entry, std::int64_t strips) {
      const codegen::cpu::Step step = worker.job.step(entry);
      for (const std::int64_t last = high[axis] - strips; worker.coordinates[axis] <= last;
           worker.coordinates[axis] += strips) {
        step(&worker, lanes, 0, 0, 0);
        worker.position += strips * stride;
      }
    };
    if (worker.job.has(Entry::Box) && lanes % codegen::cpu::line_lanes == 0)
      repeat(Entry::Box, codegen::cpu::leap);
    repeat(Entry::Each, 1);
  }

  void run_strip(Worker &worker, std::int64_t from, std::int64_t to) const {
    std::int64_t origin = 0;
    bool has_interior = !margins_.empty();
    for (std::size_t axis = 0; axis < extents_.size(); ++axis) {
      if (axis == lane_axis_)
        continue;
      const std::int64_t at = worker.coordinates[axis];
      origin += at * strides_[axis];
      has_interior = has_interior && at >= margins_[axis].low && at < extents_[axis] - margins_[axis].high;
    }
    const auto call = [&](Entry entry, std::int64_t start, std::int64_t end) {
      if (end <= start)
        return;
      worker.coordinates[lane_axis_] = start;
      worker.position = origin + (start * strides_[lane_axis_]);
      worker.call(entry, none_, end - start);
    };
    if (!has_interior) {
      call(Entry::Each, from, to);
      return;
    }
    // Streamed vectors must be aligned.
    const std::int64_t lanes = worker.job.code.lanes;
    const std::int64_t unit = worker.streamed != 0 ? std::max<std::int64_t>(16, lanes) : 1;
    const std::int64_t low = std::clamp(divide_up(margins_[lane_axis_].low, unit) * unit, from, to);
    const std::int64_t high = std::clamp(extents_[lane_axis_] - margins_[lane_axis_].high, low, to);
    // The ends come last, when their lines are in the cache.
    if (can_overlap_ && high - low >= 2 * lanes) {
      const std::int64_t start = low + (-(origin + low) & (lanes - 1));
      const std::int64_t end = start + ((high - start) & -lanes);
      call(Entry::Interior, start, end);
      call(Entry::Interior, low, start > low ? low + lanes : low);
      call(Entry::Interior, end < high ? high - lanes : high, high);
    } else {
      call(Entry::Interior, low, high);
    }
    call(Entry::Each, from, low);
    call(Entry::Each, high, to);
  }

  Extents extents_;
  std::size_t lane_axis_;
  /// The other axis of its boxes, unless it has an interior.
  std::optional<std::size_t> swept_axis_;
  Extents tile_;
  Extents strides_;
  std::int64_t count_ = 1;
  llvm::ArrayRef<analysis::Margin> margins_;
  /// Whether an interior takes aligned vectors, and then one more at each end, which may overlap those.
  /// That gains where vectors are so wide that they leave many elements over.
  bool can_overlap_ = false;
  Columns none_;
};

} // namespace

void run_map(const Job &job) {
  if (job.size == 0)
    return;
  const Tiling tiling(job);
  // A thread takes neighbouring tiles, so that it has pages and halos to itself.
  const std::int64_t each = std::max<std::int64_t>(1, tiling.count() / job.tasks());
  job.team.spread(job.threads, divide_up(tiling.count(), each), [&](Tickets &tickets) {
    Worker worker(job);
    for (std::int64_t task = 0; tickets.take(task);)
      for (std::int64_t tile = task * each; tile < std::min(tiling.count(), (task + 1) * each); ++tile)
        tiling.run(worker, tile);
  });
}

} // namespace gridfold::runtime::cpu
