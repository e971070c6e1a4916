#include "codegen/cuda/scope_writer.h"

#include "ir/scope.h"
#include "ir/walk.h"
#include "support/text.h"

#include <fmt/core.h>

namespace gridfold::codegen {

using ir::Ref;
using ir::Refs;

namespace {

bool is_select(Ref node) {
  const auto *apply = node->as<ir::Apply>();
  return apply && apply->op == Op::Select;
}

/// The last leaf of a loop's state is its fault. This is null if there never is one.
Ref fault_in(Ref state) {
  const auto *constant = state->operands.back()->as<ir::Constant>();
  return constant && constant->bits == 0 ? nullptr : state->operands.back();
}

/// The operands that a value needs, whatever their values are.
Refs sure_operands(Ref node) {
  if (!node->has_loop)
    return {};
  if (const auto *loop = node->as<ir::Loop>())
    return {fault_in(loop->initial) ? fault_in(loop->initial) : loop->initial};
  return is_select(node) ? Refs{node->operands[0]} : node->operands;
}

/// A tuple comes from a foreign function, as any struct.
std::string declarator(const Type &type, const std::string &name) {
  std::vector<std::string> fields;
  fields.reserve(type.fields().size());
  while (fields.size() < type.fields().size())
    fields.push_back(fmt::format("{}_{}", name, fields.size()));
  return fields.empty() ? fmt::format("{} {}", type.str(), name) : fmt::format("auto [{}]", join(fields));
}

std::string or_zero(const std::string &wait) { return wait.empty() ? "0U" : wait; }

} // namespace

std::string ScopeWriter::Scope::text() const {
  return declarations + (jumps_back ? fmt::format("    u32 wanted{0} = ~0U;\n  again{0}:;\n", number) : "") +
         statements;
}

std::string ScopeWriter::first_wait(llvm::ArrayRef<Ref> values) const {
  std::vector<std::string> waits;
  for (Ref value : values)
    if (std::string wait = waits_.lookup(value); !wait.empty() && !llvm::is_contained(waits, wait))
      waits.push_back(std::move(wait));
  return waits.size() > 1 ? fmt::format("first_of({})", join(waits)) : join(waits);
}

std::string ScopeWriter::wait_of(Ref node) const {
  const Refs &operands = node->operands;
  if (!is_select(node) || first_wait({operands[1], operands[2]}).empty())
    return first_wait(operands);
  return fmt::format("first_of({}, {} ? {} : {})", or_zero(first_wait(operands[0])), name_of(operands[0]),
                     or_zero(first_wait(operands[1])), or_zero(first_wait(operands[2])));
}

/// A start that has a fault needs none of its other leaves.
std::string ScopeWriter::start_wait(const ir::Loop &loop) const {
  Ref fault = fault_in(loop.initial);
  std::string wait = first_wait(loop.initial->operands);
  if (!fault || wait.empty())
    return wait;
  return fmt::format("first_of({}, {} != 0 ? 0U : {})", or_zero(first_wait(fault)), name_of(fault), wait);
}

void ScopeWriter::write_value(Scope &scope, Ref node) {
  if (node->as<ir::Tuple>()) {
    waits_[node] = first_wait(node->operands);
    return;
  }
  std::string value = spell_(node, names_);
  if (node->as<ir::Formal>() || node->as<ir::Carried>()) {
    names_[node] = std::move(value);
    return;
  }
  const std::string name = names_[node] = fresh_name();
  scope.statements += fmt::format("    const {} = {};\n", declarator(node->type, name), value);
  if (!node->has_loop)
    return;
  const std::string wait = wait_of(node);
  if (!wait.empty())
    scope.statements += fmt::format("    const u32 {}_waits = {};\n", name, wait);
  waits_[node] = wait.empty() ? "" : name + "_waits";
}

void ScopeWriter::write_round(Scope &round, const std::string &name) {
  const ir::Loop &loop = *round.loop;
  const Refs &next = loop.step->operands;
  for (std::size_t i = 0; i < next.size(); ++i)
    round.declarations +=
        fmt::format("    const {} state{}_{} = {}_{};\n", next[i]->type.str(), loop.depth, i, name, i);
  demand(round, loop.condition);
  round.statements += fmt::format("    if (!{})\n      break;\n", name_of(loop.condition));
  Ref fault = fault_in(loop.step);
  if (fault) {
    demand(round, fault);
    round.statements += note_index(fault);
  }
  demand(round, next, fault);
  for (std::size_t i = 0; i < next.size(); ++i)
    round.statements += fmt::format("    {}_{} = {};\n", name, i, name_of(next[i]));
}

// The state holds no fault's index, so a loop notes those itself. They count, since a loop that runs is
// needed.
void ScopeWriter::write_loop(Scope &scope, Ref node, bool is_sure, Ref fault) {
  const ir::Loop &loop = *node->as<ir::Loop>();
  const std::string name = names_[node] = fresh_name();
  const std::string wait = name + "_waits";
  const Refs &initial = loop.initial->operands;
  Scope round{&loop, ++loops_};
  if (!first_wait(ir::scalar_needs(node)).empty())
    round.escape = wait;
  scope.declarations += fmt::format("    u32 {} = {};\n", wait, round.number);
  scope.jumps_back |= !is_sure;

  // Once it has stopped for another loop it has that loop's wait, so the two are wanted together.
  std::string text = is_sure ? fmt::format("    if ({} != 0{}) {{\n", wait,
                                           fault ? fmt::format(" && {} == 0", name_of(fault)) : "")
                             : fmt::format("    if ({} == wanted{}) {{\n", wait, scope.number);
  text += fmt::format("    {} = {};\n", wait, or_zero(start_wait(loop)));
  for (std::size_t i = 0; i < initial.size(); ++i) {
    scope.declarations += fmt::format("    {} {}_{} = {{}};\n", initial[i]->type.str(), name, i);
    text += fmt::format("    {}_{} = {};\n", name, i, name_of(initial[i]));
  }
  if (const std::string noting = note_index(initial.back()); !noting.empty())
    text += fmt::format("    if ({} == 0)\n{}", wait, noting);
  write_round(round, name);
  // Each round of an outer loop would otherwise sit through an inner one's delay in giving up.
  const bool is_outer = loops_ != round.number;
  scope.statements +=
      fmt::format("{}    for (u32 round = 1; {} == 0 && {}!gives_up(round); ++round) {{\n{}    }}\n    }}\n",
                  text, wait, is_outer ? "!has_given_up && " : "", round.text());
  waits_[node] = is_sure && round.escape.empty() ? "" : wait;
}

void ScopeWriter::demand(Scope &scope, llvm::ArrayRef<Ref> roots, Ref fault) {
  const std::vector<Ref> needed = ir::postorder(roots, sure_operands);
  const llvm::DenseSet<Ref> sure(needed.begin(), needed.end());
  for (Ref node : ir::scalar_scope(roots, scope.loop)) {
    if (!scope.written.insert(node).second)
      continue;
    if (node->as<ir::Loop>())
      write_loop(scope, node, sure.contains(node), fault);
    else
      write_value(scope, node);
  }
  const std::string wait = first_wait(roots);
  if (wait.empty())
    return;
  scope.statements += fmt::format("    if (const u32 wait = {}; wait != 0{}) {{\n", wait,
                                  fault ? fmt::format(" && {} == 0", name_of(fault)) : "");
  if (!scope.escape.empty())
    scope.statements += fmt::format("      if (wait < {}) {{\n        {} = wait;\n        break;\n      }}\n",
                                    scope.number, scope.escape);
  if (scope.jumps_back)
    scope.statements += fmt::format("      wanted{0} = wait;\n      goto again{0};\n", scope.number);
  scope.statements += "    }\n";
}

// A fault is a tree of selects. The same selects pick its index, but only once there is a fault.
std::string ScopeWriter::note_index(Ref fault) {
  const std::vector<Ref> tree = ir::postorder(
      fault, [](Ref node) { return is_select(node) ? Refs{node->operands[1], node->operands[2]} : Refs(); });
  std::string picking;
  const auto pick = [&](Ref ir::OutOfRange::*detail) {
    Names picked;
    for (Ref node : tree) {
      if (const auto *leaf = node->as<ir::OutOfRange>(); leaf && leaf->*detail)
        picked[node] = name_of(leaf->*detail);
      if (!is_select(node))
        continue;
      const std::string taken = picked.lookup(node->operands[1]);
      const std::string otherwise = picked.lookup(node->operands[2]);
      if (taken.empty() || otherwise.empty() || taken == otherwise) {
        picked[node] = taken.empty() ? otherwise : taken;
        continue;
      }
      picking += fmt::format("      const i64 {} = {} ? {} : {};\n", picked[node] = fresh_name(),
                             name_of(node->operands[0]), taken, otherwise);
    }
    return picked.lookup(fault);
  };
  const std::string index = pick(&ir::OutOfRange::index);
  if (index.empty())
    return "";
  const std::string extent = pick(&ir::OutOfRange::extent);
  notes_indices_ = true;
  return fmt::format("    if (outranks({0})) {{\n{1}      note_index({0}, {2}, {3});\n    }}\n",
                     name_of(fault), picking, index, extent.empty() ? "0" : extent);
}

std::string ScopeWriter::write(const analysis::Code &code) {
  Scope body;
  // With a loop, the fault comes first, since it may be what keeps the loop from ending.
  if (llvm::none_of(code.roots(), ir::has_loop))
    demand(body, code.results);
  if (code.fault) {
    demand(body, code.fault);
    const std::string noting = note_index(code.fault);
    body.statements += noting.empty() ? fmt::format("    note({});\n", name_of(code.fault)) : noting;
  }
  demand(body, code.results, code.fault);
  return body.text();
}

} // namespace gridfold::codegen
