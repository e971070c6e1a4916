// The steps that read an array across its axes, or round each position.
#include "tests/random/steps.h"

#include <algorithm>
#include <numeric>

namespace gridfold::test {
namespace {

using fmt::format;

/// A window stays small, since each of its elements is code to compile.
std::vector<int> random_radii(Draft &draft, int rank) {
  std::vector<int> radii;
  radii.reserve(rank);
  for (int axis = 0; axis < rank; ++axis)
    radii.push_back(draft.choices.among({1, 1, 0, 4 / (rank * rank)}));
  return radii;
}

/// How a stencil that is written out keeps within its array.
enum class Edges : std::uint8_t { Clamped, Wrapped, Guarded, Bordered, Interior, Sliced };

/// An element near the one at (i0, i1, ...), or for `Sliced` an array of those.
std::string written_tap(Draft &draft, const Variable &array, Edges edges, const std::vector<int> &radii) {
  std::vector<std::string> indices;
  std::vector<std::string> outside;
  std::string sliced = array.name;
  for (int axis = 0; axis < array.rank(); ++axis) {
    const int radius = radii[axis];
    const int offset = draft.choices.between(-radius, radius);
    const std::string n = array.extent(axis);
    sliced = format("slice({}, {}, max({} - {}, 0), {})", sliced, radius + offset, n, 2 * radius, axis);
    const int step = edges == Edges::Interior ? radius + offset : offset;
    std::string &index = indices.emplace_back(format("i{}", axis));
    if (step == 0)
      continue;
    if (std::abs(step) == 1)
      outside.push_back(format("{} == {}", index, step < 0 ? "0" : n + " - 1"));
    index += format(" {} {}", step < 0 ? '-' : '+', std::abs(step));
    if (std::abs(step) > 1)
      outside.push_back(step < 0 ? index + " < 0" : format("{} >= {}", index, n));
    if (edges == Edges::Wrapped)
      index = format("mod({}, {})", index, n);
    else if (edges == Edges::Clamped && draft.choices.rarely(3))
      index = format("min(max({}, 0), {} - 1)", index, n);
    else if (edges == Edges::Clamped)
      index = step < 0 ? format("max({}, 0)", index) : format("min({}, {} - 1)", index, n);
  }
  if (edges == Edges::Sliced)
    return sliced;
  std::string element = format("{}[{}]", array.name, join(indices));
  if (edges != Edges::Guarded || outside.empty())
    return element;
  return format("({} ? {} : {})", fmt::join(outside, " || "), random_literal(draft.choices, array.type),
                element);
}

} // namespace

void add_transpose(Draft &draft) {
  const Variable a = perhaps_mapped(draft, draft.take_wide(2, 3));
  std::vector<int> order(a.rank());
  std::iota(order.begin(), order.end(), 0);
  for (int turns = draft.choices.between(1, a.rank() == 2 ? 1 : 5); turns > 0; --turns)
    std::ranges::next_permutation(order);
  Variable turned{format("transpose({}, [{}])", a.name, fmt::join(order, ", ")), a.type, {}};
  for (const int axis : order)
    turned.axes.push_back(a.axes[axis]);
  if (!draft.choices.rarely(3)) {
    define_perhaps_mapped(draft, turned);
    return;
  }
  // One map then reads arrays that lie both ways.
  const Variable b = draft.add_input(turned.axes);
  const Type type = random_type(draft.choices);
  draft.define(format("map({}, {}, (x, y) => {})", turned.name, b.name,
                      random_mixture(draft.choices, type, {{"x", a.type}, {"y", b.type}})),
               type, turned.axes);
}

void add_stencil(Draft &draft) {
  const Variable a =
      perhaps_mapped(draft, draft.choices.rarely(4) ? draft.take(1, 3) : draft.take_wide(1, 3));
  const std::string_view boundary = draft.choices.among({"clamp", "mirror", "wrap", "constant"});
  const std::vector<int> radii = random_radii(draft, a.rank());
  int taps = 1;
  for (const int radius : radii)
    taps *= (2 * radius) + 1;
  Scope window;
  for (int tap = 0; tap < taps; ++tap)
    window.push_back({format("w{}", tap), a.type});
  const std::string constant = boundary == "constant" ? random_literal(draft.choices, a.type) + ", " : "";
  const Type type = random_type(draft.choices);
  const std::string body =
      draft.choices.rarely(4) ? draft.body(type, window) : random_mixture(draft.choices, type, window);
  define_perhaps_mapped(draft, {format("stencil_{}({}, [{}], {}{} => {})", boundary, a.name,
                                       fmt::join(radii, ", "), constant, parameters(window), body),
                                type, a.axes});
}

void add_written_stencil(Draft &draft) {
  const Variable a = draft.take_wide(1, 3);
  const auto edges = static_cast<Edges>(draft.choices.below(6));
  const std::vector<int> radii = random_radii(draft, a.rank());
  Scope taps;
  Scope window;
  for (int count = draft.choices.between(2, 6); count > 0; --count) {
    taps.push_back({written_tap(draft, a, edges, radii), a.type});
    window.push_back({format("w{}", count), a.type});
  }
  Variable result{"", random_type(draft.choices), a.axes};
  std::vector<std::string> extents = a.extents();
  std::vector<std::string> on_border;
  for (int axis = 0; axis < a.rank(); ++axis) {
    on_border.push_back(format("i{0} < {1} || i{0} >= {2} - {1}", axis, radii[axis], extents[axis]));
    if (edges != Edges::Interior && edges != Edges::Sliced)
      continue;
    const std::int64_t length = std::max<std::int64_t>(a.axes[axis].most - (2 * radii[axis]), 0);
    result.axes[axis] = draft.new_axis(length, length);
    extents[axis] = format("max({} - {}, 0)", extents[axis], 2 * radii[axis]);
  }
  std::string body = random_mixture(draft.choices, result.type, edges == Edges::Sliced ? window : taps);
  const Scope indices = indices_for(a.rank());
  if (edges == Edges::Bordered)
    body = format(
        "{} ? {} : {}", fmt::join(on_border, " || "),
        random_mixture(draft.choices, result.type, {{format("{}[{}]", a.name, texts_of(indices)), a.type}}),
        body);
  result.name = edges == Edges::Sliced
                    ? format("map({}, {} => {})", texts_of(taps), parameters(window), body)
                    : format("generate([{}], {} => {})", join(extents), parameters(indices), body);
  define_perhaps_mapped(draft, result);
}

} // namespace gridfold::test
