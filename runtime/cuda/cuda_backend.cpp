#include "codegen/cuda/control_kernels.h"
#include "runtime/backend.h"
#include "runtime/cuda/callback_run.h"
#include "runtime/cuda/cuda_run.h"
#include "runtime/cuda/graph_layout.h"
#include "runtime/cuda/inspection.h"
#include "runtime/cuda/quick_start.h"

namespace gridfold::runtime {
namespace {

class CudaExecutor final : public Executor {
public:
  explicit CudaExecutor(const Device &device) : gpu_(detail::Access::impl(device)) {}

  Place &place() const override { return *gpu_; }

  std::shared_ptr<Prepared> prepare(Lowering &lowering, const ir::Sizes &sizes) const override {
    return prepare(lowering, sizes, false);
  }

  std::shared_ptr<Prepared> prepare_quickly(Lowering &lowering, const ir::Sizes &sizes) const override {
    return prepare(lowering, sizes, true);
  }

  bool takes_decisions() const override {
    if (const std::optional<bool> known = takes_decisions_.load())
      return *known;
    const bool takes = has_conditional_nodes(gpu_->context->driver()) && !waits_for_each_kernel() &&
                       codegen::can_compile_control();
    takes_decisions_ = takes;
    return takes;
  }

  std::shared_ptr<Prepared> prepare_stages(const Staged &staged, const ir::Sizes &sizes) const override {
    return lay_out_graph(staged, sizes, *gpu_);
  }

  std::vector<SizedStage> stages_reached(const Staged &staged, const ir::Sizes &sizes) const override {
    return stages_in_graph(staged, sizes, *gpu_);
  }

  bool stands_in(Prepared &prepared, const std::optional<Stream> &stream) const override {
    const auto &stage = static_cast<CudaPrepared &>(prepared);
    if (!stage.later_schedule)
      return false;
    const int architecture = gpu_->context->profile().architecture;
    for (const auto &control : {codegen::decision_kernel(architecture), codegen::moving_kernel(architecture)})
      if (gpu_->lacks(control))
        gpu_->order(control);
    gpu_->wait(stream);
    const Current current(*gpu_->context);
    return !stage.succession->poll(*gpu_->queue_of(stream));
  }

  std::shared_ptr<Run> bind(std::shared_ptr<Prepared> prepared,
                            const std::shared_ptr<const Signature> &signature, std::vector<Array> inputs,
                            const std::vector<Array> &outputs,
                            const std::optional<Stream> &stream) const override {
    if (auto callback = std::dynamic_pointer_cast<const PreparedCallback>(prepared))
      return bind_callback(std::move(callback), signature->outputs[0], inputs,
                           {gpu_, gpu_->queue_of(stream)});
    return bind_cuda(std::static_pointer_cast<CudaPrepared>(std::move(prepared)), *signature,
                     std::move(inputs), outputs, {gpu_, gpu_->queue_of(stream)});
  }

  Plan plan(Lowering &lowering, const ir::Sizes &sizes) const override {
    return plan_program(lowering, sizes, gpu_->context->profile(),
                        [&](const codegen::CompileRequest &request) { return gpu_->load(request); });
  }

private:
  std::shared_ptr<Prepared> prepare(Lowering &lowering, const ir::Sizes &sizes, bool may_stand_in) const {
    if (lowering.callback())
      return std::make_shared<PreparedCallback>(lowering);
    return prepare_kernels(std::make_shared<const Preparation>(lowering, sizes, gpu_), may_stand_in);
  }

  std::shared_ptr<Gpu> gpu_;
  /// Each bind of a staged program asks, and no other program need ever find out.
  mutable std::atomic<std::optional<bool>> takes_decisions_{std::nullopt};
};

} // namespace

constinit const BackendEntry cuda_backend{
    .id = Backend::Cuda,
    .name = "cuda",
    .runs_kernels = true,
    .can_capture = true,
    .is_available = [](const Options &options) { return options.device || Device::count() > 0; },
    .open = [](const Options &options) -> std::shared_ptr<const Executor> {
      return std::make_shared<CudaExecutor>(options.device ? *options.device : Device::open());
    },
};

} // namespace gridfold::runtime
