#include "codegen/cpu/element_writer.h"

#include "codegen/cpu/frame.h"
#include "ir/scope.h"
#include "ir/walk.h"
#include "support/error.h"

#include <llvm/ADT/DenseSet.h>

namespace gridfold::codegen::cpu {
namespace {

constexpr Scalar wait_type = integer(32);

bool is_choice(ir::Ref node) { return node->as<ir::Apply>() && node->as<ir::Apply>()->op == Op::Select; }

/// The last leaf of a loop's state, unless that is always 0.
ir::Ref fault_of_state(ir::Ref state) {
  ir::Ref last = state->operands.back();
  return last->as<ir::Constant>() && last->as<ir::Constant>()->bits == 0 ? nullptr : last;
}

/// What a value needs, whatever the data.
ir::Refs surely_needed_by(ir::Ref node) {
  if (!node->has_loop)
    return {};
  if (const auto *loop = node->as<ir::Loop>()) {
    ir::Ref fault = fault_of_state(loop->initial);
    return {fault ? fault : loop->initial};
  }
  return is_choice(node) ? ir::Refs{node->operands[0]} : ir::scalar_needs(node);
}

} // namespace

ElementWriter::ElementWriter(Assembly &code, LaneWriter &lanes) : code_(code), lanes_(lanes) {
  enter(add_scope(nullptr, nullptr));
}

const ElementWriter::Cell &ElementWriter::cell_of(const Scope &scope, ir::Ref node) {
  for (const Scope *each = &scope; each; each = each->outer)
    if (const auto found = each->cells.find(node); found != each->cells.end())
      return found->second;
  internal_error("a value is used outside its scope");
}

ElementWriter::Scope &ElementWriter::add_scope(const Scope *outer, const ir::Loop *loop) {
  // Braces evaluate left to right.
  return scopes_.emplace_back(Scope{outer, loop, static_cast<unsigned>(scopes_.size()), code_.label(),
                                    code_.label(), code_.variable(wait_type)});
}

void ElementWriter::enter(const Scope &scope) {
  code_.jump(scope.start);
  code_.start(scope.again);
}

void ElementWriter::finish() {
  for (const Scope &scope : scopes_) {
    code_.start(scope.start);
    code_.store(code_.constant(wait_type, ~ir::Bits{0}), scope.wanted);
    for (const auto &[wait, number] : scope.inner)
      code_.store(code_.constant(wait_type, number), wait);
    code_.jump(scope.again);
  }
}

ElementWriter::Maybe ElementWriter::first_of(const Maybe &earlier, const Maybe &later) {
  if (!earlier || !later || earlier->name == later->name)
    return earlier ? earlier : later;
  return code_.select(code_.compare("ne", *earlier, 0), *earlier, *later);
}

ElementWriter::Maybe ElementWriter::first_wait(const Scope &scope, llvm::ArrayRef<ir::Ref> nodes) {
  Maybe wait;
  for (ir::Ref node : nodes)
    wait = first_of(wait, cell_of(scope, node).wait);
  return wait;
}

Register ElementWriter::or_zero(const Maybe &wait) { return wait ? *wait : code_.constant(wait_type, 0); }

Register ElementWriter::unless(const Register &condition, const Maybe &excused) {
  return excused ? code_.select(*excused, code_.like(condition, 0), condition) : condition;
}

ElementWriter::Cell ElementWriter::write_value(const Scope &scope, ir::Ref node) {
  Cell cell;
  if (node->as<ir::Carried>())
    cell.leaves.assign(scope.state.begin(), scope.state.end());
  else if (const auto *field = node->as<ir::Field>())
    cell.leaves.push_back(cell_of(scope, field->tuple).leaves[field->index]);
  else if (!node->as<ir::Tuple>())
    cell.leaves.push_back(
        lanes_.evaluate(node, [&](ir::Ref operand) { return cell_of(scope, operand).leaves[0]; }));
  if (!node->has_loop)
    return cell;
  const ir::Refs needs = ir::scalar_needs(node);
  if (!is_choice(node) || (!cell_of(scope, needs[1]).wait && !cell_of(scope, needs[2]).wait))
    cell.wait = first_wait(scope, needs);
  else
    cell.wait = first_of(cell_of(scope, needs[0]).wait,
                         code_.select(value(scope, needs[0]), or_zero(cell_of(scope, needs[1]).wait),
                                      or_zero(cell_of(scope, needs[2]).wait)));
  return cell;
}

// A fault is a tree of selects. The same selects pick its index.
void ElementWriter::report(const Scope &scope, ir::Ref fault, const Register &is_raised) {
  const std::string fine = code_.label();
  code_.jump_if(code_.compare("eq", is_raised, 0), fine);
  llvm::DenseMap<ir::Ref, std::array<Register, 2>> details;
  const auto sides = [](ir::Ref node) {
    return is_choice(node) ? ir::Refs{node->operands[1], node->operands[2]} : ir::Refs();
  };
  for (ir::Ref node : ir::postorder(fault, sides)) {
    std::array<Register, 2> own{code_.number(-1), code_.number(0)};
    if (const auto *check = node->as<ir::OutOfRange>()) {
      own = {value(scope, check->index), check->extent ? value(scope, check->extent) : own[1]};
    } else if (is_choice(node)) {
      const Register condition = value(scope, node->operands[0]);
      const std::array<Register, 2> taken = details.lookup(node->operands[1]);
      const std::array<Register, 2> otherwise = details.lookup(node->operands[2]);
      own = {code_.select(condition, taken[0], otherwise[0]),
             code_.select(condition, taken[1], otherwise[1])};
    }
    details[node] = std::move(own);
  }
  const auto [index, extent] = details.lookup(fault);
  code_.statement(fmt::format("call void {}({}, {}, {}, {}) cold",
                              code_.member(offsetof(Frame, note_fault), pointer).name, code_.frame.typed(),
                              value(scope, fault).typed(), index.typed(), extent.typed()));
  code_.enter(fine);
}

ElementWriter::Maybe ElementWriter::settle(Scope &scope, ir::Ref fault, const Maybe &excused) {
  if (!fault)
    return excused;
  demand(scope, fault, excused);
  const Register is_raised = code_.compare("ne", value(scope, fault), 0);
  report(scope, fault, unless(is_raised, excused));
  return excused ? code_.binary("or", *excused, is_raised) : is_raised;
}

void ElementWriter::give_up_after_fault(const std::string &stop) {
  const std::string fine = code_.label();
  const Register has_fault = code_.load_atomic(code_.alarm(offsetof(Alarm, has_fault)));
  code_.jump_if(code_.compare("eq", has_fault, 0), fine);
  code_.statement(fmt::format("store atomic i32 1, {} seq_cst, align 4",
                              code_.alarm(offsetof(Alarm, has_given_up)).typed()));
  code_.jump(stop);
  code_.start(fine);
}

// The state has no room for a fault's index, so a loop reports that itself. It counts, since a loop that runs
// is needed.
void ElementWriter::write_round(Scope &round, llvm::ArrayRef<Register> variables) {
  const ir::Loop &loop = *round.loop;
  const ir::Refs &next = loop.step->operands;
  const std::string top = code_.label();
  code_.enter(top);
  for (const auto &[leaf, variable] : llvm::zip(next, variables))
    round.state.push_back(
        {Lanes::Form::Varying, code_.load(in_register(leaf->type.primitive()), 1, variable)});
  enter(round);
  demand(round, loop.condition, {});
  code_.jump_if(code_.compare("eq", value(round, loop.condition), 0), round.stop);
  demand(round, next, settle(round, fault_of_state(loop.step), {}));
  for (const auto &[leaf, variable] : llvm::zip(next, variables))
    code_.store(value(round, leaf), variable);
  give_up_after_fault(round.stop);
  code_.jump(top);
}

ElementWriter::Cell ElementWriter::write_loop(Scope &scope, ir::Ref node, bool is_sure,
                                              const Maybe &excused) {
  const ir::Loop &loop = *node->as<ir::Loop>();
  const ir::Refs &initial = loop.initial->operands;
  Scope &round = add_scope(&scope, &loop);
  const Register wait = code_.variable(wait_type);
  round.stop = code_.label();
  if (llvm::any_of(ir::scalar_needs(node),
                   [&](ir::Ref need) { return cell_of(scope, need).wait.has_value(); }))
    round.escape = wait;
  scope.inner.emplace_back(wait, round.number);
  scope.jumps_back |= !is_sure;
  std::vector<Register> variables;
  for (ir::Ref leaf : initial)
    variables.push_back(code_.variable(in_register(leaf->type.primitive())));

  // Once it has stopped for another loop it has that loop's wait, so the two are wanted together.
  const Register standing = code_.load(wait_type, 1, wait);
  const Register runs = is_sure ? unless(code_.compare("ne", standing, 0), excused)
                                : code_.compare("eq", standing, code_.load(wait_type, 1, scope.wanted));
  code_.jump_if(code_.compare("eq", runs, 0), round.stop);
  // A start that has a fault needs none of its other leaves.
  const Register is_spoiled = code_.compare("ne", value(scope, initial.back()), 0);
  const Register for_leaves = unless(or_zero(first_wait(scope, initial)), is_spoiled);
  const Register for_start = or_zero(first_of(cell_of(scope, initial.back()).wait, for_leaves));
  code_.store(for_start, wait);
  for (const auto &[leaf, variable] : llvm::zip(initial, variables))
    code_.store(value(scope, leaf), variable);
  code_.jump_if(code_.compare("ne", for_start, 0), round.stop);
  if (fault_of_state(loop.initial))
    report(scope, initial.back(), is_spoiled);
  write_round(round, variables);

  code_.start(round.stop);
  Cell cell;
  for (const auto &[leaf, variable] : llvm::zip(initial, variables))
    cell.leaves.push_back(
        {Lanes::Form::Varying, code_.load(in_register(leaf->type.primitive()), 1, variable)});
  if (!is_sure || round.escape)
    cell.wait = code_.load(wait_type, 1, wait);
  return cell;
}

void ElementWriter::demand(Scope &scope, llvm::ArrayRef<ir::Ref> roots, const Maybe &excused) {
  const std::vector<ir::Ref> needed = ir::postorder(roots, surely_needed_by);
  const llvm::DenseSet<ir::Ref> sure(needed.begin(), needed.end());
  for (ir::Ref node : ir::scalar_scope(roots, scope.loop)) {
    if (scope.cells.count(node) != 0)
      continue;
    Cell cell = node->as<ir::Loop>() ? write_loop(scope, node, sure.contains(node), excused)
                                     : write_value(scope, node);
    scope.cells[node] = std::move(cell);
  }
  const Maybe wait = first_wait(scope, roots);
  if (!wait)
    return;
  const std::string known = code_.label();
  code_.jump_if(code_.compare("eq", unless(*wait, excused), 0), known);
  if (scope.escape) {
    const std::string own = code_.label();
    code_.jump_if(code_.compare("uge", *wait, scope.number), own);
    code_.store(*wait, *scope.escape);
    code_.jump(scope.stop);
    code_.start(own);
  }
  code_.store(*wait, scope.wanted);
  code_.jump(scope.jumps_back ? scope.again : known);
  code_.start(known);
}

void ElementWriter::write(const analysis::Code &code, ir::Ref guard) {
  Scope &scope = scopes_.front();
  const Maybe is_dropped = guard ? Maybe(code_.compare("slt", value(scope, guard), 0)) : Maybe();
  // The fault comes first, since it may be what keeps a loop from ending.
  demand(scope, code.results, settle(scope, code.fault, is_dropped));
}

} // namespace gridfold::codegen::cpu
