#include "runtime/cpu/runs.h"

namespace gridfold::runtime::cpu {
namespace {

/// Checks some segments, and returns the bits that are set in the length of any but the last.
std::uint64_t find_boundaries(const Job &job, const Columns &boundaries, std::int64_t first,
                              std::int64_t count) {
  Worker worker(job);
  const auto call = [&](Entry entry, std::int64_t segment, std::int64_t segments) {
    worker.segment = segment;
    worker.call(entry, boundaries, segments, 0, 0, segment);
  };
  call(Entry::Boundary, first, count);
  const auto *starts = boundaries.at<std::uint64_t>(0, first);
  std::uint64_t lengths = 0;
  // With a fixed count, the compiler takes vectors.
  constexpr std::int64_t group = 64;
  std::int64_t done = 0;
  for (; done + group < count; done += group)
    for (std::int64_t i = 0; i < group; ++i)
      lengths |= starts[done + i + 1] - starts[done + i];
  for (; done + 1 < count; ++done)
    lengths |= starts[done + 1] - starts[done];
  // Steps that rise by so little cannot wrap around, and then only the two ends are in doubt.
  if ((lengths | starts[0]) > std::uint64_t{1} << 42) {
    call(Entry::Audit, first, count);
  } else {
    call(Entry::Audit, first, 1);
    call(Entry::Audit, first + count - 1, 1);
  }
  return lengths;
}

} // namespace

Runs::Runs(const Job &job) : job_(job), count_(job.runs), is_reversed_(Worker(job).is_reversed) {
  if (!analysis::runs_of<analysis::Segments>(job.kernel) || count_ == 0)
    return;
  boundaries_ = Columns(Primitive::I64, count_ + codegen::cpu::tree_lanes);
  auto *starts = boundaries_.at<std::uint64_t>(0);
  const std::int64_t each = job.layout.chunk;
  std::atomic<std::uint64_t> lengths = 0;
  const int threads = job.layout.threads_for(count_, job.team.size());
  job.team.spread(threads, divide_up(count_, each), [&](Tickets &tickets) {
    std::uint64_t own = 0;
    for (std::int64_t task = 0; tickets.take(task);)
      own |= find_boundaries(job, boundaries_, task * each, std::min(each, count_ - (task * each)));
    lengths |= own;
  });
  std::fill_n(starts + count_, codegen::cpu::tree_lanes, job.size);
  std::uint64_t all = lengths;
  for (std::int64_t first = 0; first < count_; first += each) {
    const std::int64_t end = std::min(first + each, count_);
    all |= starts[end] - starts[end - 1];
  }
  widest_ = static_cast<std::int64_t>(all);
  if (job.faults.has_fault != 0)
    count_ = 0;
}

Stretch Runs::at(std::int64_t number) const {
  const bool has_segments = boundaries_.size() > 0;
  const std::int64_t begin = has_segments ? *boundaries_.at<std::int64_t>(0, number) : number * job_.length;
  const std::int64_t end = has_segments ? *boundaries_.at<std::int64_t>(0, number + 1) : begin + job_.length;
  // A row has a tree of its own, and segments share that of the whole array.
  const std::int64_t origin = has_segments ? 0 : begin;
  const std::int64_t from = is_reversed_ ? reversed_end - (end - origin) : begin - origin;
  return {number, end, from, from + (end - begin), is_reversed_ ? end - 1 : begin, is_reversed_};
}

} // namespace gridfold::runtime::cpu
