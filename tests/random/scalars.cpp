#include "tests/random/scalars.h"

#include "ir/op_table.h"
#include "ir/primitive.h"
#include "support/text.h"

#include <fmt/format.h>

namespace gridfold::test {
namespace {

// The generator reads its choices in a fixed order, so none is made among the arguments of one call.

template <class Part> std::string tuple_of(const Type &type, const Part &part) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < type.fields().size(); ++i)
    parts.push_back(part(type.fields()[i], i));
  return "(" + join(parts) + ")";
}

Scope with_fields(Scope scope) {
  for (std::size_t i = 0; i < scope.size(); ++i)
    for (std::size_t field = 0; field < scope[i].type.fields().size(); ++field)
      scope.push_back({fmt::format("{}.{}", scope[i].text, field), scope[i].type.fields()[field]});
  return scope;
}

class Writer {
public:
  Writer(Choices &choices, const Scope &scope) : choices_(choices), scope_(with_fields(scope)) {}

  std::string write(const Type &type, int depth) {
    if (type.is_tuple())
      return write_tuple(type, depth);
    switch (depth <= 0 ? 0 : choices_.below(12)) {
    case 0:
    case 1: return write_leaf(type.primitive());
    case 2: return write_cast(type.primitive(), depth);
    case 3: return choices_.rarely(2) ? write_any_loop(type, depth) : write_bitcast(type.primitive(), depth);
    default: return write_operation(type.primitive(), depth);
    }
  }

private:
  std::string write_tuple(const Type &type, int depth) {
    for (const Term &term : scope_)
      if (term.type == type && choices_.rarely(2))
        return term.text;
    if (depth > 0 && choices_.rarely(6))
      return write_select(type, depth);
    return tuple_of(type, [&](const Type &field, std::size_t) { return write(field, depth - 1); });
  }

  std::string write_leaf(Primitive type) {
    Scope leaves = scope_;
    std::erase_if(leaves, [](const Term &term) { return term.type.is_tuple(); });
    if (leaves.empty() || choices_.rarely(5))
      return random_literal(choices_, type);
    const Term term = choices_.among(leaves);
    if (term.type == type)
      return term.text;
    // A cast would make nearly every value true.
    if (type == Primitive::Bool)
      return fmt::format("({} > {}(0))", term.text, term.type.str());
    return fmt::format("{}({})", ir::name_of(type), term.text);
  }

  std::string write_cast(Primitive type, int depth) {
    const Primitive from = random_primitive(choices_);
    return fmt::format("{}({})", ir::name_of(type), write(from, depth - 1));
  }

  /// The sign and payload of a NaN are not defined.
  std::string write_no_nan(Primitive type, int depth) {
    const std::string value = write(type, depth);
    return ir::is_float(type) ? fmt::format("(let t = {} in isnan(t) ? {}(1) : t)", value, ir::name_of(type))
                              : value;
  }

  std::string write_bitcast(Primitive type, int depth) {
    if (type == Primitive::Bool)
      return write_operation(type, depth);
    std::vector<Primitive> sources;
    for (const Primitive from : ir::all_primitives)
      if (from != Primitive::Bool && size_of(from) == size_of(type))
        sources.push_back(from);
    const Primitive from = choices_.among(sources);
    return fmt::format("bitcast_{}({})", ir::name_of(type), write_no_nan(from, depth - 1));
  }

  std::string write_loop(const Type &type, int depth) {
    const std::string rounds = write(Primitive::U8, 0);
    const std::string start = write(type, depth - 1);
    const std::string state = fmt::format("s{}", depth);
    Scope inner{{state + ".1", type}};
    inner.insert(inner.end(), scope_.begin(), scope_.end());
    return fmt::format("loop(({1} % u8(4), {2}), {0} => {0}.0 > 0, {0} => ({0}.0 - 1, {3})).1", state, rounds,
                       start, Writer(choices_, inner).write(type, depth - 1));
  }

