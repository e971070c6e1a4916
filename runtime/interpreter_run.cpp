#include "runtime/interpreter_run.h"

#include "ir/interpreter/interpreter.h"
#include "runtime/storage.h"
#include "support/error.h"

namespace gridfold::runtime {
namespace {

class InterpreterRun final : public Run {
public:
  InterpreterRun(std::shared_ptr<const ir::Program> program, std::shared_ptr<const Signature> signature,
                 std::span<const Array> inputs, std::vector<Array> outputs, std::optional<Stream> stream)
      : program_(std::move(program)), signature_(std::move(signature)), outputs_(std::move(outputs)),
        stream_(std::move(stream)) {
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      if (outputs_[i].device())
        fail(ErrorKind::InvalidArgument, "output {}: is on a device, and the interpreter writes to the host",
             program_->outputs[i].name);
    for (std::size_t i = outputs_.size(); i < program_->outputs.size(); ++i)
      outputs_.push_back(
          Array::zeros(program_->outputs[i].array->type,
                       is_sized(i) ? signature_->outputs[i] : Shape(signature_->outputs[i].size())));
    results_ = outputs_;
    for (const Array &input : inputs)
      inputs_.push_back(input.device() ? input : copy_on_host(input));
  }

  Backend backend() const override { return Backend::Interpreter; }

  void launch() override {
    std::vector<ir::HostArray> inputs;
    inputs.reserve(inputs_.size());
    for (const Array &input : inputs_)
      inputs.push_back(storage_of(input.to_host(stream_)).host_view());
    fault_.guard([&] {
      const std::vector<ir::HostArray> results = ir::interpret(*program_, signature_->shapes, inputs);
      for (std::size_t i = 0; i < results.size(); ++i) {
        results_[i] = is_sized(i) ? trimmed(outputs_[i], results[i].shape)
                                  : Array::zeros(results[i].type, results[i].shape);
        copy_on_host(results[i].leaves, results_[i]);
      }
    });
  }

  void wait() override { fault_.report(); }

  const std::vector<Array> &outputs() override {
    wait();
    return results_;
  }

private:
  /// Whether the sizes give an output's shape, or at least its capacity.
  bool is_sized(std::size_t output) const {
    return llvm::all_of(signature_->outputs[output], [](std::int64_t extent) { return extent >= 0; });
  }

  std::shared_ptr<const ir::Program> program_;
  std::shared_ptr<const Signature> signature_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
  std::vector<Array> results_;
  std::optional<Stream> stream_;
  DeferredFault fault_;
};

} // namespace

std::shared_ptr<Run> bind_interpreter(std::shared_ptr<const ir::Program> program,
                                      std::shared_ptr<const Signature> signature,
                                      std::span<const Array> inputs, std::vector<Array> outputs,
                                      const std::optional<Stream> &stream) {
  return std::make_shared<InterpreterRun>(std::move(program), std::move(signature), inputs,
                                          std::move(outputs), stream);
}

} // namespace gridfold::runtime
