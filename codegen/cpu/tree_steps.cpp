// The steps that fold in registers, and the one that transposes there.
#include "codegen/cpu/frame.h"
#include "codegen/cpu/tree_vector.h"
#include "ir/scope.h"

#include <numeric>

namespace gridfold::codegen::cpu {
namespace {

/// Some neighbouring nodes of one level, and the lane that each is in.
struct Shuffled {
  Totals totals;
  std::vector<int> lanes;
};

/// The total of `count` leaves from `first` on, which `join` gets with the number of leaves beneath.
template <class Leaf, class Join>
auto fold_tree(int first, int count, const Leaf &leaf, const Join &join) -> decltype(leaf(0)) {
  if (count == 1)
    return leaf(first);
  const auto left = fold_tree(first, count / 2, leaf, join);
  return join(left, fold_tree(first + (count / 2), count / 2, leaf, join), count);
}

/// Each lane gets the total of `leap` neighbours, from as many vectors of them. A shuffle is cheapest within
/// 16 bytes, so a node stays in the same 16 as its left child until the last level.
Totals leap_over(const TreeWriter &tree, TreeVector &vector, llvm::function_ref<Totals(int)> part) {
  const int lanes = tree.lanes;
  const auto bytes_of = [](Primitive leaf) { return static_cast<int>(size_of(leaf)); };
  const int group = 16 / bytes_of(std::ranges::min(tree.op.accumulator, {}, bytes_of));
  std::vector<int> in_order(lanes);
  std::iota(in_order.begin(), in_order.end(), 0);
  const auto join = [&](const Shuffled &a, const Shuffled &b, int beneath) {
    const auto lane_of = [&](int child) {
      return child < lanes ? a.lanes[child] : lanes + b.lanes[child - lanes];
    };
    std::vector<int> parents = in_order;
    if (beneath < leap)
      std::ranges::sort(parents, {}, [&](int parent) {
        return std::pair(lane_of(2 * parent) % lanes / group, lane_of(2 * parent));
      });
    const auto children = [&](int side) {
      return vector.for_leaves([&](std::size_t leaf, Primitive) {
        return tree.code.shuffle(a.totals[leaf], b.totals[leaf], lanes,
                                 [&](int lane) { return lane_of((2 * parents[lane]) + side); });
      });
    };
    const Totals left = children(0);
    Shuffled joined{vector.combine(left, children(1)), in_order};
    for (int lane = 0; lane < lanes; ++lane)
      joined.lanes[parents[lane]] = lane;
    return joined;
  };
  return fold_tree(0, leap, [&](int which) { return Shuffled{part(which), in_order}; }, join).totals;
}

} // namespace

bool is_harmless(const analysis::Code &code) {
  return !code.fault && llvm::none_of(code.results, ir::has_loop);
}

bool TreeWriter::can_unroll(const analysis::Code &element, const analysis::Writes &writes,
                            const Travel &travel) const {
  constexpr std::size_t most_lines = 128;
  if (!is_harmless(element) || !is_harmless(writes.code))
    return false;
  Declarations unused;
  Assembly draft(unused);
  TreeVector({draft, kernel, processor, op, lanes}, travel, draft.first).evaluate(element, {}, {}, writes);
  return draft.length() <= most_lines;
}

void TreeWriter::write_leap() const {
  for_vectors(code, lanes, [&](const Register &element) {
    TreeVector vector(*this, {}, element);
    vector.keep(leap_over(*this, vector, [&](int which) {
      return vector.load(code.binary("add", code.first, which * lanes), leap);
    }));
  });
}

void TreeWriter::write_sheaf(const analysis::Combining &body, const Travel &travel) const {
  const Register done = code.variable(integer(64));
  const Register place = code.variable(integer(64));
  const std::string top = code.label();
  code.enter(top);
  const Register element = code.load(integer(64), 1, place);
  TreeVector vector(*this, {}, element);
  const Register first = code.binary("mul", element, leap);
  // Rows cut those places short, and the processor's own prefetching takes a while to find each.
  if (kernel.as<analysis::FoldBody>() && !kernel.space.extents.results.empty() && kernel.chain.empty())
    TreeVector(*this, {}, first).lanes().fetch_ahead(streams_of(kernel).early, leap * lanes);
  vector.keep(leap_over(*this, vector, [&](int which) {
    TreeVector part(*this, travel, code.binary("add", first, which * lanes));
    if (kernel.as<analysis::FoldBody>())
      return part.evaluate(body.element, {}, {}, body.each);
    Totals operands = part.evaluate(body.element);
    part.store(operands, code.first);
    return operands;
  }));
  const Register beyond = code.binary("add", element, code.second);
  code.store(beyond, place);
  code.jump_if(code.compare("slt", beyond, code.count), top);
  const Register next = code.binary("add", code.load(integer(64), 1, done), lanes);
  code.store(next, done);
  code.store(next, place);
  code.jump_if(code.compare("slt", next, code.second), top);
}

void TreeWriter::write_band(const analysis::Code &element, Travel travel) const {
  travel.row_axis = travel.axis - 1;
  travel.row = {0, offsetof(Frame, strip_step)};
  for_vectors(code, lanes, [&](const Register &sheaf) {
    TreeVector vector(*this, {}, sheaf);
    const Register first = code.binary("mul", sheaf, leap);
    std::array<Totals, band> totals;
    for (travel.shift = 0; travel.shift < band; ++travel.shift)
      totals[travel.shift] = leap_over(*this, vector, [&](int which) {
        return TreeVector(*this, travel, code.binary("add", first, which * lanes)).evaluate(element);
      });
    // With no store among the loads, LLVM keeps what the rows share in registers.
    for (int row = 0; row < band; ++row)
      vector.store(totals[row], code.hoisted([&] {
        return code.binary("add", code.result, code.binary("mul", code.second, row));
      }));
  });
}

void TreeWriter::write_bundle(const analysis::Code &element, const Travel &travel) const {
  for_rows(code, lanes, [&](const Register &first) {
    RowOperands operands(*this, element, travel, first, 1);
    TreeVector vector(*this, travel, first);
    const auto join = [&](const Totals &a, const Totals &b, int) { return vector.combine(a, b); };
    vector.keep(fold_tree(0, leap, [&](int shift) { return operands.at(shift); }, join));
  });
}

void TreeWriter::write_box(const analysis::Writes &each, const Travel &travel) const {
  for_vectors(code, line_lanes, [&](const Register &element) {
    std::vector<RowOperands> parts;
    for (int first = 0; first < line_lanes; first += lanes)
      parts.emplace_back(*this, each.code, travel, code.binary("add", element, first), 1);
    for (int row = 0; row < leap; ++row)
      for (const RowOperands &part : parts)
        part.at(row, each);
  });
}

// Each lane has a segment, whose nodes grow from both ends towards the middle, a level in each round.
// Each round also fetches a few of the next chunk's operands.
void TreeWriter::write_between(bool is_seeded) const {
  constexpr Scalar index = integer(32);
  constexpr int fetched_in_round = 16;
  const Register fetched = code.variable(integer(64));
  for_vectors(code, lanes, [&](const Register &element) {
    TreeVector vector(*this, {}, element);
    const auto variable = [&](const Register &start) {
      Register place = code.variable(start.scalar, start.lanes);
      code.store(start, place);
      return place;
    };
    struct End {
      Register edge;
      /// Odd once it has a node.
      Register has_total;
      Totals total;
    };
    const auto edge_at = [&](int which) {
      const Register edges = code.member(offsetof(Frame, edges), pointer);
      const Register origin = code.hoisted([&] {
        return code.splat(code.convert("trunc", code.member(offsetof(Frame, position), integer(64)), index),
                          lanes);
      });
      const Register address = code.address(edges, integer(64), code.binary("add", element, which));
      return code.binary("sub", code.convert("trunc", code.load(integer(64), lanes, address), index), origin);
    };
    const auto start = [&](const Register &edge) {
      const auto nothing = [&](std::size_t, Primitive type) {
        return variable(code.constant(in_register(type), 0, lanes));
      };
      // Braces evaluate left to right.
      return End{variable(edge), variable(code.constant(index, 0, lanes)), vector.for_leaves(nothing)};
    };
    const auto read = [&](const End &places) {
      const auto read_leaf = [&](std::size_t leaf, Primitive type) {
        return code.load(in_register(type), lanes, places.total[leaf]);
      };
      return End{code.load(index, lanes, places.edge), code.load(index, lanes, places.has_total),
                 vector.for_leaves(read_leaf)};
    };
    const auto is_set = [&](const Register &bits) { return code.compare("ne", bits, 0); };
    const Register from = edge_at(0);
    const Register left =
        code.splat(code.convert("trunc", code.binary("sub", code.count, element), index), lanes);
    const Register is_wanted =
        code.compare("slt", code.from_lanes(lanes, [&](int i) { return code.constant(index, i); }), left);
    const std::array places{start(from), start(code.select(is_wanted, edge_at(1), from))};
    const Register level_place = variable(code.number(0));

    const std::string top = code.label();
    const std::string stop = code.label();
    code.enter(top);
    const std::array ends{read(places[0]), read(places[1])};
    const Register is_open = code.compare("slt", ends[0].edge, ends[1].edge);
    code.jump_if(code.compare("eq", code.any(is_open), 0), stop);
    const Register ahead = code.load(integer(64), 1, fetched);
    TreeVector(*this, {}, ahead).lanes().fetch_ahead(streams_of(kernel).early, fetched_in_round);
    code.store(code.binary("add", ahead, fetched_in_round), fetched);
    const Register level = code.load(integer(64), 1, level_place);
    const Register levels = code.member(offsetof(Frame, levels), pointer);
    const Register origin = code.splat(code.load(index, 1, code.address(levels, index, level)), lanes);
    const Register none = code.like(origin, 0);
    for (std::size_t side = 0; side < 2; ++side) {
      const End &end = ends[side];
      const Register takes = code.select(is_open, code.binary("and", end.edge, 1), none);
      const Register taken = is_set(takes);
      const Register had = is_set(end.has_total);
      const Register edge = code.binary(side == 0 ? "add" : "sub", end.edge, takes);
      const Totals node =
          vector.gather(code.select(taken, code.binary("add", origin, side == 0 ? end.edge : edge), none));
      const Totals total =
          side == 0 ? vector.join(had, end.total, taken, node) : vector.join(taken, node, had, end.total);
      for (const auto &[leaf, place] : llvm::zip(total, places[side].total))
        code.store(leaf, place);
      code.store(code.binary("or", end.has_total, takes), places[side].has_total);
      code.store(code.binary("lshr", edge, 1), places[side].edge);
    }
    code.store(code.binary("add", level, 1), level_place);
    code.jump(top);

    code.start(stop);
    const Register has_left = is_set(ends[0].has_total);
    const Register has_right = is_set(ends[1].has_total);
    Totals total = vector.join(has_left, ends[0].total, has_right, ends[1].total);
    if (is_seeded) {
      const Totals seed = vector.for_leaves([&](std::size_t leaf, Primitive type) {
        const Register stored =
            code.load(in_memory(type), 1, vector.lanes().slot_address(leaf, type, code.first, 0));
        return code.splat(vector.lanes().from_memory(stored, type), lanes);
      });
      const Register has_any = code.binary("or", has_left, has_right);
      total = vector.select(has_any, vector.combine(seed, total), seed);
    }
    vector.keep(total);
  });
}

} // namespace gridfold::codegen::cpu
