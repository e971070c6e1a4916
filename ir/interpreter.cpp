#include "ir/interpreter.h"

#include "ir/walk.h"
#include "support/error.h"
#include "support/overloaded.h"

namespace gridfold::ir {
namespace {

using Leaves = llvm::SmallVector<Bits, 8>;

void append_element(Leaves &leaves, const HostArray &array, std::int64_t offset) {
  for (std::size_t leaf = 0; leaf < array.leaves.size(); ++leaf)
    leaves.push_back(array.get(leaf, offset));
}

/// Computes one array from the arrays in the environment.
class Step {
public:
  Step(Ref array, const Shape &shape, const Environment &environment)
      : array_(array), operation_(operation_of(array)), environment_(environment),
        function_(operation_.body, operation_.parameters, environment),
        result_(HostArray::allocate(array->type, shape)), count_(element_count(shape)),
        value_(result_.leaves.size()) {}

  HostArray run() {
    std::visit(Overloaded{
                   [&](const Generate &) { generate(); },
                   [&](const Map &) { map(); },
                   [&](const Fold &) { scan(Direction::Left, ScanForm::Total); },
                   [&](const Scan &op) { scan(op.direction, op.form); },
                   [](const Input &) { internal_error("an input is not computed"); },
                   [](const ScalarKind auto &) { internal_error("a scalar was taken for an array"); },
               },
               array_->kind);
    return result_;
  }

private:
  const HostArray &operand(Ref array) const { return environment_.arrays.find(array)->second; }

  void evaluate(Evaluator &evaluator) {
    if (const Fault fault = evaluator(arguments_, value_); fault != Fault::None)
      throw Error(ErrorKind::Fault, fault_message(operation_name(array_->kind), fault));
    arguments_.clear();
  }

  void store(std::int64_t offset) const {
    for (std::size_t leaf = 0; leaf < value_.size(); ++leaf)
      result_.set(leaf, offset, value_[leaf]);
  }

  void generate() {
    for (std::int64_t offset = 0; offset < count_; ++offset) {
      arguments_.resize(result_.shape.size());
      std::int64_t rest = offset;
      for (std::size_t axis = arguments_.size(); axis-- > 0; rest /= result_.shape[axis])
        arguments_[axis] = static_cast<Bits>(rest % result_.shape[axis]);
      evaluate(function_);
      store(offset);
    }
  }

  void map() {
    for (std::int64_t offset = 0; offset < count_; ++offset) {
      for (Ref array : operation_.arrays)
        append_element(arguments_, operand(array), offset);
      evaluate(function_);
      store(offset);
    }
  }

  /// Takes one more element into the running value, on the side that keeps operand order.
  void absorb(const HostArray &source, std::int64_t offset, Direction direction) {
    if (direction == Direction::Left)
      arguments_.append(value_);
    append_element(arguments_, source, offset);
    if (direction == Direction::Right)
      arguments_.append(value_);
    evaluate(function_);
  }

  void scan(Direction direction, ScanForm form) {
    if (count_ == 0)
      return;
    if (operation_.seed) {
      Evaluator seed(operation_.seed, {}, environment_);
      evaluate(seed);
    }
    const Leaves seed = value_;
    const std::int64_t stride = form == ScanForm::Total ? 1 : result_.shape.back();
    for (std::int64_t row = 0; row < count_ / stride; ++row) {
      value_ = seed;
      scan_row(row, row * stride, direction, form);
    }
  }

  void scan_row(std::int64_t row, std::int64_t out, Direction direction, ScanForm form) {
    const HostArray &source = operand(operation_.arrays[0]);
    const std::int64_t n = source.shape.back();
    const bool left = direction == Direction::Left;
    if (form == ScanForm::Full)
      store(left ? out : out + n);
    for (std::int64_t step = 0; step < n; ++step) {
      const std::int64_t i = left ? step : n - 1 - step;
      if (form == ScanForm::Exclusive) {
        store(out + i);
        if (step == n - 1)
          break;
      }
      if (step == 0 && !operation_.seed) {
        value_.clear();
        append_element(value_, source, (row * n) + i);
      } else {
        absorb(source, (row * n) + i, direction);
      }
      if (form == ScanForm::Inclusive || form == ScanForm::Full)
        store(out + i + (form == ScanForm::Full && left ? 1 : 0));
    }
    if (form == ScanForm::Total)
      store(out);
  }

  Ref array_;
  Operation operation_;
  const Environment &environment_;
  Evaluator function_;
  HostArray result_;
  std::int64_t count_;
  Leaves arguments_;
  Leaves value_;
};

Refs arrays_read_by(Ref array) {
  const Operation operation = operation_of(array);
  Refs arrays = operation.arrays;
  arrays.append(indexed_arrays({operation.body, operation.seed}));
  return arrays;
}

} // namespace

std::vector<HostArray> interpret(const Program &program, const Shapes &shapes,
                                 std::span<const HostArray> inputs) {
  Environment environment = shapes.environment();
  for (std::size_t i = 0; i < inputs.size(); ++i)
    environment.arrays.try_emplace(program.inputs[i], inputs[i]);

  const std::vector<Ref> arrays = arrays_of(program);
  llvm::DenseMap<Ref, int> readers;
  for (const Output &output : program.outputs)
    ++readers[output.array];
  for (Ref array : arrays)
    for (Ref operand : arrays_read_by(array))
      ++readers[operand];

  for (Ref array : arrays) {
    if (array->as<Input>())
      continue;
    HostArray result = Step(array, shapes.of(array), environment).run();
    environment.arrays.try_emplace(array, std::move(result));
    for (Ref operand : arrays_read_by(array))
      if (--readers[operand] == 0)
        environment.arrays.erase(operand);
  }

  std::vector<HostArray> outputs;
  outputs.reserve(program.outputs.size());
  for (const Output &output : program.outputs)
    outputs.push_back(environment.arrays.find(output.array)->second);
  return outputs;
}

} // namespace gridfold::ir
