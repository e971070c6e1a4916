// The steps that sort, or that go by a sort's order.
#include "tests/random/steps.h"

namespace gridfold::test {

void add_sort(Draft &draft) {
  const Variable keys = perhaps_mapped(draft, draft.take(1, 3));
  const int axis = random_axis(draft, keys);
  const std::string offsets = draft.choices.rarely(3) ? random_offsets(draft, keys, axis) : "";
  const std::string rest = offsets + axis_argument(draft, keys, axis);
  const std::string_view twin = offsets.empty() ? "" : "_seg";
  switch (draft.choices.below(3)) {
  case 0: draft.define(fmt::format("sort{}({}{})", twin, keys.name, rest), keys.type, keys.axes); break;
  case 1:
    draft.define(fmt::format("argsort{}({}{})", twin, keys.name, rest), Primitive::I64, keys.axes);
    break;
  default:
    const Variable values = perhaps_mapped(draft, draft.take_alike(keys));
    draft.define_all(fmt::format("sort_by{}({}, {}{})", twin, keys.name, values.name, rest),
                     {{"", keys.type, keys.axes}, {"", values.type, keys.axes}});
  }
}

void add_ordering(Draft &draft) {
  const std::size_t kind = draft.choices.below(4);
  const Variable a = draft.take(1, kind == 0 ? 3 : 1);
  if (kind == 0) {
    const int axis = random_axis(draft, a);
    const std::int64_t k = draft.choices.among({1, 2, 9, 100});
    Axes axes = a.axes;
    axes[axis] = draft.new_axis(std::min(k, axes[axis].least), std::min(k, axes[axis].most));
    draft.define_all(
        fmt::format("top_k({}, min({}, {}){})", a.name, k, a.extent(axis), axis_argument(draft, a, axis)),
        {{"", a.type, axes}, {"", Primitive::I64, axes}});
    return;
  }
  if (kind == 1) {
    draft.define(fmt::format("unique({})", a.name), a.type, {draft.counted_axis(0, a.capacity())});
    return;
  }
  // On a vector that is not sorted, every back end must still agree.
  const auto sorted = [&](const std::string &vector) {
    return draft.choices.rarely(3) ? vector : "sort(" + vector + ")";
  };
  const std::string first = sorted(a.name);
  const Variable b = draft.take(1, kind == 2 ? 3 : 1);
  const std::string second = draft.convert(b, a.type);
  if (kind == 2 || !draft.can_grow(a, 2) || !draft.can_grow(b, 2))
    draft.define(fmt::format("searchsorted({}, {})", first, second), Primitive::I64, b.axes);
  else
    draft.define(fmt::format("merge({}, {})", first, sorted(second)), a.type,
                 {draft.counted_axis(a.axes[0].least + b.axes[0].least, a.capacity() + b.capacity())});
}

void add_ordered_permute(Draft &draft) {
  const Variable from = draft.take(1, 2);
  const int bins = draft.choices.among({1, 3, 40, 700});
  const std::string defaults =
      fmt::format("generate([{}], i => {})", bins, draft.body(from.type, {{"i", Primitive::I64}}));
  const std::string at =
      fmt::format("map({}, x => mod(x, {} + 1) - 1)", draft.convert(from, Primitive::I32), bins);
  const bool declares = draft.choices.rarely(2);
  std::string update = random_operator(draft.choices, from.type, false);
  if (!declares)
    update = draft.choices.rarely(2)
                 ? random_update(draft.choices, from.type)
                 : "(a, b) => " + draft.body(from.type, {{"a", from.type}, {"b", from.type}});
  draft.define(fmt::format("permute{}({}, {}, {}, {})", declares ? "_associative" : "", defaults, at,
                           from.name, update),
               from.type, {draft.new_axis(bins, bins)});
}

} // namespace gridfold::test
