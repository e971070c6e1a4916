// Each function here adds one kind of operation to a draft.
#include "tests/random/generator.h"

#include "ir/op_table.h"
#include "ir/primitive.h"
#include "support/text.h"
#include "tests/random/draft.h"

#include <fmt/format.h>

#include <array>
#include <numeric>

namespace gridfold::test {
namespace {

using fmt::format;

constexpr int most_rank = 4;

bool is_filled(const Variable &array) { return array.is_filled(); }

Axes without(Axes axes, int axis) {
  axes.erase(axes.begin() + axis);
  return axes;
}

Axes with_last(Axes axes, const Axis &last) {
  axes.back() = last;
  return axes;
}

std::string tuple_or_one(const std::vector<std::string> &parts) { return "(" + join(parts) + ")"; }

Scope indices_for(int rank) {
  Scope indices;
  for (int axis = 0; axis < rank; ++axis)
    indices.push_back({format("i{}", axis), Primitive::I64});
  return indices;
}

std::string parameters(const Scope &scope) {
  return "(" + join(scope, [](const Term &term) { return term.text; }) + ")";
}

/// An index within an array that has elements, or if `may_drop` sometimes -1.
std::string index_into(Draft &draft, const Variable &array, const Scope &scope, bool may_drop = false) {
  std::vector<std::string> parts;
  for (const std::string &extent : array.extents())
    parts.push_back(
        format("mod({0}, {1} + {2}) - {2}", draft.body(Primitive::I64, scope), extent, may_drop ? 1 : 0));
  return tuple_or_one(parts);
}

void add_map(Draft &draft) {
  const Variable a = draft.take(0, most_rank);
  const Variable b = draft.take_alike(a);
  const Type type = random_type(draft.choices);
  draft.define(
      format("map({}, {}, (x, y) => {})", a.name, b.name, draft.body(type, {{"x", a.type}, {"y", b.type}})),
      type, a.axes);
}

void add_generate(Draft &draft) {
  const Variable like = draft.take(1, most_rank);
  const Type type = random_type(draft.choices);
  const Scope indices = indices_for(like.rank());
  switch (draft.choices.below(4)) {
  case 0: draft.define(format("iota({})", like.last_extent()), Primitive::I64, {like.axes.back()}); break;
  case 1:
    draft.define(format("fill([{}], {})", join(like.extents()), draft.body(type, {})), type, like.axes);
    break;
  default:
    draft.define(format("generate([{}], {} => {})", join(like.extents()), parameters(indices),
                        draft.body(type, indices)),
                 type, like.axes);
  }
}

void add_helper(Draft &draft) {
  const Variable a = draft.take(1, most_rank);
  if (a.type.is_tuple() && draft.choices.rarely(2)) {
    std::vector<Variable> fields;
    for (const Type &field : a.type.fields())
      fields.push_back({"", field, a.axes});
    draft.define_all(format("unzip({})", a.name), fields);
  } else if (a.type.leaves().size() < 4 && draft.choices.rarely(2)) {
    const Variable b = draft.take_alike(a);
    draft.define(format("zip({}, {})", a.name, b.name), Type::tuple({a.type, b.type}), a.axes);
  } else {
    draft.define(format("compute({})", a.name), a.type, a.axes);
  }
}

struct Segments {
  /// With the comma before them; empty for whole rows.
  std::string offsets;
  Axis axis;
};

Segments random_segments(Draft &draft, const Variable &array, bool are_filled) {
  const std::string length = array.last_extent();
  Segments segments;
  if (are_filled) {
    const int each = draft.choices.among({1, 2, 5, 32, 300, 5000});
    segments = {format("generate([({0} + {1} - 1) / {1} + 1], i => min(i * {1}, {0}))", length, each),
                draft.new_axis(std::min<std::int64_t>(array.axes.back().least, 1), array.axes.back().most)};
  } else {
    int count = draft.choices.among({1, 2, 7, 130, 1000, 3000});
    while (count > 1 && !draft.can_grow({"", array.type, without(array.axes, array.rank() - 1)}, count))
      count /= 2;
    // Even, growing, and with runs of empty ones.
    const char *start =
        draft.choices.among({"i * {0} / {1}", "i * i * {0} / ({1} * {1})", "i / 300 * 300 * {0} / {1}"});
    segments = {format("generate([{1} + 1], i => i == {1} ? {0} : {2})", length, count,
                       format(fmt::runtime(start), length, count)),
                draft.new_axis(count, count)};
  }
  segments.offsets =
      format(fmt::runtime(draft.choices.rarely(2) ? ", compute({})" : ", {}"), segments.offsets);
  return segments;
}

/// What a fold or a scan runs over, and how.
struct Combining {
  std::string operand;
  Type type;
  std::string seed;
  std::string function;
};

/// Floats whose every operation rounds. An operator that is far from associative shows any other nesting.
Combining rounding_combining(Draft &draft, const Variable &array) {
  Choices &choices = draft.choices;
  const Type real =
      choices.among({Primitive::F32, Primitive::F32, Primitive::F64, Primitive::F16, Primitive::BF16});
  const std::string terms =
      format("map({}, x => {}(x) / 7)", draft.convert(array, Primitive::I8), real.str());
  if (!choices.rarely(3))
    return {terms, real, "0.3", choices.among({"add", "(a, b) => b + a", "(a, b) => a * 0.75 - b * 0.5"})};
  if (choices.rarely(2))
    return {format("map({}, x => (x, 1))", terms), Type::tuple({real, Primitive::I64}), "(0.3, 0)",
            "(a, b) => (a.0 + b.0, a.1 + b.1)"};
  return {format("map({}, x => (x, -x))", terms), Type::tuple({real, real}), "(0.3, 0.1)",
          choices.among({"(a, b) => (a.0 + b.0, max(a.1, a.0 + b.1))", "(a, b) => (a.0 + b.0, a.1 + b.1)",
                         "(a, b) => (max(a.0, b.0), a.1 + b.1)"})};
}

Combining random_combining(Draft &draft, const Variable &array, bool is_fold) {
  Choices &choices = draft.choices;
  if (choices.rarely(3))
    return rounding_combining(draft, array);
  const bool converts = choices.rarely(2);
  const Type type = converts ? random_type(choices) : array.type;
  const bool declares = is_fold && choices.rarely(5);
  // Braces evaluate left to right.
  return {
      converts ? draft.convert(array, type) : array.name, type, draft.body(type, {}),
      format(fmt::runtime(declares ? "commutative({})" : "{}"), random_operator(choices, type, declares))};
}

void add_fold(Draft &draft) {
  const bool is_seeded = !draft.choices.rarely(3);
  const bool is_segmented = draft.choices.rarely(3);
  const Variable a =
      is_seeded || is_segmented ? draft.take(1, most_rank) : draft.take(1, most_rank, is_filled);
  const Combining how = random_combining(draft, a, true);
  const Segments segments = is_segmented ? random_segments(draft, a, !is_seeded) : Segments();
  draft.define(format("fold{}{}({}{}, {}{})", is_seeded ? "" : "1", is_segmented ? "_seg" : "", how.operand,
                      segments.offsets, is_seeded ? how.seed + ", " : "", how.function),
               how.type, is_segmented ? with_last(a.axes, segments.axis) : without(a.axes, a.rank() - 1));
}

void add_scan(Draft &draft) {
  const Variable a = draft.take(1, most_rank);
  const std::string_view form =
      draft.choices.among({"scan{}1", "postscan{}", "prescan{}", "scan{}", "scan{}_total"});
  const std::string name = format(fmt::runtime(form), draft.choices.among({'l', 'r'}));
  const bool is_segmented = draft.choices.rarely(3);
  const Combining how = random_combining(draft, a, false);
  const Segments segments =
      is_segmented ? random_segments(draft, a, draft.choices.rarely(2)) : Segments{"", {0, 1, 1}};
  std::vector<Variable> results{{"", how.type, a.axes}};
  if (form == "scan{}")
    results[0].axes.back() =
        draft.new_axis(a.axes.back().least + segments.axis.least, a.axes.back().most + segments.axis.most);
  if (form == "scan{}_total")
    results.push_back(
        {"", how.type, is_segmented ? with_last(a.axes, segments.axis) : without(a.axes, a.rank() - 1)});
  draft.define_all(format("{}{}({}{}, {}{})", name, is_segmented ? "_seg" : "", how.operand, segments.offsets,
                          name.ends_with('1') ? "" : how.seed + ", ", how.function),
                   results);
}

void add_reduction(Draft &draft) {
  const std::string_view name = draft.choices.among(
      {"sum", "product", "all", "any", "count", "minimum", "maximum", "argmin", "argmax"});
  const bool is_extreme = name.starts_with('m') || name.starts_with("arg");
  const Variable a =
      is_extreme ? draft.take(1, most_rank, is_filled) : draft.take(1, name == "count" ? 1 : most_rank);
  Type type = Primitive::Bool;
  if (is_extreme)
    type = random_primitive(draft.choices);
  else if (name == "sum" || name == "product")
    type = draft.choices.among(
        {Primitive::I32, Primitive::U8, Primitive::I16, Primitive::U64, Primitive::F32, Primitive::F16});
  draft.define(format("{}({})", name, draft.convert(a, type)),
               name == "count" || name.starts_with("arg") ? Primitive::I64 : type,
               without(a.axes, a.rank() - 1));
}

void add_reordering(Draft &draft) {
  const Variable a = draft.take(1, most_rank);
  const int axis = draft.choices.between(0, a.rank() - 1);
  std::vector<int> order(a.rank());
  std::iota(order.begin(), order.end(), 0);
  Axes axes = a.axes;
  if (a.rank() > 1 && draft.choices.rarely(2)) {
    std::swap(order[axis], order[(axis + 1) % a.rank()]);
    std::swap(axes[axis], axes[(axis + 1) % a.rank()]);
    draft.define(format("transpose({}, [{}])", a.name, fmt::join(order, ", ")), a.type, axes);
  } else if (draft.choices.rarely(2)) {
    const Axis all = draft.new_axis(a.is_filled() ? 1 : 0, a.capacity());
    draft.define(format("reshape({}, [{}])", a.name, fmt::join(a.extents(), " * ")), a.type, {all});
  } else {
    draft.define(format("reverse({}, {})", a.name, axis), a.type, axes);
  }
}

void add_resizing(Draft &draft) {
  const Variable a = draft.take(1, most_rank);
  const int axis = draft.choices.between(0, a.rank() - 1);
  const Axis old = a.axes[axis];
  const int copies = draft.choices.among({2, 1, 3, 33});
  const std::size_t kind = draft.choices.below(4);
  Axes axes = a.axes;
  if (kind == 1 && old.least > 0) {
    draft.define(format("pick({}, {} / 2, {})", a.name, a.extent(axis), axis), a.type, without(axes, axis));
  } else if (kind == 2 && a.rank() < most_rank && draft.can_grow(a, copies)) {
    const int place = axis + draft.choices.between(0, 1);
    axes.insert(axes.begin() + place, draft.new_axis(copies, copies));
    draft.define(format("replicate({}, {}, {})", a.name, copies, place), a.type, axes);
  } else if (kind == 3 && draft.can_grow(a, 2)) {
    axes[axis] = draft.new_axis(2 * old.least, 2 * old.most);
    const Variable b = draft.take_alike(a);
    draft.define(format("concatenate({}, {}, {})", a.name, draft.convert(b, a.type), axis), a.type, axes);
  } else {
    axes[axis] = draft.new_axis(old.least / 2, old.most / 2);
    draft.define(format("slice({0}, {1} / 3, {1} / 2, {2})", a.name, a.extent(axis), axis), a.type, axes);
  }
}

void add_gather(Draft &draft) {
  const Variable from = draft.take(1, most_rank, is_filled);
  const Variable at = draft.take(1, most_rank);
  const Scope indices = indices_for(at.rank());
  draft.define(draft.choices.rarely(2)
                   ? format("backpermute({}, [{}], {} => {})", from.name, join(at.extents()),
                            parameters(indices), index_into(draft, from, indices))
                   : format("gather({}, map({}, x => {}))", from.name, at.name,
                            index_into(draft, from, {{"x", at.type}})),
               from.type, at.axes);
}

void add_stencil(Draft &draft) {
  const Variable a = draft.take(1, 2);
  const std::string_view boundary = draft.choices.among({"clamp", "mirror", "wrap", "constant"});
  std::vector<int> radii;
  int taps = 1;
  for (int axis = 0; axis < a.rank(); ++axis)
    taps *= (2 * radii.emplace_back(draft.choices.among({1, 0, 2 / a.rank()}))) + 1;
  Scope window;
  for (int tap = 0; tap < taps; ++tap)
    window.push_back({format("w{}", tap), a.type});
  const std::string constant = boundary == "constant" ? random_literal(draft.choices, a.type) + ", " : "";
  const Type type = random_type(draft.choices);
  draft.define(format("stencil_{}({}, [{}], {}{} => {})", boundary, a.name, fmt::join(radii, ", "), constant,
                      parameters(window), draft.body(type, window)),
               type, a.axes);
}

void add_permute(Draft &draft) {
  const Variable into = draft.take(1, 2, is_filled);
  const Variable from = draft.take(1, most_rank);
  const std::string values = draft.convert(from, into.type);
  const std::string at =
      format("map({}, x => {})", from.name, index_into(draft, into, {{"x", from.type}}, true));
  draft.define(draft.choices.rarely(4) ? format("scatter({}, {}, {})", into.name, at, values)
                                       : format("permute({}, {}, {}, {})", into.name, at, values,
                                                random_update(draft.choices, into.type)),
               into.type, into.axes);
}

void add_scatter(Draft &draft) {
  const Variable a = draft.take(1, 1);
  if (const int bins = draft.choices.among({0, 0, 3, 256, 9000}); bins > 0) {
    draft.define(format("histogram(map({}, x => mod(x, {} + 1) - 1), {})", draft.convert(a, Primitive::I32),
                        bins, bins),
                 Primitive::I64, {draft.new_axis(bins, bins)});
    return;
  }
  // No two values go to one place.
  const Variable b = draft.take_alike(a);
  const std::string operands = format("{0}, generate([{1}], i => i % 3 == 0 ? -1 : {1} - 1 - i), {2}", a.name,
                                      a.extent(0), draft.convert(b, a.type));
  draft.define(draft.choices.rarely(2) ? format("permute_unique({}, (a, b) => {})", operands,
                                                draft.body(a.type, {{"a", a.type}, {"b", a.type}}))
                                       : format("scatter_unique({})", operands),
               a.type, a.axes);
}

void add_selection(Draft &draft) {
  const Variable a = draft.take(1, 1);
  const Variable b = draft.take_alike(a);
  const Scope element{{"x", a.type}};
  const Axis kept = draft.counted_axis(0, a.capacity());
  const std::size_t kind = draft.choices.below(7);
  if (kind == 2) {
    draft.define(format("compact({}, {})", a.name, draft.convert(b, Primitive::Bool)), a.type, {kept});
  } else if (kind == 3) {
    draft.define_all(format("partition({}, x => {})", a.name, draft.body(Primitive::Bool, element)),
                     {{"", a.type, {kept}}, {"", a.type, {draft.counted_axis(0, a.capacity())}}});
  } else if (kind == 4) {
    const std::string keys = format("map({}, k => k % 3)", draft.convert(b, Primitive::U8));
    draft.define_all(
        format("reduce_by_key({}, {}, {})", keys, a.name, random_operator(draft.choices, a.type, false)),
        {{"", Primitive::U8, {kept}}, {"", a.type, {kept}}});
  } else if (kind == 5 && draft.can_grow(a, 3)) {
    const std::string size = draft.body(Primitive::I64, element);
    const Type type = random_type(draft.choices);
    draft.define(format("expand({}, x => ({}) % 4, (x, i) => {})", a.name, size,
                        draft.body(type, {{"x", a.type}, {"i", Primitive::I64}})),
                 type, {draft.counted_axis(0, 3 * a.capacity())});
  } else {
    draft.define(format("filter({}, x => {})", a.name, draft.body(Primitive::Bool, element)), a.type, {kept});
  }
}

void add_control(Draft &draft) {
  const Variable a = draft.take(1, most_rank);
  if (draft.choices.rarely(2)) {
    std::string next = format("map(s, x => {})", draft.body(a.type, {{"x", a.type}, {"r", Primitive::U8}}));
    if (draft.choices.rarely(2))
      next = format("scanr1({}, {})", next, random_operator(draft.choices, a.type, false));
    draft.define_all(format("while([{}, u8(0)], (s, r) => r < {}, (s, r) => [{}, r + 1])", a.name,
                            draft.choices.between(0, 3), next),
                     {{"", a.type, a.axes}, {"", Primitive::U8, {}}});
    return;
  }
  const Variable b = draft.take(a.rank(), a.rank());
  Axes axes;
  for (int i = 0; i < a.rank(); ++i)
    axes.push_back(draft.counted_axis(std::min(a.axes[i].least, b.axes[i].least),
                                      std::max(a.axes[i].most, b.axes[i].most)));
  const std::string condition =
      format("any(reshape({}, [{}]))", draft.convert(a, Primitive::Bool), fmt::join(a.extents(), " * "));
  draft.define(format("cond({}, {}, {})", condition, a.name, draft.convert(b, a.type)), a.type, axes);
}

/// CUDA documents at most 5 ulps for these, and the C library's own error is no greater. A 16-bit float is
/// rounded from an `f32`, which moves it by one step at most.
void add_approximate(Draft &draft) {
  const Variable a = draft.take(1, most_rank);
  const Primitive type =
      draft.choices.among({Primitive::F32, Primitive::F64, Primitive::F16, Primitive::BF16});
  std::vector<std::string> calls;
  for (const ir::OpInfo &op : ir::all_ops())
    if (op.has(ir::OpInfo::Approximate) && draft.choices.rarely(6))
      calls.push_back(format("{}({})", op.name, op.arity == 1 ? "p.0" : "p.0, p.1"));
  calls.emplace_back("exp(p.1)");
  draft.output(format("map({}, p => {})", draft.convert(a, Type::tuple({type, type})), tuple_or_one(calls)),
               ir::is_half(type) ? 1 : 10);
}

// The likelier ones stand more than once.
constexpr std::array steps{add_map,       add_map,      add_map,     add_scan,       add_scan,
                           add_scan,      add_scan,     add_fold,    add_fold,       add_fold,
                           add_reduction, add_generate, add_helper,  add_reordering, add_resizing,
                           add_gather,    add_stencil,  add_permute, add_scatter,    add_selection,
                           add_selection, add_control,  add_fold,    add_approximate};

} // namespace

RandomCase generate_case(Choices &choices, std::int64_t most) {
  choices.start_step(0);
  Draft draft(choices, most);
  for (std::size_t step = 1; step < choices.decisions().size(); ++step) {
    choices.start_step(step);
    choices.among(steps)(draft);
  }
  return draft.finish();
}

Choices random_choices(std::uint64_t seed) { return {seed, 2 + (seed % 5)}; }

} // namespace gridfold::test
