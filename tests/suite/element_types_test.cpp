#include "tests/support/arrays.h"
#include "tests/support/programs.h"
#include "tests/support/targets.h"

namespace gridfold::test {
namespace {

/// An associative operator that is exact in `type`: xor, a sum, or for 16-bit floats the last non-zero value.
Value combine_leaves(Builder &builder, const Value &a, const Value &b) {
  const Primitive type = a.type().primitive();
  if (ir::is_half(type))
    return builder.apply(Op::Select, {builder.apply(Op::Ne, {b, builder.integer(type, 0)}), b, a});
  return builder.apply(type == Primitive::Bool ? Op::BitXor : Op::Add, {a, b});
}

Value combine(Builder &builder, const Value &a, const Value &b) {
  if (!a.type().is_tuple())
    return combine_leaves(builder, a, b);
  std::vector<Value> fields;
  fields.reserve(a.type().fields().size());
  for (int i = 0; i < std::ssize(a.type().fields()); ++i)
    fields.push_back(combine(builder, builder.field(a, i), builder.field(b, i)));
  return builder.tuple(fields);
}

Program fold_and_scan(const Type &type) {
  Builder builder;
  const Value xs = builder.input("xs", type, {builder.size("n")});
  const Value seed = builder.input("seed", type);
  const Function f = [&](std::span<const Value> x) { return combine(builder, x[0], x[1]); };
  builder.output("total", builder.fold(xs, seed, f));
  builder.output("running", builder.scanr(xs, seed, f));
  return builder.finish();
}

} // namespace

BACKEND_TEST("folds and scans work on every element type") {
  std::vector<Type> types(all_primitives.begin(), all_primitives.end());
  types.push_back(type_of<std::tuple<u8, std::tuple<double, bool>, bf16>>());
  types.push_back(type_of<std::tuple<u8, std::int16_t>>());
  for (const Type &type : types) {
    const Executable executable(fold_and_scan(type), target.options(force({96, 16, 1})));
    for (const i64 n : {0, 7, 2048, 3333}) {
      CAPTURE(type.str(), n);
      check_against_interpreter(executable, {random_array(type, {n}), random_array(type, {}, 2)});
    }
  }
}

BACKEND_TEST("folds and scans work on a tuple of 181 doubles") {
  const Type wide = Type::tuple(std::vector<Type>(181, Primitive::F64));
  const Executable executable(fold_and_scan(wide), target.options());
  check_against_interpreter(executable, {random_array(wide, {600}), random_array(wide, {}, 2)});
}

} // namespace gridfold::test
