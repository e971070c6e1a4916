#include "runtime/cuda/cuda_run.h"

#include "runtime/cuda/loans.h"
#include "runtime/storage.h"
#include "support/error.h"
#include "support/log.h"
#include "support/text.h"

namespace gridfold::runtime {
namespace {

class CudaRun final : public Run, public std::enable_shared_from_this<CudaRun> {
public:
  CudaRun(std::shared_ptr<CudaPrepared> prepared, const Signature &signature, std::vector<Array> inputs,
          std::vector<Array> outputs, GpuStream stream, Milestone milestone)
      : prepared_(std::move(prepared)), stream_(std::move(stream)), inputs_(std::move(inputs)),
        outputs_(std::move(outputs)), milestone_(std::move(milestone)), loans_(stream_.queue) {
    const Current current(*stream_.gpu->context);
    stream_.queue->check_thread();
    stream_.gpu->heap->collect();
    // Allocation and clearing must not become part of a graph. They happen beside it, and finish before any
    // replay.
    const bool capturing = stream_.queue->is_capturing();
    const GpuStream setup = setup_stream(capturing);
    if (has_succession())
      prepared_ = latest(capturing);
    place_inputs(capturing);
    place_outputs(signature, setup);
    for (const Array &array : llvm::concat<Array>(inputs_, outputs_))
      if (const Storage &storage = storage_of(array); !storage.is_on_host())
        loans_.add(storage.owner);
    save_overwritten_inputs(setup);
    take_first_memory(setup);
    if (capturing && owns_memory())
      setup.queue->synchronize();
    arguments_ = arguments_for(*prepared_, workspace_.get(), temporaries_.get());
    if (prepared_->graphs && !capturing)
      graph_ = prepared_->graphs->take(stream_.queue, arguments_);
  }

  CudaRun(const CudaRun &) = delete;
  CudaRun &operator=(const CudaRun &) = delete;

  ~CudaRun() override {
    if (workspace_)
      prepared_->return_workspace(std::move(workspace_));
    if (graph_)
      prepared_->graphs->give_back(std::move(graph_));
  }

  Backend backend() const override { return Backend::Cuda; }

  void launch() override {
    const Current current(*stream_.gpu->context);
    const Queue &queue = *stream_.queue;
    queue.check_thread();
    const bool capturing = queue.is_capturing();
    if (has_succession())
      change_to(latest(capturing), capturing);
    if (capturing)
      join_graph();
    else
      order_memory();
    in_flight_ = true;
    has_run_ = true;
    results_.clear();
    fault_.clear();
    if (capturing) {
      enqueue(true);
      return;
    }
    if (has_succession() && try_contenders())
      return;
    if (prepared_->graphs && !graph_)
      graph_ = prepared_->graphs->take(stream_.queue, arguments_);
    loans_.enqueue([this] { enqueue(false); }, graph_ ? &graph_->loans() : nullptr);
  }

  void wait() override {
    const Current current(*stream_.gpu->context);
    // A graph may have run again with no launch, so only the device knows whether an old fault stands.
    if (is_captured_)
      fault_.clear();
    finish_work();
    stream_.gpu->heap->collect();
    in_flight_ = is_captured_;
    throw_fault();
    // The stream may never be as idle again.
    if (has_succession())
      prepared_->succession->poll(*stream_.queue);
  }

  const std::vector<Array> &outputs() override {
    if (in_flight_ && prepared_->can_fault() && fault_.empty() && !is_being_captured())
      wait();
    throw_fault();
    if (prepared_->argument_map.counted_outputs.empty() || !has_run_)
      return outputs_;
    read_lengths();
    return results_;
  }

private:
  /// Each kernel's one struct parameter, end to end.
  using Arguments = llvm::SmallVector<std::uint64_t, 16>;

  const Driver &driver() const { return stream_.queue->driver(); }
  CUstream handle() const { return stream_.queue->handle(); }
  const ir::Program &program() const { return prepared_->program(); }
  const std::string &input_name(std::size_t i) const { return program().inputs[i]->as<ir::Input>()->name; }
  CUdeviceptr fault_word() const {
    return (first_workspace_ ? first_workspace_ : workspace_)->address() + fault_word_offset;
  }

  GpuStream setup_stream(bool capturing) const {
    return {stream_.gpu, capturing ? stream_.gpu->heap->side_queue() : stream_.queue};
  }

  /// Nothing has run yet, so there is no fault to miss.
  bool is_being_captured() const { return is_captured_ && stream_.gpu->is_capturing(make_stream(stream_.gpu, stream_.queue)); }

