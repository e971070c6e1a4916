#include "runtime/cpu/cpu_backend.h"

#include "analysis/fusion/in_place.h"
#include "runtime/cpu/launch.h"
#include "runtime/cpu/prepared.h"
#include "support/error.h"
#include "support/float_modes.h"

#include <bit>
#include <cstring>

namespace gridfold::runtime {
namespace cpu {
namespace {

/// Its launch does all the work, but like a GPU's it leaves a fault for `wait`.
class CpuRun final : public Run {
public:
  CpuRun(std::shared_ptr<const CpuPrepared> prepared, const Signature &signature, std::vector<Array> inputs,
         std::vector<Array> outputs, Observer observer)
      : prepared_(std::move(prepared)), inputs_(std::move(inputs)), outputs_(std::move(outputs)),
        observer_(std::move(observer)) {
    const analysis::Schedule &schedule = *prepared_->schedule;
    for (std::size_t input = 0; input < inputs_.size(); ++input)
      for (std::size_t output = 0; output < outputs_.size(); ++output)
        if (is_same_memory(inputs_[input], outputs_[output]) && !can_overwrite(schedule, input, output)) {
          inputs_[input] = host_place()->allocate(outputs_[output].type(), outputs_[output].shape(), {});
          saved_.emplace_back(input, output);
        }
    for (std::size_t i = outputs_.size(); i < schedule.program.outputs.size(); ++i)
      outputs_.push_back(
          host_place()->allocate(schedule.program.outputs[i].array->type, signature.outputs[i], {}));
    if (prepared_->plan.temporary_bytes > 0)
      temporaries_ = host_memory(prepared_->plan.temporary_bytes);
  }

  Backend backend() const override { return Backend::Cpu; }

  void launch() override {
    results_.clear();
    fault_.guard([&] {
      for (const auto &[input, output] : saved_)
        copy_on_host(storage_of(outputs_[output]).leaves, inputs_[input]);
      with_default_float_modes([&] { run_kernels(); });
      const ArgumentMap &map = prepared_->argument_map;
      for (const OutputCopy &copy : map.copies)
        std::memmove(address_of(copy.target), address_of(copy.source), copy.bytes);
      if (!map.counted_outputs.empty())
        results_ = outputs_;
      for (const auto &[output, count, extra] : map.counted_outputs)
        results_[output] =
            trimmed(outputs_[output],
                    {static_cast<std::int64_t>(ir::read_bits(Primitive::I64, address_of(count))) + extra});
    });
  }

  void wait() override { fault_.report(); }

  const std::vector<Array> &outputs() override {
    wait();
    return results_.empty() ? outputs_ : results_;
  }

private:
  std::uint64_t value_of(const Word &word) const {
    return word.value_in(
        {*host_place(), inputs_, outputs_, 0, reinterpret_cast<std::uintptr_t>(temporaries_.get())});
  }

  void *address_of(const Word &word) const { return std::bit_cast<void *>(value_of(word)); }

  /// It stops after a kernel that faults.
  void run_kernels() const {
    const analysis::Schedule &schedule = *prepared_->schedule;
    FaultLog faults;
    for (std::size_t i = 0; i < schedule.kernels.size() && faults.has_fault == 0; ++i) {
      const KernelPlan &plan = prepared_->plan.kernels[i];
      llvm::SmallVector<std::uint64_t, 32> arguments;
      for (const Word &word : prepared_->argument_map.kernels[i])
        arguments.push_back(value_of(word));
      if (observer_)
        observer_(&plan, schedule.kernels[i].space.domain);
      launch_kernel({schedule.kernels[i], prepared_->kernels[i], arguments.data(), prepared_->team, faults,
                     plan.elements});
    }
    // Some stores may have gone past the cache, and a plain release would not order those.
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (observer_ && !schedule.kernels.empty())
      observer_(nullptr, nullptr);
    if (faults.has_fault != 0)
      throw Error(ErrorKind::Fault, describe_fault(schedule, faults.report, prepared_->sizes));
  }

  std::shared_ptr<const CpuPrepared> prepared_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
  Observer observer_;
  /// Each input that an output would overwrite too early is read from a copy, which a launch makes first.
  std::vector<std::pair<std::size_t, std::size_t>> saved_;
  /// The outputs at their counted lengths.
  std::vector<Array> results_;
  std::shared_ptr<void> temporaries_;
  DeferredFault fault_;
};

class CpuExecutor final : public Executor {
public:
  CpuExecutor(int threads, Observer observer) : team_(threads), observer_(std::move(observer)) {}

  Place &place() const override { return *host_place(); }

  std::shared_ptr<Prepared> prepare(Lowering &lowering, const ir::Sizes &sizes) const override {
    return std::make_shared<CpuPrepared>(lowering, sizes, team_);
  }

  std::shared_ptr<Run> bind(std::shared_ptr<Prepared> prepared,
                            const std::shared_ptr<const Signature> &signature, std::vector<Array> inputs,
                            const std::vector<Array> &outputs, const std::optional<Stream> &) const override {
    return std::make_shared<CpuRun>(std::static_pointer_cast<const CpuPrepared>(std::move(prepared)),
                                    *signature, std::move(inputs), outputs, observer_);
  }

  Plan plan(Lowering &lowering, const ir::Sizes &sizes) const override {
    return plan_stages(lowering, sizes, team_);
  }

private:
  Team team_;
  Observer observer_;
};

} // namespace

std::shared_ptr<const Executor> open(const Options &options, Observer observer) {
  constexpr int most_chunk = 1 << 20;
  // oneTBB starts no more.
  const int most_threads = std::max(256, usual_threads());
  const int threads = options.cpu.threads;
  const int chunk = options.cpu.chunk;
  if (threads < 0 || threads > most_threads)
    fail(ErrorKind::InvalidArgument, "compile: threads must be from 1 to {}, or 0 for the default, but is {}",
         most_threads, threads);
  if (chunk != 0 &&
      (chunk < least_chunk || chunk > most_chunk || !std::has_single_bit(static_cast<unsigned>(chunk))))
    fail(ErrorKind::InvalidArgument,
         "compile: chunk must be a power of two from {} to {}, or 0 for the default, but is {}", least_chunk,
         most_chunk, chunk);
  return std::make_shared<CpuExecutor>(team_size(threads), std::move(observer));
}

} // namespace cpu

constinit const BackendEntry cpu_backend{
    .id = Backend::Cpu,
    .name = "cpu",
    .runs_kernels = true,
    .can_capture = false,
    .is_available = [](const Options &) { return true; },
    .open = [](const Options &options) { return cpu::open(options); },
    .runs_host_code = true,
};

} // namespace gridfold::runtime
