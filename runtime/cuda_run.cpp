#include "runtime/cuda_run.h"

#include "runtime/storage.h"
#include "support/error.h"

namespace gridfold::runtime {
namespace {

using From = Word::From;

class CudaRun final : public Run {
public:
  CudaRun(std::shared_ptr<Prepared> prepared, const Signature &signature, std::vector<Array> inputs,
          std::vector<Array> outputs, GpuStream stream)
      : prepared_(std::move(prepared)), stream_(std::move(stream)), inputs_(std::move(inputs)),
        outputs_(std::move(outputs)) {
    const Current current(*stream_.gpu->context);
    place_inputs();
    place_outputs(signature);
    if (prepared_->temporary_bytes > 0)
      temporaries_ =
          std::make_unique<Allocation>(stream_.gpu->pool, prepared_->temporary_bytes, stream_.queue);
    if (prepared_->workspace_bytes > 0)
      workspace_ = prepared_->take_workspace(stream_);
    for (const PreparedLaunch &launch : prepared_->launches)
      for (const Word &word : launch.arguments)
        arguments_.push_back(resolve(word));
  }

  CudaRun(const CudaRun &) = delete;
  CudaRun &operator=(const CudaRun &) = delete;

  ~CudaRun() override {
    if (workspace_)
      prepared_->return_workspace(std::move(workspace_));
  }

  Backend backend() const override { return Backend::Cuda; }

  void launch() override {
    const Current current(*stream_.gpu->context);
    for (const Array &input : inputs_)
      if (const std::shared_ptr<Allocation> &allocation = storage_of(input).allocation)
        allocation->will_read(stream_.queue);
    for (const Array &output : outputs_)
      if (const std::shared_ptr<Allocation> &allocation = storage_of(output).allocation)
        allocation->will_write(stream_.queue);
    in_flight_ = true;
    fault_ = 0;

    std::uint64_t *arguments = arguments_.data();
    for (std::size_t i = 0; i < prepared_->launches.size(); ++i) {
      launch_kernel(prepared_->launches[i], prepared_->plan.kernels[i], arguments);
      arguments += prepared_->launches[i].arguments.size();
    }
    for (const OutputCopy &copy : prepared_->copies)
      driver().check(
          driver().cuMemcpyDtoDAsync(resolve(copy.target), resolve(copy.source), copy.bytes, handle()),
          "copy an output");
  }

  void wait() override {
    const Current current(*stream_.gpu->context);
    std::uint32_t code = 0;
    if (prepared_->can_fault())
      driver().check(driver().cuMemcpyDtoHAsync(&code, fault_word(), sizeof code, handle()),
                     "read the fault word");
    stream_.queue->synchronize();
    in_flight_ = false;
    if (code != 0) {
      fault_ = code;
      driver().check(driver().cuMemsetD8Async(fault_word(), 0, sizeof code, handle()),
                     "clear the fault word");
    }
    throw_fault();
  }

  const std::vector<Array> &outputs() override {
    if (in_flight_ && prepared_->can_fault())
      wait();
    throw_fault();
    return outputs_;
  }

private:
  const Driver &driver() const { return stream_.queue->driver(); }
  CUstream handle() const { return stream_.queue->handle(); }
  const ir::Program &program() const { return prepared_->schedule->program; }
  CUdeviceptr fault_word() const { return workspace_->address() + fault_word_offset; }

  /// A scalar on the host stays there and travels as an argument, unless it is itself an output.
  void place_inputs() {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Storage &storage = storage_of(inputs_[i]);
      if (storage.gpu && !storage.is_on(*stream_.gpu))
        fail(ErrorKind::InvalidArgument,
             "input {}: is on another device or in another context; move it with to_device",
             program().inputs[i]->as<ir::Input>()->name);
      const auto copies_it = [&](const OutputCopy &copy) {
        return copy.source.from == From::Input && copy.source.value == i;
      };
      if (!storage.gpu && (!storage.shape.empty() || llvm::any_of(prepared_->copies, copies_it)))
        inputs_[i] = upload(storage, stream_);
    }
  }

  void place_outputs(const Signature &signature) {
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      if (!storage_of(outputs_[i]).is_on(*stream_.gpu))
        fail(ErrorKind::InvalidArgument, "output {}: must be on the device that runs the program",
             program().outputs[i].name);
    for (std::size_t i = outputs_.size(); i < program().outputs.size(); ++i)
      outputs_.push_back(allocate_array(program().outputs[i].array->type, signature.outputs[i], stream_));
  }

  std::uint64_t resolve(const Word &word) const {
    switch (word.from) {
    case From::Constant: return word.value;
    case From::Workspace: return workspace_->address() + word.value;
    case From::Temporaries: return temporaries_->address() + word.value;
    case From::Output: return to_address(storage_of(outputs_[word.value]).leaves[word.leaf]);
    case From::Input: {
      const Storage &input = storage_of(inputs_[word.value]);
      return input.gpu ? to_address(input.leaves[word.leaf]) : 0;
    }
    case From::HostScalar: {
      const Storage &input = storage_of(inputs_[word.value]);
      return input.gpu ? 0 : ir::read_bits(input.type.leaves()[word.leaf], input.leaves[word.leaf]);
    }
    }
    internal_error("unknown kind of argument");
  }

  void launch_kernel(const PreparedLaunch &launch, const KernelPlan &plan, void *arguments) const {
    const CUresult result = driver().cuLaunchKernel(
        launch.kernel->function(), static_cast<unsigned>(plan.grid), 1, 1, static_cast<unsigned>(plan.block),
        1, 1, static_cast<unsigned>(plan.dynamic_smem), handle(), &arguments, nullptr);
    if (result != CUDA_SUCCESS)
      driver().raise(result, "launch " + plan.name);
  }

  void throw_fault() const {
    if (fault_ != 0)
      throw Error(ErrorKind::Fault, prepared_->schedule->faults.at(fault_));
  }

  std::shared_ptr<Prepared> prepared_;
  GpuStream stream_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
  std::unique_ptr<Allocation> temporaries_;
  std::unique_ptr<Allocation> workspace_;
  /// Each kernel's one struct parameter, end to end.
  llvm::SmallVector<std::uint64_t, 16> arguments_;
  bool in_flight_ = false;
  /// A fault that has been read back. It stands until the next launch, since the outputs stay spoiled.
  std::uint32_t fault_ = 0;
};

} // namespace

std::shared_ptr<Run> bind_cuda(std::shared_ptr<Prepared> prepared, const Signature &signature,
                               std::vector<Array> inputs, std::vector<Array> outputs, GpuStream stream) {
  return std::make_shared<CudaRun>(std::move(prepared), signature, std::move(inputs), std::move(outputs),
                                   std::move(stream));
}

} // namespace gridfold::runtime
