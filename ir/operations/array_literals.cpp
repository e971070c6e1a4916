#include "ir/operations/array_literals.h"

#include "ir/operations/builder_state.h"
#include "ir/passes/passes.h"
#include "support/text.h"

#include <fmt/core.h>

namespace gridfold::ir {
namespace {

/// Each element is code, so a longer table belongs in an input.
constexpr std::size_t max_literal_elements = 1024;

std::size_t literal_extent(Ref extent) { return extent->as<Constant>()->bits; }

std::string describe_item(Ref item) {
  if (item->rank() == 0)
    return item->type.str();
  return fmt::format("{}[{}]", item->type.str(),
                     join(item->shape, [](Ref extent) { return std::to_string(literal_extent(extent)); }));
}

/// Chooses among `elements`, which span `count` indices from `first` along `axis`, and all of each later
/// axis.
Ref bisection(Module &module, const Refs &shape, llvm::ArrayRef<Ref> elements, unsigned axis,
              std::size_t first, std::size_t count) {
  if (elements.size() == 1)
    return elements[0];
  if (count == 1)
    return bisection(module, shape, elements, axis + 1, 0, literal_extent(shape[axis + 1]));
  const std::size_t half = count / 2;
  const std::size_t cut = half * (elements.size() / count);
  Ref low = bisection(module, shape, elements.take_front(cut), axis, first, half);
  Ref high = bisection(module, shape, elements.drop_front(cut), axis, first + half, count - half);
  if (low == high)
    return low;
  Ref is_low = module.apply(Op::Lt, {module.make(Parameter{Primitive::I64, axis}),
                                     module.int64(static_cast<std::int64_t>(first + half))});
  return module.apply(Op::Select, {is_low, low, high});
}

} // namespace

void check_literal_size(std::size_t elements) {
  if (elements > max_literal_elements)
    fail(ErrorKind::InvalidProgram,
         "literal: it may have at most {} elements; pass a larger array as an input", max_literal_elements);
}

Values array_literal(const Call &call) {
  detail::BuilderState &state = call.state;
  if (call.list.empty())
    call.refuse("needs an element to take its type from; for an empty array, write fill([0], f32(0))");
  Ref first = state.node(call.name, call.list[0]);
  Refs elements;
  for (const Value &value : call.list) {
    Ref item = state.node(call.name, value);
    if (item->is_open)
      call.refuse(
          "an element depends on a function's parameter, and array operations do not nest; use a tuple, "
          "or select");
    if (item->rank() == 0)
      elements.push_back(state.scalar(call.name, value));
    else if (const auto row = state.literals.find(item); row != state.literals.end())
      elements.append(row->second);
    else
      call.refuse("an item must be a scalar or another literal; join other arrays with concatenate");
    if (item->type != first->type || item->shape != first->shape)
      call.refuse(fmt::format("the items must be alike, but one is {} and another {}", describe_item(first),
                              describe_item(item)));
    check_literal_size(elements.size());
  }
  Refs shape{state.module().int64(std::ssize(call.list))};
  shape.append(first->shape);
  Ref body = bisection(state.module(), shape, elements, 0, 0, call.list.size());
  const Value literal = state.make(Generate{shape, body});
  state.literals.try_emplace(state.node(call.name, literal), std::move(elements));
  return {literal};
}

Ref literal_element(const detail::BuilderState &state, const Index &index) {
  const auto found = state.literals.find(index.array);
  if (found == state.literals.end())
    return nullptr;
  std::size_t offset = 0;
  for (const auto &[position, extent] : llvm::zip(index.indices, index.array->shape)) {
    const auto *constant =
        position->is_open ? nullptr : simplified_scalar(state.module(), position)->as<Constant>();
    // One that is out of range is a fault only where it is needed.
    if (!constant || constant->bits >= literal_extent(extent))
      return nullptr;
    offset = (offset * literal_extent(extent)) + constant->bits;
  }
  return found->second[offset];
}

} // namespace gridfold::ir
