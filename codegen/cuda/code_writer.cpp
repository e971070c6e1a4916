#include "codegen/cuda/code_writer.h"

#include "codegen/cuda/device_functions.h"
#include "codegen/cuda/scope_writer.h"
#include "ir/op_table.h"
#include "ir/printer.h"
#include "ir/scope.h"
#include "support/error.h"
#include "support/overloaded.h"
#include "support/text.h"

namespace gridfold::codegen {

using ir::Ref;

namespace {

/// Whether no compiler can know a float: it is loaded, or a few steps of arithmetic from one that is.
bool is_surely_data(Ref value, int steps = 4) {
  if (value->as<ir::Load>())
    return true;
  const auto *apply = value->as<ir::Apply>();
  const bool passes_it_on =
      apply ? llvm::is_contained(std::array{Op::Add, Op::Sub, Op::Mul, Op::Neg, Op::Abs}, apply->op)
            : value->as<ir::Cast>() != nullptr;
  return steps > 0 && passes_it_on && ir::is_float(value->type.primitive()) &&
         llvm::any_of(value->operands, [&](Ref operand) { return is_surely_data(operand, steps - 1); });
}

std::string spelling_of(ir::Formal formal) {
  using enum ir::Formal::Role;
  switch (formal.role) {
  case Position: return "index";
  case Coordinate: return fmt::format("in.at[slot][{}]", formal.which);
  case First: return fmt::format("first.leaf{}", formal.which);
  case Second: return fmt::format("second.leaf{}", formal.which);
  case Segment: return "segment";
  case Any: return "any";
  case End: return "end";
  }
  internal_error("unknown formal parameter");
}

} // namespace

CodeWriter::CodeWriter(const analysis::Kernel &kernel) {
  for (const analysis::Argument &argument : kernel.arguments)
    numbers_.try_emplace({argument.leaf.array, argument.leaf.index}, numbers_.size());
  arguments_ = numbers_.size();
  if (const auto *chain = kernel.as<analysis::ChainBody>()) {
    row_values_ = chain->row_values;
    for (const analysis::Leaf &leaf : llvm::concat<const analysis::Leaf>(chain->kept, chain->row_values))
      numbers_.try_emplace({leaf.array, leaf.index}, numbers_.size());
  }
}

bool CodeWriter::is_argument(const analysis::Leaf &leaf) const {
  return numbers_.lookup({leaf.array, leaf.index}) < arguments_;
}

std::string CodeWriter::name_of(const analysis::Leaf &leaf) const {
  return fmt::format("a{}", numbers_.lookup({leaf.array, leaf.index}));
}

std::string CodeWriter::expression(Ref node, const llvm::DenseMap<Ref, std::string> &names,
                                   const Sources &sources) const {
  const auto name = [&](Ref operand) { return names.lookup(operand); };
  return std::visit(
      Overloaded{
          [](const ir::Constant &constant) {
            return fmt::format("from_bits<{}>({:#x}) /* {} */", ir::name_of(constant.type), constant.bits,
                               ir::spell_literal(constant.type, constant.bits));
          },
          [&](const ir::Size &) { return "args." + name_of({node, 0}); },
          [](const ir::Formal &formal) { return spelling_of(formal); },
          [&](const ir::Apply &apply) {
            const ir::OpInfo &op = ir::info(apply.op);
            if (op.libm.empty())
              return fmt::format("op_{}({})", op.name, join(apply.operands, name));
            const auto operand = [&](Ref each) {
              const bool hides =
                  op.has(ir::OpInfo::Approximate) && each == apply.operands[0] && !is_surely_data(each);
              return hides ? fmt::format("unknown({})", name(each)) : name(each);
            };
            return fmt::format("{}{}({})", op.libm, node->type == Primitive::F32 ? "f" : "",
                               join(apply.operands, operand));
          },
          [&](const ir::Cast &cast) {
            return fmt::format("{}<{}>({})", cast.bitwise ? "bit_cast" : "cast", ir::name_of(cast.to),
                               name(cast.operand));
          },
          [&](const ir::Load &load) {
            const std::string array = name_of({load.array, load.leaf});
            if (!load.offset || is_row_value({load.array, load.leaf}))
              return array + "_value";
            if (const auto found = sources.operands.find(&load); found != sources.operands.end())
              return found->second;
            if (sources.has_streams && analysis::is_stream(load))
              return fmt::format("in.{}.get(slot)", array);
            return fmt::format("{}(args.{}, {})", load.guarded ? "read_guarded" : "read", array,
                               name(load.offset));
          },
          [](const ir::OutOfRange &fault) { return fmt::format("{:#x}U /* out of range */", fault.code); },
          [&](const ir::Field &field) { return fmt::format("{}_{}", name(field.tuple), field.index); },
          [](const ir::Carried &carried) { return fmt::format("state{}", carried.depth); },
          [&](const ir::ForeignScalar &call) {
            return fmt::format("{}({})", qualified_name(call), join(call.operands, name));
          },
          []<class T>(const T &) -> std::string {
            static_assert(
                ir::ArrayKind<T> ||
                llvm::is_one_of<T, ir::Parameter, ir::Variable, ir::Tuple, ir::Loop, ir::Index>::value);
            internal_error("kernel code holds a node that flattening removes");
          },
      },
      node->kind);
}

CodeWriter::Body CodeWriter::write(const analysis::Code &code, const Sources &sources) const {
  const auto spell = [&](Ref node, const ScopeWriter::Names &names) {
    return expression(node, names, sources);
  };
  ScopeWriter scopes(spell);
  Body body{scopes.write(code), {}};
  for (Ref result : code.results)
    body.results.push_back(scopes.name_of(result));
  has_loops_ |= llvm::any_of(code.roots(), ir::has_loop);
  notes_indices_ |= scopes.notes_indices();
  return body;
}

} // namespace gridfold::codegen