  /// A graph has frozen the kernels and the scratch of a run that it has captured.
  bool has_succession() const { return prepared_->succession && !is_captured_ && !milestone_; }

  std::shared_ptr<CudaPrepared> latest(bool insists) const {
    std::shared_ptr<CudaPrepared> best = prepared_;
    while (best->succession) {
      Succession &succession = *best->succession;
      std::shared_ptr<CudaPrepared> next =
          insists || succession.is_overdrawn() ? succession.insist() : succession.poll(*stream_.queue);
      if (!next)
        break;
      best->retire();
      best = std::move(next);
    }
    return best;
  }

  static std::unique_ptr<Allocation> workspace_for(CudaPrepared &prepared, const GpuStream &setup) {
    return prepared.workspace_bytes > 0 ? prepared.take_workspace(setup) : nullptr;
  }

  static std::unique_ptr<Allocation> temporaries_for(const CudaPrepared &prepared, const GpuStream &setup) {
    const std::size_t bytes = prepared.plan.temporary_bytes;
    return bytes > 0 ? std::make_unique<Allocation>(setup.gpu->heap, bytes, setup.queue) : nullptr;
  }

  /// Stand-ins may need more than the tuned kernels.
  void take_first_memory(const GpuStream &setup) {
    const auto take = [&] {
      temporaries_ = temporaries_for(*prepared_, setup);
      workspace_ = workspace_for(*prepared_, setup);
    };
    try {
      take();
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::OutOfMemory || !has_succession())
        throw;
      temporaries_.reset();
      prepared_ = latest(true);
      take();
    }
  }

  /// If this throws, the run is as it was.
  void change_to(std::shared_ptr<CudaPrepared> next, bool capturing) {
    if (next == prepared_)
      return;
    const GpuStream setup = setup_stream(capturing);
    const bool keeps_temporaries = next->schedule == prepared_->schedule;
    std::unique_ptr<Allocation> temporaries = keeps_temporaries ? nullptr : temporaries_for(*next, setup);
    std::unique_ptr<Allocation> workspace = workspace_for(*next, setup);
    if (capturing && (workspace || temporaries))
      setup.queue->synchronize();
    arguments_ =
        arguments_for(*next, workspace.get(), (keeps_temporaries ? temporaries_ : temporaries).get());
    if (!keeps_temporaries)
      temporaries_ = std::move(temporaries);
    if (prepared_->can_fault() && !first_workspace_)
      first_workspace_ = std::move(workspace_);
    workspace_ = std::move(workspace);
    prepared_ = std::move(next);
  }

  /// Enqueues this launch with other kernels, if the succession wants some timed.
  bool try_contenders() {
    const std::unique_ptr<Trial> trial = prepared_->succession->begin_launch(*stream_.queue);
    if (!trial)
      return false;
    CudaPrepared &other = *trial->prepared();
    std::unique_ptr<Allocation> workspace;
    try {
      workspace = workspace_for(other, stream_);
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::OutOfMemory)
        throw;
      return false;
    }
    Arguments arguments = arguments_for(other, workspace.get(), temporaries_.get());
    loans_.enqueue([&] {
      enqueue_around([&] {
        enqueue_kernels(other, arguments.data(), other.checks_each_launch,
                        [&](std::size_t kernel) { trial->mark(kernel); });
      });
    });
    return true;
  }

  /// Whichever kernels run, they report to the same fault word.
  Arguments arguments_for(const CudaPrepared &prepared, const Allocation *workspace,
                          const Allocation *temporaries) const {
    Arguments arguments;
    for (const PreparedLaunch &launch : prepared.launches) {
      const std::size_t first = arguments.size();
      for (const Word &word : launch.arguments)
        arguments.push_back(resolve(word, workspace, temporaries));
      if (workspace != workspace_.get() && prepared.can_fault())
        arguments[first + fault_argument] = fault_word();
    }
    return arguments;
  }

