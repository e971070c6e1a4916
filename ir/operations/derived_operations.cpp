// The derived operations that reduce, collect and distribute. Each only calls the builder.
#include "ir/operations/named_operations.h"

#include "ir/host_array.h"
#include "ir/op_table.h"
#include "ir/operations/array_literals.h"
#include "ir/operations/builder_state.h"
#include "ir/primitive.h"
#include "ir/tuples.h"

#include <fmt/core.h>

namespace gridfold::ir {
namespace {

using Arguments = std::span<const Value>;

/// The rows that a reduction by `op` works on. Tuples add and multiply leaf by leaf.
Value rows_for(const Call &call, Op op) {
  const Value &array = call.array(0);
  const Domain domain = info(op).domain;
  const bool is_accepted =
      op == Op::Add || op == Op::Mul
          ? llvm::all_of(array.type().leaves(), [&](Primitive leaf) { return accepts(domain, leaf); })
          : accepts(domain, array.type());
  if (!is_accepted)
    call.refuse(fmt::format("works on {}, not on {}", describe(domain), array.type().str()));
  return call.with_axis_last(array, 1);
}

template <Op Operation, int Seed> Values reduce(const Call &call) {
  const Value rows = rows_for(call, Operation);
  Builder &builder = call.builder;
  Values leaves;
  for (const Primitive leaf : rows.type().leaves())
    leaves.push_back(builder.cast(leaf, call.int64(Seed)));
  Ref seed = join_leaves(call.state.module(), rows.type(), call.state.scalars(call.name, leaves));
  return {builder.fold(rows, call.state.wrap(seed), function_of(builder, Operation))};
}

template <Op Operation> Values extreme(const Call &call) {
  return {call.builder.fold1(rows_for(call, Operation), function_of(call.builder, Operation))};
}

Value field_of_each(Builder &builder, const Value &array, int field) {
  return builder.map({array}, [&](Arguments x) { return builder.field(x[0], field); });
}

Value zipped(Builder &builder, const Values &arrays) {
  return builder.map(arrays, [&](Arguments x) { return builder.tuple({x.begin(), x.end()}); });
}

/// The first of equals wins, and NaN beats any number.
template <Op Better> Values position_of_extreme(const Call &call) {
  Builder &builder = call.builder;
  const Value array = rows_for(call, Better);
  const Value positions = builder.generate(call.shape_of(array), [](Arguments i) { return i.back(); });
  const Value best = builder.fold1(zipped(builder, {array, positions}), [&](Arguments x) {
    const Value earlier = builder.field(x[0], 0);
    const Value later = builder.field(x[1], 0);
    const Value holds = call.apply(Op::BitOr, call.apply(Op::Ne, earlier, earlier),
                                   call.apply(Better == Op::Gt ? Op::Le : Op::Ge, later, earlier));
    return call.select(holds, x[0], x[1]);
  });
  return {field_of_each(builder, best, 1)};
}

Values zip(const Call &call) { return {zipped(call.builder, call.operands)}; }

Values unzip(const Call &call) {
  const Type &type = call.operands[0].type();
  if (!type.is_tuple())
    call.refuse(fmt::format("works on tuples, not on {}", type.str()));
  Values fields;
  fields.reserve(type.fields().size());
  for (int field = 0; field < std::ssize(type.fields()); ++field)
    fields.push_back(field_of_each(call.builder, call.operands[0], field));
  return fields;
}

Values iota(const Call &call) {
  return {call.builder.generate(call.operands, [](Arguments i) { return i[0]; })};
}

Value filled(Builder &builder, const Values &shape, const Value &value) {
  return builder.generate(shape, [&](Arguments) { return value; });
}

Values fill(const Call &call) { return {filled(call.builder, call.list, call.array(0, 0, 0))}; }

template <bool IsUnique> Values scatter(const Call &call) {
  return call.builder.call(IsUnique ? "permute_unique" : "permute", call.operands,
                           {[](Arguments x) { return x[0]; }});
}

Values histogram(const Call &call) {
  Builder &builder = call.builder;
  const Value &keys = call.array(0);
  if (!accepts(Domain::Integer, keys.type()))
    call.refuse(fmt::format("works on integers, not on {}", keys.type().str()));
  const Value indices = builder.map({keys}, [&](Arguments x) {
    const Value index = builder.cast(Primitive::I64, x[0]);
    // The largest u64 must not pass for -1.
    return keys.type() == Primitive::U64
               ? call.select(call.apply(Op::Lt, index, call.int64(0)), call.int64(-2), index)
               : index;
  });
  return builder.call("permute",
                      {filled(builder, {call.operands[1]}, call.int64(0)), indices,
                       filled(builder, call.shape_of(keys), call.int64(1))},
                      {function_of(builder, Op::Add)});
}

Value flags_of(const Call &call) {
  Value flags = call.builder.map({call.array(0, 1, 1)}, call.functions[0]);
  if (flags.type() != Primitive::Bool)
    call.refuse(fmt::format("the predicate must give bool, but gives {}", flags.type().str()));
  return flags;
}

Value compacted(const Call &call, const Value &array, const Value &flags) {
  return call.builder.call("compact", {array, flags})[0];
}

Values filter(const Call &call) { return {compacted(call, call.operands[0], flags_of(call))}; }

Values partition(const Call &call) {
  const Value flags = flags_of(call);
  return {compacted(call, call.operands[0], flags),
          compacted(call, call.operands[0], call.builder.map({flags}, function_of(call.builder, Op::Not)))};
}

/// Each result finds its source by bisection, so the work is even however uneven the sizes are.
Values expand(const Call &call) {
  Builder &builder = call.builder;
  const Value &array = call.array(0, 1, 1);
  // A total that is too large must not wrap round.
  const auto capped = [&](const Value &size) {
    return call.apply(Op::Min, size, call.int64(max_elements + 1));
  };
  const Value sizes = builder.map({array}, [&](Arguments x) {
    const Value size = call.functions[0](x);
    if (size.type() != Primitive::I64)
      call.refuse(fmt::format("a size must be i64, but is {}", size.type().str()));
    return capped(call.apply(Op::Max, size, call.int64(0)));
  });
  const std::pair<Value, Value> scanned = builder.scanl_total(
      sizes, call.int64(0), [&](Arguments x) { return capped(call.apply(Op::Add, x[0], x[1])); });
  const auto start_of = [&](const Value &source) { return builder.index(scanned.first, {source}); };
  return {builder.generate({scanned.second}, [&](Arguments own) {
    const Value range = builder.loop(
        builder.tuple({call.int64(0), builder.extent(array, 0)}),
        [&](Arguments r) {
          return call.apply(Op::Gt, call.apply(Op::Sub, builder.field(r[0], 1), builder.field(r[0], 0)),
                            call.int64(1));
        },
        [&](Arguments r) {
          const Value low = builder.field(r[0], 0);
          const Value high = builder.field(r[0], 1);
          const Value middle = call.apply(Op::Shr, call.apply(Op::Add, low, high), call.int64(1));
          return call.select(call.apply(Op::Le, start_of(middle), own[0]), builder.tuple({middle, high}),
                             builder.tuple({low, middle}));
        });
    const Value source = builder.field(range, 0);
    return call.functions[1](
        Values{builder.index(array, {source}), call.apply(Op::Sub, own[0], start_of(source))});
  })};
}

/// It recurses on a type's depth, which is limited.
Value differ(const Call &call, const Value &a, const Value &b) {
  if (!a.type().is_tuple())
    return call.apply(Op::Ne, a, b);
  Value any = call.builder.boolean(false);
  for (int field = 0; field < std::ssize(a.type().fields()); ++field)
    any = call.apply(Op::Or, any, differ(call, call.builder.field(a, field), call.builder.field(b, field)));
  return any;
}

/// A fold in parts. Sums and products of 16-bit floats go through `f32` in it, as in any other.
struct Accumulation {
  Value elements;
  Function combine;
  Function finish;
};

Accumulation accumulation_of(const Call &call, const Value &values) {
  detail::BuilderState &state = call.state;
  const Fold fold = state.combining(call.name, Fold{}, {values}, nullptr, call.functions[0]);
  if (fold.body->type != values.type())
    call.refuse(fmt::format("the operator returns {}, but the values are {}", fold.body->type.str(),
                            values.type().str()));
  const auto function = [&call](Ref body) -> Function {
    return [&call, body](Arguments x) {
      return call.state.wrap(
          ir::call(call.state.module(), body, call.state.scalars(call.name, {x.begin(), x.end()})));
    };
  };
  const std::optional<Widening> widening = widening_of(state.module(), state.module().make(fold));
  if (!widening)
    return {values, function(fold.body), [](Arguments x) { return x[0]; }};
  return {call.builder.map({values}, function(widening->widen)), function(widening->body),
          function(widening->narrow)};
}

/// A scan that starts again at each run's head, and then a filter that keeps each run's tail.
Values reduce_by_key(const Call &call) {
  Builder &builder = call.builder;
  const Value &keys = call.array(0, 1, 1);
  const Value n = builder.extent(keys, 0);
  const Value positions = builder.call("iota", {n})[0];
  const auto edges = [&](std::int64_t step, const Value &outside) {
    return builder.map({keys, positions}, [&](Arguments x) {
      const Value next = call.apply(Op::Add, x[1], call.int64(step));
      return call.apply(Op::Or, call.apply(Op::Eq, next, outside),
                        differ(call, x[0], builder.index(keys, {next})));
    });
  };
  const Value &values = call.array(1, 1, 1);
  const Accumulation accumulation = accumulation_of(call, values);
  const Value running =
      builder.scanl1(zipped(builder, {edges(-1, call.int64(-1)), accumulation.elements}), [&](Arguments x) {
        const Value joined = accumulation.combine(Values{builder.field(x[0], 1), builder.field(x[1], 1)});
        return call.select(builder.field(x[1], 0), x[1], builder.tuple({builder.field(x[0], 0), joined}));
      });
  const Value tails = edges(1, n);
  const Value totals = builder.map(
      {running}, [&](Arguments x) { return accumulation.finish(Values{builder.field(x[0], 1)}); });
  return {compacted(call, keys, tails), compacted(call, totals, tails)};
}

} // namespace

llvm::ArrayRef<NamedOperation> derived_operations() {
  static constexpr NamedOperation rows[] = {
      {"sum", "ax", "array, axis", reduce<Op::Add, 0>},
      {"product", "ax", "array, axis", reduce<Op::Mul, 1>},
      {"all", "ax", "array, axis", reduce<Op::And, 1>},
      {"any", "ax", "array, axis", reduce<Op::Or, 0>},
      {"minimum", "ax", "array, axis", extreme<Op::Min>},
      {"maximum", "ax", "array, axis", extreme<Op::Max>},
      {"argmin", "ax", "array, axis", position_of_extreme<Op::Lt>},
      {"argmax", "ax", "array, axis", position_of_extreme<Op::Gt>},
      {"zip", "*", "a, b, ...", zip},
      {"unzip", "a", "array", unzip},
      {"iota", "i", "n", iota},
      {"fill", "la", "[extents], value", fill},
      {"literal", "v", "[items]", array_literal},
      {"scatter", "aae", "defaults, indices, values", scatter<false>},
      {"scatter_unique", "aae", "defaults, indices, values", scatter<true>},
      {"histogram", "ai", "indices, bins", histogram},
      {"filter", "af", "array, x => keep", filter},
      {"partition", "af", "array, x => passes", partition},
      {"expand", "anf", "array, x => size, (x, i) => element", expand},
      {"reduce_by_key", "aaf", "keys, values, (a, b) => ...", reduce_by_key},
  };
  return rows;
}

} // namespace gridfold::ir
