#include "codegen/cpu/vector_writer.h"

#include "codegen/cpu/frame.h"
#include "ir/scope.h"
#include "ir/walk.h"
#include "support/error.h"

#include <llvm/ADT/DenseSet.h>

namespace gridfold::codegen::cpu {
namespace {

/// What a value needs whatever the data, unless there is a fault.
ir::Refs needed_without_fault(ir::Ref node) {
  if (const auto *loop = node->as<ir::Loop>())
    return loop->initial->operands;
  const auto *apply = node->as<ir::Apply>();
  return apply && apply->op == Op::Select ? ir::Refs{node->operands[0]} : ir::scalar_needs(node);
}

/// Vectors have no such instruction.
bool divides_integers(ir::Ref node) {
  const auto *apply = node->as<ir::Apply>();
  return apply && llvm::is_contained(std::array{Op::Quot, Op::Rem, Op::FloorDiv, Op::Mod}, apply->op) &&
         ir::is_integer(node->type.primitive()) && !node->operands[1]->as<ir::Constant>();
}

bool suits_vectors(llvm::ArrayRef<ir::Ref> results, llvm::ArrayRef<ir::Ref> roots, const ir::Loop *scope) {
  const std::vector<ir::Ref> needed = ir::postorder(results, needed_without_fault);
  const llvm::DenseSet<ir::Ref> sure(needed.begin(), needed.end());
  return llvm::all_of(ir::scalar_scope(roots, scope), [&](ir::Ref node) {
    const auto *loop = node->as<ir::Loop>();
    if (!loop)
      return !scope || !divides_integers(node);
    ir::Refs round = loop->step->operands;
    round.push_back(loop->condition);
    return sure.contains(node) && suits_vectors(round, round, loop);
  });
}

} // namespace

bool suits_vectors(const analysis::Code &code) {
  return llvm::none_of(code.roots(), ir::has_loop) || suits_vectors(code.results, code.roots(), nullptr);
}

const VectorWriter::Cell &VectorWriter::cell_of(const Scope &scope, ir::Ref node) {
  for (const Scope *each = &scope; each; each = each->outer)
    if (const auto found = each->cells.find(node); found != each->cells.end())
      return found->second;
  internal_error("a vector is used outside its scope");
}

Register VectorWriter::where_active(const Scope &scope, const Register &mask) {
  return scope.active ? code_.binary("and", *scope.active, mask) : mask;
}

void VectorWriter::demand(Scope &scope, llvm::ArrayRef<ir::Ref> roots) {
  for (ir::Ref node : ir::scalar_scope(roots, scope.loop)) {
    if (scope.cells.count(node) != 0)
      continue;
    Cell cell;
    if (const auto *loop = node->as<ir::Loop>())
      cell = write_loop(scope, *loop);
    else if (node->as<ir::Carried>())
      cell = scope.state;
    else if (const auto *field = node->as<ir::Field>())
      cell.push_back(cell_of(scope, field->tuple)[field->index]);
    else if (!node->as<ir::Tuple>())
      cell.push_back(lanes_.evaluate(node, [&](ir::Ref operand) { return cell_of(scope, operand)[0]; }));
    scope.cells[node] = std::move(cell);
  }
}

void VectorWriter::escape_at_fault(const Scope &scope, ir::Ref state) {
  const Register is_spoiled = code_.compare("ne", spread(scope, state->operands.back()), 0);
  code_.jump_if(code_.any(where_active(scope, is_spoiled)), escape_);
}

void VectorWriter::spend_round() {
  const Register left = code_.load(integer(32), 1, *budget_);
  code_.jump_if(code_.compare("eq", left, 0), escape_);
  code_.store(code_.binary("sub", left, 1), *budget_);
}

VectorWriter::Cell VectorWriter::write_loop(const Scope &scope, const ir::Loop &loop) {
  constexpr ir::Bits most_rounds = 1 << 16;
  if (!budget_) {
    budget_ = code_.variable(integer(32));
    const Register has_fault = code_.load_atomic(code_.alarm(offsetof(Alarm, has_fault)));
    code_.store(code_.select(code_.compare("eq", has_fault, 0), code_.like(has_fault, most_rounds),
                             code_.like(has_fault, 0)),
                *budget_);
  }
  escape_at_fault(scope, loop.initial);
  std::vector<Register> variables;
  for (ir::Ref leaf : loop.initial->operands) {
    const Register start = spread(scope, leaf);
    code_.store(start, variables.emplace_back(code_.variable(start.scalar, start.lanes)));
  }

  const std::string top = code_.label();
  const std::string stop = code_.label();
  code_.enter(top);
  Scope round{&scope, &loop, scope.active};
  for (const auto &[leaf, variable] : llvm::zip(loop.initial->operands, variables))
    round.state.push_back(
        {Lanes::Form::Varying, code_.load(in_register(leaf->type.primitive()), lanes_.lanes(), variable)});
  demand(round, loop.condition);
  const Register goes_on = where_active(scope, spread(round, loop.condition));
  round.active = goes_on;
  code_.jump_if(code_.compare("eq", code_.any(goes_on), 0), stop);
  demand(round, loop.step->operands);
  escape_at_fault(round, loop.step);
  for (const auto &[leaf, old, variable] : llvm::zip(loop.step->operands, round.state, variables))
    code_.store(code_.select(goes_on, spread(round, leaf), old.value), variable);
  spend_round();
  code_.jump(top);
  code_.start(stop);
  return round.state;
}

} // namespace gridfold::codegen::cpu
