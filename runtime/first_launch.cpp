#include "runtime/first_launch.h"

#include "runtime/storage.h"

namespace gridfold::runtime {
namespace {

class FirstLaunch final : public Run {
public:
  FirstLaunch(std::shared_ptr<Run> first, std::function<std::shared_ptr<Run>()> bind_later)
      : run_(std::move(first)), bind_later_(std::move(bind_later)) {}

  Backend backend() const override { return run_->backend(); }

  void launch() override {
    if (has_run_ && bind_later_) {
      unheard_ = std::exchange(run_, bind_later_());
      bind_later_ = nullptr;
      if (is_heard_)
        unheard_ = nullptr;
    }
    has_run_ = true;
    run_->launch();
  }

  void wait() override {
    report_first();
    run_->wait();
  }

  const std::vector<Array> &outputs() override {
    report_first();
    return run_->outputs();
  }

private:
  /// A fault of the first launch stands until it has been reported.
  void report_first() {
    is_heard_ = true;
    if (const std::shared_ptr<Run> first = std::exchange(unheard_, nullptr))
      first->outputs();
  }

  std::shared_ptr<Run> run_;
  std::function<std::shared_ptr<Run>()> bind_later_;
  std::shared_ptr<Run> unheard_;
  bool has_run_ = false;
  bool is_heard_ = false;
};

} // namespace

std::shared_ptr<Run> bind_first_launch(std::shared_ptr<const CompiledStages> stages,
                                       const Signature &signature, std::vector<Array> inputs,
                                       std::vector<Array> outputs, const std::optional<Stream> &stream,
                                       BindLater bind_later) {
  Place &place = stages->executor->place();
  for (Array &input : inputs)
    input = bound_input(place, input, stream);
  const ir::Program &program = stages->staged->staging.program;
  for (std::size_t i = outputs.size(); i < program.outputs.size(); ++i)
    outputs.push_back(place.allocate(program.outputs[i].array->type, signature.outputs[i], stream));
  std::shared_ptr<Run> first = bind_staged(std::move(stages), signature, inputs, outputs, stream);
  return std::make_shared<FirstLaunch>(
      std::move(first), std::bind_front(std::move(bind_later), std::move(inputs), std::move(outputs)));
}

} // namespace gridfold::runtime
