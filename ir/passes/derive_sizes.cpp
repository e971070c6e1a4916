#include "ir/passes/passes.h"

#include "ir/op_table.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringSet.h>

namespace gridfold::ir {
namespace {

/// In nodes, with what is shared counted each time. An ordinary extent is shorter, and stays in its kernel,
/// where it can be simplified along with the rest.
constexpr unsigned max_spelled_length = 64;

class SizeDeriver {
public:
  explicit SizeDeriver(const Program &program) : inputs_left_(program.inputs.size()) {
    for (Ref size : program.sizes)
      sizes_.insert(size_name(size));
    taken_ = sizes_;
    for (Ref input : program.inputs)
      taken_.insert(input->as<Input>()->name);
    for (const Output &output : program.outputs)
      taken_.insert(output.name);
  }

  Ref make(Module &module, Kind kind) {
    Ref node = module.make(std::move(kind));
    if (node->as<Input>())
      --inputs_left_;
    if (!is_known_to_host(node))
      return node;
    Fixed fixed{1, constant_of(module, node)};
    for (Ref operand : node->operands)
      fixed.length = std::min(fixed.length + fixed_.lookup(operand).length, max_spelled_length + 1);
    // An input's extents stay as they are written, since they say which sizes it binds.
    if (fixed.length > max_spelled_length && node->type == Primitive::I64 && inputs_left_ == 0) {
      if (fixed.constant)
        return fixed.constant;
      Ref value = node;
      node = module.make(Size{fresh_name()});
      derived_.push_back({node, value});
    }
    fixed_[node] = fixed;
    return node;
  }

  const std::vector<DerivedSize> &derived() const { return derived_; }

private:
  struct Fixed {
    unsigned length = 0;
    /// Its value, if no size bears on that.
    Ref constant = nullptr;
  };

  /// A constant that stands for a long expression is met nowhere before its use.
  bool is_fixed_operand(Ref node) const { return node->as<Constant>() || fixed_.count(node) != 0; }

  /// Whether the sizes give it, with no fault and no rounding.
  bool is_known_to_host(Ref node) const {
    if (node->is_array || node->type.is_tuple() || is_float(node->type.primitive()))
      return false;
    if (const auto *index = node->as<Index>())
      return is_integer_input(index->array) && sizes_.contains(index->array->as<Input>()->name);
    const auto *apply = node->as<Apply>();
    if (apply && info(apply->op).has(OpInfo::Divides))
      if (const auto *divisor = apply->operands[1]->as<Constant>(); !divisor || divisor->bits == 0)
        return false;
    return (apply || node->as<Cast>() || node->as<Size>() || node->as<Constant>()) &&
           llvm::all_of(node->operands, [&](Ref operand) {
             return is_fixed_operand(operand) && !is_float(operand->type.primitive());
           });
  }

  Ref constant_of(Module &module, Ref node) const {
    const auto value = [&](Ref each) { return each->as<Constant>() ? each : fixed_.lookup(each).constant; };
    if (node->operands.empty() || !llvm::all_of(node->operands, value))
      return value(node);
    return value(simplified(module, replace_operands(node->kind, value), false));
  }

  std::string fresh_name() const {
    std::string name = fmt::format("size{}", derived_.size());
    while (taken_.contains(name))
      name += '_';
    return name;
  }

  std::vector<DerivedSize> derived_;
  std::size_t inputs_left_;
  llvm::StringSet<> sizes_;
  llvm::StringSet<> taken_;
  llvm::DenseMap<Ref, Fixed> fixed_;
};

} // namespace

Program derive_sizes(const Program &program) {
  const auto may_be_long = [](Ref node) {
    return !node->is_open && node->type == Primitive::I64 && (node->as<Apply>() || node->as<Cast>());
  };
  if (llvm::none_of(nodes_of(program), may_be_long))
    return program;
  SizeDeriver deriver(program);
  Program result =
      rewrite(program, [&](Module &module, Kind kind) { return deriver.make(module, std::move(kind)); });
  llvm::append_range(result.derived_sizes, deriver.derived());
  return result;
}

} // namespace gridfold::ir
