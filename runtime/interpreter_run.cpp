#include "runtime/interpreter_run.h"

#include "ir/interpreter.h"
#include "runtime/storage.h"
#include "support/error.h"

#include <cstring>

namespace gridfold::runtime {
namespace {

void copy_into(const Storage &target, const std::vector<void *> &source) {
  for (std::size_t leaf = 0; target.count > 0 && leaf < source.size(); ++leaf)
    std::memcpy(target.leaves[leaf], source[leaf], target.leaf_bytes(leaf));
}

Array snapshot(const Array &host) {
  Array copy = Array::zeros(host.type(), host.shape());
  copy_into(storage_of(copy), storage_of(host).leaves);
  return copy;
}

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
      outputs_.push_back(Array::zeros(program_->outputs[i].array->type, signature_->outputs[i]));
    for (const Array &input : inputs)
      inputs_.push_back(input.device() ? input : snapshot(input));
  }

  Backend backend() const override { return Backend::Interpreter; }

  void launch() override {
    if (std::exchange(reported_, false))
      fault_ = nullptr;
    std::vector<ir::HostArray> inputs;
    inputs.reserve(inputs_.size());
    for (const Array &input : inputs_)
      inputs.push_back(storage_of(input.to_host(stream_)).host_view());
    try {
      const std::vector<ir::HostArray> results = ir::interpret(*program_, signature_->shapes, inputs);
      for (std::size_t i = 0; i < results.size(); ++i)
        copy_into(storage_of(outputs_[i]), results[i].leaves);
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::Fault)
        throw;
      fault_ = std::current_exception();
    }
  }

  void wait() override {
    reported_ = true;
    if (fault_)
      std::rethrow_exception(fault_);
  }

  const std::vector<Array> &outputs() override {
    wait();
    return outputs_;
  }

private:
  std::shared_ptr<const ir::Program> program_;
  std::shared_ptr<const Signature> signature_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
  std::optional<Stream> stream_;
  std::exception_ptr fault_;
  bool reported_ = false;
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
