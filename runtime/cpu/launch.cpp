#include "runtime/cpu/launch.h"

#include "codegen/cpu/module_writer.h"
#include "runtime/cpu/skeletons.h"
#include "support/log.h"
#include "support/overloaded.h"
#include "support/text.h"

#include <fmt/core.h>

namespace gridfold::runtime::cpu {

void launch_kernel(Job job) {
  measure(job);
  // Empty runs take time too.
  const std::int64_t work = combining_of(job.kernel) ? std::max(job.size, job.runs) : job.size;
  job.threads = job.layout.threads_for(work, job.team.size());
  log_line(Topic::Launch, [&] {
    return fmt::format("{}: {} on {}", job.kernel.name, count_of(job.size, "element"),
                       count_of(job.threads, "thread"));
  });
  Worker(job).call(Entry::Ride, {}, 1);
  if (combining_of(job.kernel) && job.layout.lane_axis) {
    run_across(job);
    return;
  }
  std::visit(Overloaded{[&](const analysis::MapBody &) { run_map(job); },
                        [&](const analysis::FoldBody &) { run_fold(job); },
                        [&](const analysis::ScanBody &scan) {
                          codegen::cpu::is_filter(scan) ? run_filter(job) : run_scan(job);
                        },
                        [&](const analysis::PermuteBody &) { run_permute(job); },
                        [&](const analysis::SortBody &) { run_sort(job); },
                        [&](const analysis::ChainBody &) { run_chain(job); }},
             job.kernel.body);
}

} // namespace gridfold::runtime::cpu
