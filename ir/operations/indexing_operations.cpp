// The derived operations that only rearrange. Each is a `generate` that indexes its operand.
#include "ir/operations/named_operations.h"

#include "ir/operations/broadcast.h"
#include "ir/operations/builder_state.h"
#include "ir/operations/indices.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace gridfold::ir {
namespace {

using Indices = std::span<const Value>;

/// A window of more elements than this would take minutes to compile.
constexpr std::int64_t max_window = 1024;

/// The optional axis at `position`.
std::size_t axis_of(const Call &call, std::size_t position, int rank, int otherwise = -1) {
  return checked_axis(call.name, call.axis(position, otherwise), rank);
}

/// An array of this shape, whose elements are those of `array` at the indices as `move` changes them.
template <class Move>
Values rearranged(const Call &call, const Value &array, const Values &shape, const Move &move) {
  return {call.builder.generate(shape, [&](Indices own) {
    Values indices(own.begin(), own.end());
    move(indices);
    return call.builder.index(array, indices);
  })};
}

/// `array` at an index that is one value.
Value element_at(const Call &call, const Value &array, const Value &index) {
  if (components_of(call, index.type(), array) != array.rank())
    call.refuse(fmt::format("an index into an array of rank {0} is a tuple of {0} integers, but got {1}",
                            array.rank(), index.type().str()));
  return call.builder.index(array, split_index(call, index));
}

auto at(Values &values, std::size_t position) {
  return values.begin() + static_cast<std::ptrdiff_t>(position);
}

Values replicate(const Call &call) {
  const Value &array = call.operands[0];
  const std::size_t axis = axis_of(call, 2, array.rank() + 1, 0);
  Values shape = call.shape_of(array);
  shape.insert(at(shape, axis), call.operands[1]);
  return rearranged(call, array, shape, [&](Values &indices) { indices.erase(at(indices, axis)); });
}

Values slice(const Call &call) {
  const Value &array = call.array(0);
  const std::size_t axis = axis_of(call, 3, array.rank());
  Values shape = call.shape_of(array);
  shape[axis] = call.operands[2];
  return rearranged(call, array, shape, [&](Values &indices) {
    indices[axis] = call.apply(Op::Add, indices[axis], as_index(call.builder, call.name, call.operands[1]));
  });
}

Values pick(const Call &call) {
  const Value &array = call.array(0);
  const std::size_t axis = axis_of(call, 2, array.rank());
  Values shape = call.shape_of(array);
  shape.erase(at(shape, axis));
  return rearranged(call, array, shape, [&](Values &indices) {
    indices.insert(at(indices, axis), as_index(call.builder, call.name, call.operands[1]));
  });
}

Values reverse(const Call &call) {
  const Value &array = call.array(0);
  const std::size_t axis = axis_of(call, 1, array.rank());
  const Values shape = call.shape_of(array);
  const Value last = call.apply(Op::Sub, shape[axis], call.int64(1));
  return rearranged(call, array, shape,
                    [&](Values &indices) { indices[axis] = call.apply(Op::Sub, last, indices[axis]); });
}

Values transpose(const Call &call) {
  const Value &array = call.array(0, 2);
  std::vector<std::size_t> each(array.rank());
  std::iota(each.begin(), each.end(), 0);
  std::vector<std::size_t> order;
  for (const Value &axis : call.list)
    order.push_back(checked_axis(call.name, call.constant(axis, "an axis"), array.rank()));
  if (order.empty()) {
    order = each;
    std::swap(order.back(), order[order.size() - 2]);
  }
  if (!std::ranges::is_permutation(order, each))
    call.refuse(fmt::format("the order must name each of the {} axes once", array.rank()));
  return {call.state.wrap(transposed(call.state.module(), call.state.array(call.name, array), order))};
}

Values concatenate(const Call &call) {
  Builder &builder = call.builder;
  const Value &first = call.array(0);
  Value second = call.array(1, first.rank(), first.rank());
  if (first.type() != second.type())
    call.refuse(
        fmt::format("the arrays have different types, {} and {}", first.type().str(), second.type().str()));
  const std::size_t axis = axis_of(call, 2, first.rank());
  Values shape = call.shape_of(first);
  const Value length = std::exchange(shape[axis], call.shape_of(second)[axis]);
  // A map checks that its arrays have one shape, and so this that the other axes agree. Passes remove it.
  if (first.rank() > 1)
    second = builder.map({builder.generate(shape, [&](Indices) { return builder.boolean(true); }), second},
                         [](Indices x) { return x[1]; });
  shape[axis] = call.apply(Op::Add, length, shape[axis]);
  return {builder.generate(shape, [&](Indices own) {
    Values later(own.begin(), own.end());
    later[axis] = call.apply(Op::Sub, own[axis], length);
    return call.select(call.apply(Op::Lt, own[axis], length), builder.index(first, {own.begin(), own.end()}),
                       builder.index(second, later));
  })};
}

Values gather(const Call &call) {
  Builder &builder = call.builder;
  const Value &array = call.array(0);
  const Value &indices = call.operands[1];
  if (components_of(call, indices.type(), array) == array.rank())
    return {builder.map({indices}, [&](Indices x) { return element_at(call, array, x[0]); })};
  return {builder.generate(shape_of_parts(call, array, indices), [&](Indices own) {
    return builder.index(array, index_of_part(call, indices, own));
  })};
}

Values backpermute(const Call &call) {
  return {call.builder.generate(
      call.list, [&](Indices own) { return element_at(call, call.array(0), call.functions[0](own)); })};
}

enum class Edge : std::uint8_t { Clamp, Mirror, Wrap, Constant };

/// The index that stands for `index + offset` on an axis of length `n`.
Value neighbour(const Call &call, Edge edge, const Value &index, std::int64_t offset, const Value &n) {
  const Value last = call.apply(Op::Sub, n, call.int64(1));
  Value moved = offset == 0 ? index : call.apply(Op::Add, index, call.int64(offset));
  if (offset == 0 || edge == Edge::Constant)
    return moved;
  if (edge == Edge::Clamp)
    return offset < 0 ? call.apply(Op::Max, moved, call.int64(0)) : call.apply(Op::Min, moved, last);
  // The one division does not depend on the index, so a thread does it once.
  const Value period =
      edge == Edge::Wrap ? n : call.apply(Op::Max, call.apply(Op::Add, last, last), call.int64(1));
  moved = call.apply(Op::Add, index, call.apply(Op::Mod, call.int64(offset), period));
  moved = call.select(call.apply(Op::Lt, moved, period), moved, call.apply(Op::Sub, moved, period));
  return edge == Edge::Wrap
             ? moved
             : call.select(call.apply(Op::Lt, moved, n), moved, call.apply(Op::Sub, period, moved));
}

template <Edge Kind> Values stencil(const Call &call) {
  Builder &builder = call.builder;
  const Value &array = call.array(0);
  if (std::ssize(call.list) != array.rank())
    call.refuse(
        fmt::format("an array of rank {0} takes {0} radii, but got {1}", array.rank(), call.list.size()));
  std::vector<std::vector<std::int64_t>> window(1);
  for (const Value &given : call.list) {
    const std::int64_t radius = call.constant(given, "a radius");
    if (radius < 0 || radius > max_window || std::ssize(window) * (2 * radius + 1) > max_window)
      call.refuse(
          fmt::format("a radius must be 0 or more, and the window hold at most {} elements", max_window));
    for (const std::vector<std::int64_t> &outer : std::exchange(window, {}))
      for (std::int64_t offset = -radius; offset <= radius; ++offset)
        window.emplace_back(outer).push_back(offset);
  }
  if (Kind == Edge::Constant && call.operands[1].type() != array.type())
    call.refuse(fmt::format("the constant is {}, but the elements are {}", call.operands[1].type().str(),
                            array.type().str()));
  const Values shape = call.shape_of(array);
  return {builder.generate(shape, [&](Indices own) {
    Values elements;
    for (const std::vector<std::int64_t> &offsets : window) {
      Values indices;
      Value is_inside = builder.boolean(true);
      for (std::size_t axis = 0; axis < own.size(); ++axis) {
        const Value &index =
            indices.emplace_back(neighbour(call, Kind, own[axis], offsets[axis], shape[axis]));
        if (offsets[axis] != 0)
          is_inside = call.apply(Op::And, is_inside,
                                 offsets[axis] < 0 ? call.apply(Op::Ge, index, call.int64(0))
                                                   : call.apply(Op::Lt, index, shape[axis]));
      }
      const Value element = builder.index(array, indices);
      elements.push_back(Kind == Edge::Constant ? call.select(is_inside, element, call.operands[1])
                                                : element);
    }
    return call.functions[0](elements);
  })};
}

} // namespace

llvm::ArrayRef<NamedOperation> indexing_operations() {
  constexpr std::string_view windowed = "array, [radii], (each element of the window) => ...";
  static constexpr NamedOperation rows[] = {
      {"replicate", "aix", "array, count, axis", replicate},
      {"broadcast", "al", "array, [extents]", broadcast},
      {"slice", "aiix", "array, start, count, axis", slice},
      {"pick", "aix", "array, index, axis", pick},
      {"reverse", "ax", "array, axis", reverse},
      {"transpose", "aL", "array, [axes]", transpose},
      {"concatenate", "aex", "a, b, axis", concatenate},
      {"gather", "aa", "array, indices", gather},
      {"backpermute", "alf", "array, [extents], (i, j) => index", backpermute},
      {"stencil_clamp", "alf", windowed, stencil<Edge::Clamp>},
      {"stencil_mirror", "alf", windowed, stencil<Edge::Mirror>},
      {"stencil_wrap", "alf", windowed, stencil<Edge::Wrap>},
      {"stencil_constant", "alef", "array, [radii], constant, (each element of the window) => ...",
       stencil<Edge::Constant>},
  };
  return rows;
}

} // namespace gridfold::ir
