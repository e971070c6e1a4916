#include "runtime/cpu/runs.h"

namespace gridfold::runtime::cpu {

Runs::Runs(const Job &job) : job_(job), count_(job.runs), is_reversed_(Worker(job).is_reversed) {
  if (!analysis::runs_of<analysis::Segments>(job.kernel) || count_ == 0)
    return;
  boundaries_ = Columns(Primitive::I64, count_ + 1);
  const std::int64_t each = job.layout.chunk;
  job.team.for_each(job.layout.threads_for(count_, job.team.size()), divide_up(count_, each),
                    [&](std::int64_t task) {
                      Worker worker(job);
                      worker.segment = task * each;
                      const std::int64_t count = std::min(each, count_ - worker.segment);
                      worker.call(Entry::Audit, boundaries_, count);
                      worker.call(Entry::Boundary, boundaries_, count, 0, 0, worker.segment);
                    });
  *boundaries_.at<std::int64_t>(0, count_) = job.size;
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