  /// A loop that ends only from a positive start, or else an ordinary one.
  std::string write_any_loop(const Type &type, int depth) {
    if (choices_.rarely(3))
      return write_loop(type, depth);
    const std::string start = fmt::format("g{}", depth);
    const std::string name = fmt::format("l{}", depth);
    const std::string state = fmt::format("s{}", depth);
    const std::string from = write(Primitive::I8, depth - 1);
    const std::string first = write(type, 0);
    Scope inner{{state + ".1", type}, {state + ".0", Primitive::I8}};
    inner.insert(inner.end(), scope_.begin(), scope_.end());
    const std::string step = Writer(choices_, inner).write(type, depth - 1);
    // Its uses go into scope, and so into other guards, tuples and loops.
    Scope uses = scope_;
    for (int use = 0; use < 3; ++use)
      uses.push_back({write_guarded(type, start, name, depth), type});
    const std::string test = Writer(choices_, uses).write(Primitive::Bool, depth - 1);
    const std::string taken = Writer(choices_, uses).write(type, depth - 1);
    return fmt::format(
        "(let {0} = {1} in let {2} = loop(({0}, {3}), {4} => {4}.0 != 1, {4} => ({4}.0 / 2, {5})).1 "
        "in {6} ? {7} : {8})",
        start, from, name, first, state, step, test, taken, uses.back().text);
  }

  /// A use of the loop `name`, which is needed only if `start` is positive.
  std::string write_guarded(const Type &type, const std::string &start, const std::string &name, int depth) {
    const std::string_view form = choices_.among<std::string_view>({
        "({0} > {3} ? {1} : {2})",
        "({0} <= {3} ? {2} : {1})",
        "(({0} > {3} && {1} == {1}) ? {1} : {2})",
        "(({0} <= {3} || {1} == {2}) ? {2} : {1})",
        "({0} > {3} ? ({1}, {2}).0 : ({1}, {2}).1)",
        "loop(({0}, {2}), {4} => {4}.0 > {3}, {4} => ({4}.0 / 4, {1})).1",
        "loop((0, {2}), {4} => {4}.0 < 3, {4} => ({4}.0 + 1, {4}.0 == 1 && {0} > {3} ? {1} : {4}.1)).1",
        "loop(({0}, {2}), {4} => {4}.0 > {3} && {1} != {4}.1, {4} => ({4}.0 / 4, {4}.1)).1",
    });
    const std::string otherwise = write(type, 0);
    return fmt::format(fmt::runtime(form), start, name, otherwise, choices_.among({0, 0, 1, 5}),
                       fmt::format("u{}", depth));
  }

  std::string write_select(const Type &type, int depth) {
    const std::string condition = write(Primitive::Bool, depth - 1);
    const std::string taken = write(type, depth - 1);
    return fmt::format("select({}, {}, {})", condition, taken, write(type, depth - 1));
  }

  std::string write_operation(Primitive result, int depth) {
    const Primitive type =
        result == Primitive::Bool && !choices_.rarely(3) ? random_primitive(choices_) : result;
    std::vector<ir::OpInfo> ops;
    for (const ir::OpInfo &op : ir::all_ops())
      if (ir::accepts(op.domain, type) && !op.has(ir::OpInfo::Approximate) &&
          (op.has(ir::OpInfo::Predicate) ? Primitive::Bool : type) == result)
        ops.push_back(op);
    const ir::OpInfo op = choices_.among(ops);
    if (op.op == Op::Select)
      return write_select(type, depth);
    std::vector<std::string> operands;
    operands.reserve(op.arity);
    for (unsigned i = 0; i < op.arity; ++i)
      operands.push_back(op.op == Op::Copysign ? write_no_nan(type, depth - 1) : write(type, depth - 1));
    // This relies on the untaken side raising nothing.
    if (op.has(ir::OpInfo::Divides) && ir::is_integer(type))
      return fmt::format("(let (t, u) = ({}) in u == 0 ? t : {}(t, u))", join(operands), op.name);
    return fmt::format("{}({})", op.name, join(operands));
  }

  Choices &choices_;
  Scope scope_;
};

std::string combine_primitives(Choices &choices, Primitive type, const std::string &a, const std::string &b,
                               bool must_commute) {
  if (!must_commute && choices.rarely(4))
    return fmt::format(fmt::runtime(choices.among({"{1}", "{0}", "({1} > {2}(0) ? {1} : {0})"})), a, b,
                       ir::name_of(type));
  std::vector<std::string_view> names{"max", "min"};
  if (!ir::is_float(type))
    names.insert(names.begin(), {"bit_xor", "bit_or", "bit_and"});
  if (ir::is_integer(type))
    names.insert(names.begin(), {"add", "add", "add", "mul"});
  return fmt::format("{}({}, {})", choices.among(names), a, b);
}

