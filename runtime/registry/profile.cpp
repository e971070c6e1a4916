// A profile of a run, on whichever back end it has.
#include "runtime/cpu/cpu_backend.h"
#include "runtime/measure/profile_run.h"
#include "runtime/measure/tally.h"
#include "support/access.h"
#include "support/error.h"

#include <chrono>

namespace gridfold::runtime {
namespace {

Timeline profile_on_cpu(const Compilation &usual, const std::vector<Array> &inputs,
                        const std::optional<Stream> &stream) {
  using Clock = std::chrono::steady_clock;
  Tally tally;
  std::optional<Clock::time_point> since;
  std::optional<std::size_t> running;
  const auto mark = [&](const KernelPlan *plan, ir::Ref array) {
    const Clock::time_point now = Clock::now();
    if (since)
      tally.add_time(running, std::chrono::duration<double, std::micro>(now - *since).count());
    since = now;
    running = plan ? std::optional(tally.count_launch(*plan, array)) : std::nullopt;
  };
  const Lowering &lowering = usual.lowering();
  Compilation timed(usual.backend(), cpu::open(lowering.options(), mark),
                    std::make_shared<Lowering>(lowering.program(), lowering.options()));
  Timeline timeline = time_second_run(timed, inputs, stream, [&] {
    since.reset();
    return tally.finish();
  });
  timeline.device.name = "cpu";
  return timeline;
}

} // namespace
} // namespace gridfold::runtime

gridfold::Timeline gridfold::profile_run(const Executable &executable, const std::vector<Array> &inputs,
                                         const std::optional<Stream> &stream) {
  using namespace runtime;
  const Compilation &usual = *detail::Access::impl(executable);
  if (usual.backend().id == Backend::Cpu)
    return profile_on_cpu(usual, inputs, stream);
  if (usual.backend().id != Backend::Cuda)
    fail(ErrorKind::InvalidArgument,
         "profile: this program runs on the {}, which has no kernels to time; ask for a GPU or the cpu",
         usual.backend().name);
  return profile_on_gpu(usual, inputs, stream);
}
