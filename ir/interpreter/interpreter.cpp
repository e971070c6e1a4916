#include "ir/interpreter/interpreter.h"

#include "ir/interpreter/array_step.h"
#include "ir/loop_shapes.h"
#include "ir/scope.h"
#include "ir/walk.h"
#include "support/error.h"
#include "support/float_modes.h"

#include <llvm/Support/SaveAndRestore.h>

namespace gridfold::ir {
namespace {

/// Computes each array when it is first wanted. It recurses only where a round of one `while` needs another.
class Interpreter {
public:
  Interpreter(const Program &program, const Shapes &shapes, std::span<const HostArray> inputs)
      : environment_(shapes.environment()), arrays_(arrays_of(program)) {
    for (std::size_t i = 0; i < inputs.size(); ++i)
      environment_.arrays.try_emplace(program.inputs[i], inputs[i]);
    // With control flow, an array may be read any number of times.
    if (llvm::any_of(arrays_, is_control))
      return;
    for (const Output &output : program.outputs)
      ++readers_[output.array];
    for (Ref array : arrays_)
      for (Ref operand : needs_of(array))
        ++readers_[operand];
  }

  HostArray demand(Ref wanted) {
    for (std::vector<Ref> stack{wanted}; !stack.empty();) {
      Ref array = stack.back();
      if (is_known(array)) {
        stack.pop_back();
      } else if (const Refs lacking = lacking_for(array); !lacking.empty()) {
        stack.insert(stack.end(), lacking.rbegin(), lacking.rend());
      } else {
        compute(array);
      }
    }
    return known(wanted);
  }

private:
  bool is_known(Ref array) const { return environment_.arrays.count(array) != 0; }
  const HostArray &known(Ref array) const { return environment_.arrays.find(array)->second; }

  static Refs needs_of(Ref array) {
    Refs needs = surely_read_by(array);
    if (!array->as<Cond>())
      needs.append(indexed_arrays(array->shape));
    return needs;
  }

  Bits value_of(Ref scalar, Ref owner, std::string_view where = "") const {
    Bits bits = 0;
    if (Evaluator evaluator(scalar, {}, environment_); evaluator({}, bits) != Fault::None)
      fail(ErrorKind::Fault, "{}{}", fault_message(owner, evaluator.failure()), where);
    return bits;
  }

  Ref chosen_side(Ref array) const {
    const Cond &cond = *array->as<Cond>();
    return value_of(cond.condition, array) != 0 ? cond.taken : cond.otherwise;
  }

  Refs lacking_for(Ref array) const {
    Refs needs = needs_of(array);
    llvm::erase_if(needs, [&](Ref need) { return is_known(need); });
    if (needs.empty() && array->as<Cond>() && !is_known(chosen_side(array)))
      needs.push_back(chosen_side(array));
    return needs;
  }

  void compute(Ref array) {
    if (const auto *loop = array->as<While>()) {
      run_while(array, *loop);
      return;
    }
    HostArray result = array->as<Cond>() ? known(chosen_side(array)) : step(array);
    environment_.arrays.try_emplace(array, std::move(result));
    for (Ref operand : readers_.empty() ? Refs() : needs_of(array))
      if (--readers_[operand] == 0)
        environment_.arrays.erase(operand);
  }

  HostArray step(Ref array) const {
    Shape shape;
    for (Ref extent : array->shape)
      shape.push_back(static_cast<std::int64_t>(value_of(extent, array, " in an extent")));
    check_shapes(array, [&](Ref each) { return each == array ? shape : known(each).shape; });
    return compute_array(array, shape, environment_);
  }

  /// Takes out all that belongs to a loop at this depth or deeper.
  llvm::DenseMap<Ref, HostArray> forget(unsigned depth) {
    llvm::DenseMap<Ref, HostArray> forgotten;
    for (const auto &entry : environment_.arrays)
      if (is_within(entry.first, depth))
        forgotten.insert(entry);
    for (const auto &entry : forgotten)
      environment_.arrays.erase(entry.first);
    return forgotten;
  }

  static HostArray part_of(const HostArray &array, unsigned axis) {
    if (axis == whole_array)
      return array;
    HostArray extent = HostArray::allocate(Primitive::I64, {});
    extent.set(0, 0, static_cast<Bits>(array.shape[axis]));
    return extent;
  }

  void run_while(Ref array, const While &loop) {
    const llvm::SaveAndRestore<int> deeper(waiting_loops_, waiting_loops_ + 1);
    if (waiting_loops_ > max_waiting)
      fail(ErrorKind::Unsupported, "while: at most {} of these can wait for one another", max_waiting);
    std::vector<HostArray> state;
    for (Ref initial : loop.initial)
      state.push_back(known(initial));
    // Another loop at this depth may be waiting for this one, and the two share nodes.
    const llvm::DenseMap<Ref, HostArray> waiting = forget(loop.depth);
    const std::vector<Ref> inside = array_scope(roots_of(loop), &loop);
    for (;; forget(loop.depth)) {
      for (Ref node : inside)
        if (const auto *each = node->as<State>())
          environment_.arrays.try_emplace(node, part_of(state[each->index], each->axis));
      for (Ref read : indexed_arrays(loop.condition))
        demand(read);
      if (value_of(loop.condition, array) == 0)
        break;
      for (std::size_t i = 0; i < state.size(); ++i) {
        HostArray next = demand(loop.step[i]);
        check_round(state[i].shape, next.shape, varying_axes(loop, i));
        state[i] = std::move(next);
      }
    }
    forget(loop.depth);
    environment_.arrays.insert(waiting.begin(), waiting.end());
    for (Ref other : arrays_)
      if (const auto *result = other->as<While>(); result && result->is_same_loop(loop))
        environment_.arrays.try_emplace(other, part_of(state[result->index], result->axis));
  }

  Environment environment_;
  std::vector<Ref> arrays_;
  llvm::DenseMap<Ref, int> readers_;
  int waiting_loops_ = 0;
};

} // namespace

std::vector<HostArray> interpret(const Program &program, const Shapes &shapes,
                                 std::span<const HostArray> inputs) {
  Interpreter interpreter(program, shapes, inputs);
  std::vector<HostArray> outputs;
  outputs.reserve(program.outputs.size());
  with_default_float_modes([&] {
    for (const Output &output : program.outputs)
      outputs.push_back(interpreter.demand(output.array));
  });
  return outputs;
}

} // namespace gridfold::ir