std::string combine(Choices &choices, const Type &type, const std::string &a, const std::string &b,
                    bool must_commute) {
  if (!type.is_tuple())
    return combine_primitives(choices, type.primitive(), a, b, must_commute);
  const std::span<const Type> fields = type.fields();
  if (!must_commute && !fields[0].is_tuple() && ir::is_integer(fields[0].primitive()) && !choices.rarely(3)) {
    // Affine maps compose, and the first greatest key wins.
    return fields.size() == 2 && fields[0] == fields[1]
               ? fmt::format("(({0}.0 | 1) * ({1}.0 | 1), {0}.1 * ({1}.0 | 1) + {1}.1)", a, b)
               : fmt::format("({1}.0 > {0}.0 ? {1} : {0})", a, b);
  }
  return tuple_of(type, [&](const Type &field, std::size_t i) {
    return combine(choices, field, fmt::format("{}.{}", a, i), fmt::format("{}.{}", b, i), must_commute);
  });
}

std::string update_leaves(Choices &choices, const Type &type, const std::string &path, const Scope &fresh) {
  if (type.is_tuple())
    return tuple_of(type, [&](const Type &field, std::size_t i) {
      return update_leaves(choices, field, fmt::format("{}.{}", path, i), fresh);
    });
  const std::string value = choices.rarely(3) ? Writer(choices, fresh).write(type, 2) : "a" + path;
  const std::string old = "b" + path;
  if (choices.rarely(8))
    return choices.rarely(3) ? old : value;
  if (!ir::is_float(type.primitive()) || choices.rarely(5))
    return combine_primitives(choices, type.primitive(), value, old, true);
  return fmt::format(fmt::runtime(choices.among({"{0} + {1}", "{1} + {0}", "{1} - {0}", "fma({0}, {0}, {1})",
                                                 "({0} > 0 ? {1} + {0} : {1})"})),
                     value, old);
}

} // namespace

Primitive random_primitive(Choices &choices) {
  return choices.rarely(2) ? choices.among(ir::all_primitives)
                           : choices.among({Primitive::I32, Primitive::I64, Primitive::U8, Primitive::F32});
}

Type random_type(Choices &choices) {
  const Primitive first = random_primitive(choices);
  switch (choices.below(10)) {
  case 6:
  case 7: return Type::tuple({first, first});
  case 8: return Type::tuple({first, random_primitive(choices), random_primitive(choices)});
  case 9: return Type::tuple({first, Type::tuple({random_primitive(choices), random_primitive(choices)})});
  default: return first;
  }
}

std::string random_literal(Choices &choices, const Type &type) {
  if (type.is_tuple())
    return tuple_of(type, [&](const Type &field, std::size_t) { return random_literal(choices, field); });
  if (type == Primitive::Bool)
    return choices.among({"false", "true"});
  return fmt::format(
      "{}({})", type.str(),
      ir::is_float(type.primitive())
          ? choices.among({"1.0", "0.0", "-0.0", "0.5", "-2.5", "3.0", "1000.0", "0.1", "inf", "nan"})
          : choices.among({"1", "0", "-1", "2", "3", "7", "8", "32", "100", "-128", "0x7fffffff",
                           "0x80000000", "0x7fffffffffffffff"}));
}

std::string random_expression(Choices &choices, const Type &type, const Scope &scope, int depth) {
  return Writer(choices, scope).write(type, depth);
}

std::string random_mixture(Choices &choices, const Type &type, const Scope &terms) {
  if (type.is_tuple())
    return tuple_of(type,
                    [&](const Type &field, std::size_t) { return random_mixture(choices, field, terms); });
  std::string text;
  for (const Term &term : terms) {
    const std::string part = Writer(choices, {term}).write(type, choices.rarely(4) ? 1 : 0);
    const char symbol = type == Primitive::Bool ? '^' : choices.among({'+', '-', '+', '*'});
    text = text.empty() ? part : fmt::format("({} {} {})", text, symbol, part);
  }
  return text;
}

std::string random_operator(Choices &choices, const Type &type, bool must_commute) {
  return "(a, b) => " + combine(choices, type, "a", "b", must_commute);
}

std::string random_update(Choices &choices, const Type &type) {
  return "(a, b) => " + update_leaves(choices, type, "", {{"a", type}});
}

} // namespace gridfold::test
