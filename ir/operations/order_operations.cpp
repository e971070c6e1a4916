// Sorting, selection, searching and merging. All go by the order that a sort has.
#include "ir/accumulations.h"
#include "ir/operations/named_operations.h"

#include "ir/array_forms.h"
#include "ir/op_table.h"
#include "ir/operations/builder_state.h"
#include "ir/operations/indices.h"
#include "ir/tuples.h"

#include <fmt/core.h>

namespace gridfold::ir {
namespace {

using Given = std::span<const Value>;

/// An `i64` whose operators call the builder.
struct Whole {
  const Call *call;
  Value value;

  Whole like(std::int64_t number) const { return {call, call->int64(number)}; }
  Whole like(const Whole &other) const { return other; }
  Whole apply(Op op, const auto &other) const { return {call, call->apply(op, value, like(other).value)}; }

  Whole operator+(const auto &other) const { return apply(Op::Add, other); }
  Whole operator-(const auto &other) const { return apply(Op::Sub, other); }
  Whole operator*(const auto &other) const { return apply(Op::Mul, other); }
  Whole operator/(const auto &other) const { return apply(Op::Quot, other); }
  Whole operator<<(const auto &other) const { return apply(Op::Shl, other); }
  Whole operator>>(const auto &other) const { return apply(Op::Shr, other); }
  Value operator<(const auto &other) const { return apply(Op::Lt, other).value; }
  Whole at_most(const auto &other) const { return apply(Op::Min, other); }
  Whole at_least(const auto &other) const { return apply(Op::Max, other); }
  Whole unless(const Value &condition, const auto &other) const {
    return {call, call->select(condition, like(other).value, value)};
  }
  Whole leading_zeros() const { return {call, call->builder.apply(Op::Clz, {value})}; }
};

Whole last_extent(const Call &call, const Value &array) { return {&call, call.builder.extent(array, -1)}; }

/// The element of the row that `own` is in, given the indices of an array with the same rows.
Value in_row(const Call &call, const Value &array, Given own, const Whole &index) {
  Values indices(own.begin(), own.begin() + array.rank() - 1);
  indices.push_back(index.value);
  return call.builder.index(array, indices);
}

/// A `generate` with the rows of `array`, and these last extents.
Value over_rows(const Call &call, const Value &array, const std::vector<Whole> &extents, const Function &f) {
  Values shape = call.shape_of(array);
  shape.pop_back();
  for (const Whole &extent : extents)
    shape.push_back(extent.value);
  return call.builder.generate(shape, f);
}

Value goes_before(const Call &call, const Value &a, const Value &b) {
  Module &module = call.state.module();
  const auto less = [&](Ref x, Ref y) {
    if (!is_float(x->type.primitive()))
      return module.apply(Op::Lt, {x, y});
    return module.apply(
        Op::Not, {module.apply(Op::BitOr, {module.apply(Op::Ge, {x, y}), module.apply(Op::IsNan, {x})})});
  };
  const Refs left = split_into_leaves(module, call.state.scalar(call.name, a));
  const Refs right = split_into_leaves(module, call.state.scalar(call.name, b));
  Ref result = less(left.back(), right.back());
  for (std::size_t leaf = left.size() - 1; leaf-- > 0;) {
    Ref is_level = module.apply(Op::Not, {less(right[leaf], left[leaf])});
    result = module.apply(Op::BitOr,
                          {less(left[leaf], right[leaf]), module.apply(Op::BitAnd, {is_level, result})});
  }
  return call.state.wrap(result);
}

/// The first place from `low` up to `high` that is not `too_early`, or else `high`.
Whole bisect(const Whole &low, const Whole &high, llvm::function_ref<Value(const Whole &)> too_early) {
  const Call &call = *low.call;
  Builder &builder = call.builder;
  const auto end = [&](Given range, int which) { return Whole{&call, builder.field(range[0], which)}; };
  const Value last = builder.loop(
      builder.tuple({low.value, high.value}), [&](Given range) { return end(range, 0) < end(range, 1); },
      [&](Given range) {
        const Whole middle = (end(range, 0) + end(range, 1)) >> 1;
        return call.select(too_early(middle), builder.tuple({(middle + 1).value, end(range, 1).value}),
                           builder.tuple({end(range, 0).value, middle.value}));
      });
  return {&call, builder.field(last, 0)};
}

Value stored(const Call &call, const Value &array) { return call.builder.call("compute", {array})[0]; }

void require_one_type(const Call &call, const Value &a, const Value &b) {
  if (a.type() != b.type())
    call.refuse(fmt::format("the arrays have different types, {} and {}", a.type().str(), b.type().str()));
}

// Sorts.

Value sorted_rows(const Call &call, const Value &keys, const Value &values, const Value *offsets = nullptr) {
  const auto array = [&](const Value &value) { return call.state.array(call.name, value); };
  return call.state.make(Sort{array(keys), array(values), offsets ? array(*offsets) : nullptr});
}

Value with_axis_back(const Call &call, const Value &rows, std::size_t position) {
  detail::BuilderState &state = call.state;
  return state.wrap(
      with_last_axis_at(state.module(), call.name, state.array(call.name, rows), call.axis(position)));
}

enum class Sorted : std::uint8_t { Keys, Places, Both };

template <Sorted What, bool IsSegmented> Values sort_along(const Call &call) {
  constexpr std::size_t arrays = What == Sorted::Both ? 2 : 1;
  constexpr std::size_t axis = arrays + (IsSegmented ? 1 : 0);
  const Value keys = call.with_axis_last(call.array(0), axis);
  Values moved{keys};
  if (What == Sorted::Places)
    moved = {call.builder.generate(call.shape_of(keys), [](Given i) { return i.back(); })};
  if (What == Sorted::Both)
    moved.push_back(call.with_axis_last(call.array(1, keys.rank(), keys.rank()), axis));
  const Value offsets = IsSegmented ? as_offsets(call, call.operands[arrays]) : keys;
  for (Value &values : moved)
    values = with_axis_back(call, sorted_rows(call, keys, values, IsSegmented ? &offsets : nullptr), axis);
  return moved;
}

Values distinct_values(const Call &call) {
  Builder &builder = call.builder;
  const Value &array = call.array(0, 1, 1);
  const Value sorted = sorted_rows(call, array, array);
  const Value heads = builder.generate(call.shape_of(sorted), [&](Given own) {
    const Whole i{&call, own[0]};
    // Clamped, the index needs no check.
    const Value earlier = in_row(call, sorted, own, (i - 1).at_least(0));
    return call.apply(Op::BitOr, i < 1, goes_before(call, earlier, in_row(call, sorted, own, i)));
  });
  return builder.call("compact", {sorted, heads});
}

// Selection.

/// The value that nothing goes before.
Value least_value(const Call &call, const Type &type) {
  Module &module = call.state.module();
  Refs leaves;
  for (const Primitive leaf : type.leaves())
    leaves.push_back(identity_of(module, Op::Max, leaf));
  return call.state.wrap(join_leaves(module, type, leaves));
}

/// A row is cut into groups, and the k groups with the greatest maxima hold the k greatest elements. With
/// about sqrt(n / k) in a group, that is one pass over the row and two sorts of sqrt(n k), whatever the data.
/// Sorts ascend, so both are read from the end, and number their elements backwards.
Values top_k(const Call &call) {
  Builder &builder = call.builder;
  const Value rows = call.with_axis_last(call.array(0), 2);
  if (rows.rank() == max_rank)
    call.refuse(fmt::format("takes an array of rank {} at most", max_rank - 1));
  if (const Value &given = call.array(1, 0, 0); !accepts(Domain::Integer, given.type()))
    call.refuse(fmt::format("k must be an integer, but is {}", given.type().str()));
  const Whole k{&call, as_index(builder, call.name, call.operands[1])};
  const Whole n = last_extent(call, rows);
  const Whole shift = (k.at_least(1).leading_zeros() - n.leading_zeros()) >> 1;
  // Groups of fewer than 4 would save nothing.
  const Whole size = (n.like(1) << shift).unless(shift < 2, n.at_least(1));
  const Whole groups = (n + size - 1) / size;
  const auto own = [&](Given indices, int from_end) {
    return Whole{&call, indices[indices.size() - from_end]};
  };

  const Value grouped = over_rows(call, rows, {groups, size}, [&](Given i) {
    return in_row(call, rows, i, ((groups - 1 - own(i, 2)) * size + own(i, 1)).at_most(n - 1));
  });
  const Value maxima = builder.fold1(grouped, [&](Given x) {
    return rows.type().is_tuple() ? call.select(goes_before(call, x[0], x[1]), x[1], x[0])
                                  : call.apply(Op::Max, x[0], x[1]);
  });
  const Value ranking =
      sorted_rows(call, maxima, builder.generate(call.shape_of(maxima), [](Given i) { return i.back(); }));

  const Whole last = groups * size - 1;
  const Whole count = k.at_most(groups) * size;
  const Value candidates = over_rows(call, rows, {count}, [&](Given i) {
    const Whole place = own(i, 1) / size;
    const Whole group{&call, in_row(call, ranking, i, groups - 1 - place)};
    const Whole backwards = (group - place) * size + own(i, 1);
    const Whole index = last - backwards;
    return builder.tuple(
        {call.select(index < n, in_row(call, rows, i, index), least_value(call, rows.type())),
         backwards.value});
  });
  const Value sorted = sorted_rows(call, candidates, candidates);

  // To read this is a fault where k exceeds n.
  const Value ranks = builder.generate({n.value}, [](Given i) { return i[0]; });
  const auto winner = [&](Given i, int field) {
    return builder.field(in_row(call, sorted, i, count - 1 - Whole{&call, builder.index(ranks, {i.back()})}),
                         field);
  };
  const Value winners = over_rows(call, rows, {k}, [&](Given i) {
    return builder.tuple({winner(i, 0), (last - Whole{&call, winner(i, 1)}).value});
  });
  Values results = builder.call("unzip", {winners});
  for (Value &result : results)
    result = with_axis_back(call, result, 2);
  return results;
}

// Searching and merging.

/// A bisection of a long vector has a cache line to itself in most of its steps. So where the queries repay
/// it, they first search every 1,024th element and then every 32nd, which lie side by side.
Values searchsorted(const Call &call) {
  constexpr int fan_bits = 5;
  constexpr int fan = 1 << fan_bits;
  Builder &builder = call.builder;
  const Value &sorted = call.array(0, 1, 1);
  const Value &queries = call.operands[1];
  require_one_type(call, sorted, queries);
  const Whole n = last_extent(call, sorted);
  const auto search = [&](const Value &array, const Whole &first, const Whole &low, const Whole &high,
                          const Value &query) {
    return bisect(low, high, [&](const Whole &i) {
      return goes_before(call, builder.index(array, {(first + i).value}), query);
    });
  };
  const Whole zero = n.like(0);
  if (queries.rank() == 0)
    return {search(sorted, zero, zero, n, queries).value};

  const auto capacity = [&](const Value &array) {
    return Whole{&call, call.state.wrap(
                            ArrayForms(call.state.module()).capacity_of(call.state.array(call.name, array)))};
  };
  const Value are_few = capacity(queries) < (capacity(sorted) >> (fan_bits + 2));
  const Whole room = (capacity(sorted) >> fan_bits).unless(are_few, 0);
  const Value samples = stored(call, builder.generate({(room + (room >> fan_bits)).value}, [&](Given own) {
    const Whole i{&call, own[0]};
    const Whole index = ((i - room + 1) << (2 * fan_bits)).unless(i < room, (i + 1) << fan_bits) - 1;
    return call.select(index < n, builder.index(sorted, {index.value}), least_value(call, sorted.type()));
  }));
  const Whole fine = (n >> fan_bits).unless(are_few, 0);
  return {builder.map({queries}, [&](Given x) {
    Whole low = search(samples, room, zero, fine >> fan_bits, x[0]) << fan_bits;
    low = search(samples, zero, low, (low + (fan - 1)).at_most(fine), x[0]) << fan_bits;
    return search(sorted, zero, low, (low + (fan - 1)).at_most(n).unless(are_few, n), x[0]).value;
  })};
}

/// A radix sort's few passes are quicker than a bisection for each result.
Values merge_vectors(const Call &call) {
  require_one_type(call, call.array(0, 1, 1), call.array(1, 1, 1));
  const Value both = call.builder.call("concatenate", call.operands)[0];
  return {sorted_rows(call, both, both)};
}

} // namespace

llvm::ArrayRef<NamedOperation> order_operations() {
  using enum Sorted;
  static constexpr NamedOperation rows[] = {
      {"sort", "ax", "array, axis", sort_along<Keys, false>},
      {"argsort", "ax", "array, axis", sort_along<Places, false>},
      {"sort_by", "aax", "keys, values, axis", sort_along<Both, false>},
      {"sort_seg", "aax", "array, offsets, axis", sort_along<Keys, true>},
      {"argsort_seg", "aax", "array, offsets, axis", sort_along<Places, true>},
      {"sort_by_seg", "aaax", "keys, values, offsets, axis", sort_along<Both, true>},
      {"top_k", "aix", "array, k, axis", top_k},
      {"searchsorted", "ae", "sorted, queries", searchsorted},
      {"merge", "ae", "a, b", merge_vectors},
      {"unique", "a", "array", distinct_values},
  };
  return rows;
}

} // namespace gridfold::ir
