#include "runtime/staged_run.h"

#include "ir/loop_shapes.h"
#include "runtime/storage.h"
#include "support/error.h"

namespace gridfold::runtime {
namespace {

using analysis::HostStep;
using analysis::Slot;

class StagedRun final : public Run {
public:
  StagedRun(std::shared_ptr<const CompiledStages> stages, const Signature &signature,
            const std::vector<Array> &inputs, std::vector<Array> outputs, const std::optional<Stream> &stream)
      : stages_(std::move(stages)), staging_(stages_->staged->staging), place_(stages_->executor->place()),
        stream_(place_.own_stream(stream)), given_(std::move(outputs)) {
    refuse_capture();
    const ir::Program &program = staging_.program;
    for (const Array &input : inputs)
      bound_.push_back(bound_input(place_, input, stream_));
    for (std::size_t i = 0; i < program.sizes.size(); ++i)
      if (program.sizes[i]->as<ir::Size>())
        bound_.push_back(host_scalar(Primitive::I64, signature.sizes[i]));
    // The staging has a copy of the program, with nodes of its own.
    if (!program.derived_sizes.empty())
      for (const ir::Shapes shapes(program, signature.sizes);
           const ir::DerivedSize &derived : program.derived_sizes)
        bound_.push_back(host_scalar(Primitive::I64, shapes.of_extent(derived.size)));
  }

  Backend backend() const override { return stages_->backend; }

  void launch() override {
    refuse_capture();
    slots_.assign(bound_.begin(), bound_.end());
    slots_.resize(staging_.slots);
    fault_.guard([&] {
      take(staging_.steps);
      collect_outputs();
    });
    slots_.clear();
  }

  void wait() override {
    place_.wait(stream_);
    fault_.report();
  }

  const std::vector<Array> &outputs() override {
    fault_.report();
    if (outputs_.empty())
      fail(ErrorKind::InvalidArgument, "outputs: this program makes them as it runs, so launch it first");
    return outputs_;
  }

private:
  void refuse_capture() const {
    if (place_.is_capturing(stream_))
      fail(ErrorKind::Unsupported,
           "capture: the host must read a value back, which a graph cannot do: an extent depends on the "
           "data, a "
           "side of a cond cannot run at these sizes, or this device takes no loops and conditionals");
  }

  std::vector<Array> in(const std::vector<Slot> &slots) const {
    std::vector<Array> arrays;
    arrays.reserve(slots.size());
    for (const Slot slot : slots)
      arrays.push_back(*slots_[slot]);
    return arrays;
  }

  void put(const std::vector<Array> &arrays, const std::vector<Slot> &slots) {
    for (const auto &[array, slot] : llvm::zip(arrays, slots))
      slots_[slot] = array;
  }

  void hand_over(const HostStep &step) {
    const std::vector<Array> arrays = in(step.from);
    std::vector<unsigned> varying(arrays.size());
    for (const auto &[index, axis, slot] : step.extents) {
      varying[index] |= 1U << axis;
      slots_[slot] = host_scalar(Primitive::I64, static_cast<std::uint64_t>(arrays[index].shape()[axis]));
    }
    for (std::size_t i = 0; step.kind == HostStep::Kind::Carry && i < arrays.size(); ++i)
      ir::check_round(slots_[step.to[i]]->shape(), arrays[i].shape(), varying[i]);
    put(arrays, step.to);
  }

  bool holds(Slot condition) const {
    return ir::read_bits(Primitive::Bool, slots_[condition]->to_host(stream_).data()) != 0;
  }

  /// The arrays of a loop that a stage may update in place: those that nothing else holds.
  std::vector<SpareArray> spares_for(std::size_t stage) const {
    std::vector<SpareArray> spares;
    for (const analysis::CarriedUpdate &update : stages_->staged->updates) {
      if (update.stage != stage)
        continue;
      const std::shared_ptr<void> &memory = storage_of(*slots_[update.state]).allocation;
      bool is_shared = !memory;
      for (Slot slot = 0; slot < slots_.size() && !is_shared; ++slot)
        is_shared = slot != update.state && slot != staging_.stages[stage].outputs[update.output] &&
                    slots_[slot] && storage_of(*slots_[slot]).allocation == memory;
      if (!is_shared)
        spares.push_back({update.output, *slots_[update.state]});
    }
    return spares;
  }

  void take(const std::vector<HostStep> &steps) {
    for (const HostStep &step : steps) {
      switch (step.kind) {
      case HostStep::Kind::Run: {
        const analysis::ProgramStage &stage = staging_.stages[step.stage];
        const std::shared_ptr<Run> run =
            stages_->binders[step.stage](in(stage.inputs), spares_for(step.stage), stream_);
        run->launch();
        put(run->outputs(), stage.outputs);
        break;
      }
      case HostStep::Kind::Start:
      case HostStep::Kind::Assign:
      case HostStep::Kind::Carry: hand_over(step); break;
      case HostStep::Kind::Branch: take(holds(step.condition) ? step.first : step.second); break;
      case HostStep::Kind::Repeat:
        for (take(step.first); holds(step.condition); take(step.first))
          take(step.second);
        break;
      }
    }
  }

  void collect_outputs() {
    outputs_ = in(staging_.outputs);
    const auto move_to = [&](Array &output, const Array &target) {
      place_.copy(moved_to(place_, output, stream_), target, stream_);
      output = target;
    };
    // An input that was passed through must neither be handed out, nor be overwritten before it is copied.
    // Nor may an extent stay on the host.
    for (Array &output : outputs_)
      if (given_.empty()
              ? !storage_of(output).is_on(place_) ||
                    llvm::any_of(
                        bound_, [&](const Array &input) { return &storage_of(input) == &storage_of(output); })
              : llvm::any_of(given_, [&](const Array &target) { return is_same_memory(target, output); }))
        move_to(output, place_.allocate(output.type(), output.shape(), stream_));
    for (std::size_t i = 0; i < given_.size(); ++i)
      move_to(outputs_[i], trimmed(given_[i], outputs_[i].shape()));
  }

  std::shared_ptr<const CompiledStages> stages_;
  const analysis::Staging &staging_;
  Place &place_;
  std::optional<Stream> stream_;
  /// The inputs, and then the sizes.
  std::vector<Array> bound_;
  std::vector<Array> given_;
  std::vector<std::optional<Array>> slots_;
  std::vector<Array> outputs_;
  DeferredFault fault_;
};

} // namespace

Array bound_input(Place &place, const Array &input, const std::optional<Stream> &stream) {
  // A back end on the host has been given its copies already.
  if (!storage_of(input).is_on_host() || place.is_host())
    return moved_to(place, input, stream);
  return input.shape().empty() ? copy_on_host(input) : place.upload(input, stream);
}

std::shared_ptr<Run> bind_staged(std::shared_ptr<const CompiledStages> stages, const Signature &signature,
                                 const std::vector<Array> &inputs, std::vector<Array> outputs,
                                 const std::optional<Stream> &stream) {
  return std::make_shared<StagedRun>(std::move(stages), signature, inputs, std::move(outputs), stream);
}

} // namespace gridfold::runtime