  /// A scalar on the host stays there and travels as an argument, unless it is itself an output.
  void place_inputs(bool capturing) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Storage &storage = storage_of(inputs_[i]);
      if (!storage.is_on_host() || (storage.shape.empty() && !prepared_->argument_map.copies_input(i)))
        continue;
      if (capturing)
        fail(ErrorKind::Unsupported,
             "input {}: is on the host, and a graph can capture only arrays that are on the device",
             input_name(i));
      inputs_[i] = stream_.gpu->upload_on(stream_.queue, storage);
    }
  }

  void place_outputs(const Signature &signature, const GpuStream &setup) {
    for (std::size_t i = outputs_.size(); i < program().outputs.size(); ++i)
      outputs_.push_back(
          setup.gpu->allocate_on(setup.queue, program().outputs[i].array->type, signature.outputs[i]));
  }

  /// An input that an output would overwrite too early is read from a copy, which each launch makes first.
  void save_overwritten_inputs(const GpuStream &setup) {
    for (std::size_t input = 0; input < inputs_.size(); ++input)
      for (std::size_t output = 0; output < outputs_.size(); ++output) {
        const Array &shared = outputs_[output];
        if (!is_same_memory(inputs_[input], shared) || prepared_->can_overwrite(input, output))
          continue;
        inputs_[input] = setup.gpu->allocate_on(setup.queue, shared.type(), shared.shape());
        saved_.push_back({input, output});
      }
  }

  std::uint64_t resolve(const Word &word) const {
    return resolve(word, workspace_.get(), temporaries_.get());
  }

  std::uint64_t resolve(const Word &word, const Allocation *workspace, const Allocation *temporaries) const {
    return word.value_in({.place = *stream_.gpu,
                          .inputs = inputs_,
                          .outputs = outputs_,
                          .workspace = workspace ? workspace->address() : 0,
                          .temporaries = temporaries ? temporaries->address() : 0});
  }

  bool owns_memory() const {
    const auto is_ours = [](const Array &array) { return storage_of(array).allocation != nullptr; };
    return temporaries_ || workspace_ || llvm::any_of(inputs_, is_ours) || llvm::any_of(outputs_, is_ours);
  }

  void order_memory() {
    for (const Saved &saved : saved_)
      allocation_of(storage_of(inputs_[saved.input]))->will_write(stream_.queue);
    for (const Array &input : inputs_)
      if (Allocation *allocation = allocation_of(storage_of(input)))
        allocation->will_read(stream_.queue);
    for (const Array &output : outputs_)
      if (Allocation *allocation = allocation_of(storage_of(output)))
        allocation->will_write(stream_.queue);
    // These were made on another stream if the run was bound during a capture.
    for (Allocation *allocation : {temporaries_.get(), workspace_.get(), first_workspace_.get()})
      if (allocation)
        allocation->will_write(stream_.queue);
  }

  /// A graph freezes addresses, so it must keep this run alive.
  void join_graph() {
    if (ir::has_scalar_sizes(program()))
      fail(ErrorKind::Unsupported,
           "capture: an extent depends on the value of input {}, which a graph would freeze",
           ir::size_name(program().sizes.back()));
    is_captured_ = true;
    stream_.gpu->heap->lend_to_graph(*stream_.queue, shared_from_this());
  }

  void enqueue(bool capturing) {
    enqueue_around([&] {
      if (prepared_->graphs)
        enqueue_graph(capturing);
      else
        enqueue_kernels(*prepared_, arguments_.data(), !capturing && prepared_->checks_each_launch,
                        milestone_);
    });
  }

  /// The copies that come before and after the kernels.
  template <class Kernels> void enqueue_around(const Kernels &kernels) {
    for (const auto &[input, output] : saved_)
      for (unsigned leaf = 0; leaf < outputs_[output].type().leaves().size(); ++leaf)
        enqueue_copy({{Word::From::Output, output, leaf},
                      {Word::From::Input, input, leaf},
                      storage_of(outputs_[output]).leaf_bytes(leaf)});
    kernels();
    for (const OutputCopy &copy : prepared_->argument_map.copies)
      enqueue_copy(copy);
  }

  void enqueue_copy(const OutputCopy &copy) const {
    driver().check(
        driver().cuMemcpyDtoDAsync(resolve(copy.target), resolve(copy.source), copy.bytes, handle()),
        "copy an output");
  }

  void enqueue_graph(bool capturing) {
    const ProfilerRange range("gridfold graph");
    log_line(Topic::Launch, [&] {
      return fmt::format("a graph of {}, stream {}",
                         join(prepared_->plan.kernels, [](const KernelPlan &plan) { return plan.name; }),
                         static_cast<void *>(handle()));
    });
    if (capturing) {
      capture_steps(prepared_->graphs->steps(), arguments_, *stream_.queue);
      return;
    }
    graph_->launch();
  }

  void enqueue_kernels(const CudaPrepared &prepared, std::uint64_t *arguments, bool check_each,
                       const Milestone &milestone) {
    for (std::size_t i = 0; i < prepared.launches.size(); ++i) {
      if (!prepared.launches[i].is_idle(arguments)) {
        if (milestone)
          milestone(i);
        launch_kernel(prepared.launches[i], prepared.plan.kernels[i], arguments);
      }
      if (check_each)
        check_kernel(prepared.plan.kernels[i]);
      arguments += prepared.launches[i].arguments.size();
    }
    if (milestone)
      milestone(prepared.launches.size());
  }

  void launch_kernel(const PreparedLaunch &launch, const KernelPlan &plan, void *arguments) const {
    const ProfilerRange range(plan.name.c_str());
    log_line(Topic::Launch, [&] {
      return fmt::format("{}: {} elements, block {}, grid {}, {} items per thread, {} B shared, stream {}",
                         plan.name, plan.elements, plan.block, plan.grid, plan.items_per_thread,
                         plan.dynamic_smem, static_cast<void *>(handle()));
    });
    const CUresult result = driver().cuLaunchKernel(
        launch.kernel->function(), static_cast<unsigned>(plan.grid), 1, 1, static_cast<unsigned>(plan.block),
        1, 1, static_cast<unsigned>(plan.dynamic_smem), handle(), &arguments, nullptr);
    if (result != CUDA_SUCCESS)
      driver().raise(result, "launch " + plan.name);
  }

  void check_kernel(const KernelPlan &plan) {
    try {
      finish_work();
      throw_fault();
    } catch (const Error &error) {
      fail(error.kind(), "{}, in kernel {}", error.what(), plan.name);
    }
  }

  /// Waits for the stream, and moves a fault from the device to `fault_`.
  void finish_work() {
    // Waiting before the copy too refuses a capture, and keeps a kernel's failure from being blamed on the
    // copy.
    stream_.queue->synchronize();
    if (!prepared_->can_fault())
      return;
    analysis::FaultReport report{};
    driver().check(driver().cuMemcpyDtoHAsync(&report, fault_word(), sizeof report, handle()),
                   "read the fault word");
    driver().check(driver().cuMemsetD8Async(fault_word(), 0, sizeof report, handle()),
                   "clear the fault word");
    stream_.queue->synchronize();
    if (report.code != 0)
      fault_ = prepared_->describe(report);
  }

  void read_lengths() {
    // A graph may have run again since.
    if (!results_.empty() && !is_captured_)
      return;
    const Current current(*stream_.gpu->context);
    stream_.queue->check_can_wait();
    const std::vector<CountedOutput> &counted = prepared_->argument_map.counted_outputs;
    std::vector<std::int64_t> counts(counted.size());
    for (std::size_t i = 0; i < counted.size(); ++i)
      driver().check(
          driver().cuMemcpyDtoHAsync(&counts[i], resolve(counted[i].count), sizeof counts[i], handle()),
          "read a length");
    stream_.queue->synchronize();
    results_ = outputs_;
    for (std::size_t i = 0; i < counted.size(); ++i)
      results_[counted[i].output] = trimmed(outputs_[counted[i].output], {counts[i] + counted[i].extra});
  }

  void throw_fault() const {
    if (!fault_.empty())
      throw Error(ErrorKind::Fault, fault_);
  }

  struct Saved {
    std::size_t input;
    std::size_t output;
  };

  std::shared_ptr<CudaPrepared> prepared_;
  GpuStream stream_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
  Milestone milestone_;
  Loans loans_;
  /// The outputs at their counted lengths.
  std::vector<Array> results_;
  std::unique_ptr<Allocation> temporaries_;
  std::unique_ptr<Allocation> workspace_;
  /// Null until the kernels change. It keeps the fault word, in which an earlier launch may have left a
  /// fault.
  std::unique_ptr<Allocation> first_workspace_;
  std::vector<Saved> saved_;
  /// Null until it is needed, if the run was bound during a capture.
  std::unique_ptr<Graph> graph_;
  Arguments arguments_;
  bool has_run_ = false;
  bool in_flight_ = false;
  bool is_captured_ = false;
  /// A fault that has been read back. The outputs stay spoiled, so it stands until the next launch, or in a
  /// graph until the next wait.
  std::string fault_;
};

} // namespace

std::shared_ptr<Run> bind_cuda(std::shared_ptr<CudaPrepared> prepared, const Signature &signature,
                               std::vector<Array> inputs, std::vector<Array> outputs, GpuStream stream,
                               Milestone milestone) {
  return std::make_shared<CudaRun>(std::move(prepared), signature, std::move(inputs), std::move(outputs),
                                   std::move(stream), std::move(milestone));
}

} // namespace gridfold::runtime
