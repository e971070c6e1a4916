#include "codegen/cpu/tree_steps.h"

#include "codegen/cpu/frame.h"
#include "codegen/cpu/vector_writer.h"
#include "ir/scope.h"
#include "ir/updates.h"
#include "ir/walk.h"

#include <numeric>

namespace gridfold::codegen::cpu {
namespace {

/// An accumulator in each lane.
using Totals = llvm::SmallVector<Register, 4>;

/// One vector of a step's results.
class TreeVector {
public:
  TreeVector(const TreeWriter &tree, const Travel &travel, const Register &element)
      : code_(tree.code), op_(tree.op),
        lanes_(code_, tree.kernel, tree.processor, travel, tree.lanes, element) {}

  LaneWriter &lanes() { return lanes_; }

  Totals for_leaves(llvm::function_ref<Register(std::size_t, Primitive)> each) const {
    Totals totals;
    for (std::size_t leaf = 0; leaf < op_.accumulator.size(); ++leaf)
      totals.push_back(each(leaf, op_.accumulator[leaf]));
    return totals;
  }

  Totals evaluate(const analysis::Code &source, const Totals &first = {}, const Totals &second = {}) {
    using enum ir::Formal::Role;
    VectorWriter vectors(code_, lanes_);
    for (const auto &[node, value] : known)
      vectors.assume(node, value);
    for (ir::Ref node : ir::scalar_nodes(source.results))
      if (const auto *formal = node->as<ir::Formal>();
          formal && (formal->role == First || formal->role == Second))
        vectors.assume(node, (formal->role == First ? first : second)[formal->which]);
    vectors.write(source.results);
    return for_leaves(
        [&](std::size_t leaf, Primitive) { return lanes_.spread(vectors.value(source.results[leaf])); });
  }

  Totals combine(const Totals &first, const Totals &second) { return evaluate(op_.combine, first, second); }

  Totals select(const Register &mask, const Totals &taken, const Totals &otherwise) const {
    return for_leaves(
        [&](std::size_t leaf, Primitive) { return code_.select(mask, taken[leaf], otherwise[leaf]); });
  }

  /// Combines the two where both are there, and otherwise takes the one that is.
  Totals join(const Register &has_first, const Totals &first, const Register &has_second,
              const Totals &second) {
    return select(has_second, select(has_first, combine(first, second), second), first);
  }

  Totals gather(const Register &slots) {
    std::vector<Register> each;
    each.reserve(slots.lanes);
    for (int lane = 0; lane < slots.lanes; ++lane)
      each.push_back(code_.convert("zext", code_.lane(slots, lane), integer(64)));
    return for_leaves([&](std::size_t leaf, Primitive type) {
      const Register column = lanes_.slot_address(leaf, type, code_.number(0), 0);
      const auto load = [&](int lane) {
        return code_.load(in_memory(type), 1, code_.address(column, in_memory(type), each[lane]));
      };
      return lanes_.from_memory(code_.from_lanes(slots.lanes, load), type);
    });
  }

  void keep(const Totals &totals) {
    for (std::size_t leaf = 0; leaf < totals.size(); ++leaf)
      lanes_.keep(leaf, op_.accumulator[leaf], {Lanes::Form::Varying, totals[leaf]});
  }

  /// The nodes that it need not work out.
  std::vector<std::pair<ir::Ref, Register>> known;

private:
  Assembly &code_;
  const analysis::Operator &op_;
  LaneWriter lanes_;
};

/// Writes a loop over the strip. `body` gets the number of a vector's first element.
void for_vectors(Assembly &code, int lanes, llvm::function_ref<void(const Register &)> body) {
  const Register done = code.variable(integer(64));
  const std::string top = code.label();
  code.enter(top);
  const Register element = code.load(integer(64), 1, done);
  body(element);
  const Register next = code.binary("add", element, lanes);
  code.store(next, done);
  code.jump_if(code.compare("slt", next, code.count), top);
}

Lanes value_in(Assembly &code, LaneWriter &lanes, ir::Ref node) {
  VectorWriter vectors(code, lanes);
  vectors.write(node);
  return vectors.value(node);
}

/// Whether a load reads neighbours along each row of a bundle, in a way that `load_square` can take.
bool reads_along_rows(const TreeWriter &tree, const ir::Load &load, unsigned row_axis) {
  if (!load.offset || load.guarded || tree.lanes != leap ||
      size_of(analysis::Leaf{load.array, load.leaf}.type()) != 4)
    return false;
  Declarations unused;
  Assembly draft(unused);
  const Travel along{.position = {1}, .axis = row_axis, .direction = 1};
  LaneWriter lanes(draft, tree.kernel, tree.processor, along, tree.lanes, draft.number(0));
  return value_in(draft, lanes, load.offset).known_step == 1;
}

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

} // namespace

bool is_harmless(const analysis::Code &code) {
  return !code.fault && llvm::none_of(code.results, ir::has_loop);
}

// A shuffle is cheapest within 16 bytes, so a node stays in the same 16 as its left child until the last
// level.
void TreeWriter::write_leap() const {
  const int group =
      16 / static_cast<int>(
               size_of(std::ranges::min(op.accumulator, {}, [](Primitive leaf) { return size_of(leaf); })));
  const Travel travel;
  for_vectors(code, lanes, [&](const Register &element) {
    TreeVector vector(*this, travel, element);
    std::vector<int> in_order(lanes);
    std::iota(in_order.begin(), in_order.end(), 0);
    const auto load = [&](int which) {
      const auto load_leaf = [&](std::size_t leaf, Primitive type) {
        const Register start = vector.lanes().slot_address(leaf, type, code.first, leap);
        const Register address =
            code.address(start, in_memory(type), code.number(std::int64_t{which} * lanes));
        return vector.lanes().from_memory(code.load(in_memory(type), lanes, address), type);
      };
      return Shuffled{vector.for_leaves(load_leaf), in_order};
    };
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
          return code.shuffle(a.totals[leaf], b.totals[leaf], lanes,
                              [&](int lane) { return lane_of((2 * parents[lane]) + side); });
        });
      };
      const Totals left = children(0);
      Shuffled joined{vector.combine(left, children(1)), in_order};
      for (int lane = 0; lane < lanes; ++lane)
        joined.lanes[parents[lane]] = lane;
      return joined;
    };
    vector.keep(fold_tree(0, leap, load, join).totals);
  });
}

void TreeWriter::write_bundle(const analysis::Code &element, const Travel &travel) const {
  const Register last = code.hoisted([&] { return code.binary("sub", code.count, lanes); });
  for_vectors(code, lanes, [&](const Register &wanted) {
    // The last vector may do some rows again.
    const Register first = code.select(code.compare("slt", wanted, last), wanted, last);
    TreeVector vector(*this, travel, first);
    std::vector<std::pair<ir::Ref, std::vector<Register>>> squares;
    for (ir::Ref node : ir::scalar_nodes(element.results)) {
      const auto *load = node->as<ir::Load>();
      if (!load || !reads_along_rows(*this, *load, travel.row_axis))
        continue;
      if (const Lanes offset = value_in(code, vector.lanes(), load->offset);
          offset.form != Lanes::Form::Uniform && offset.known_step != 1)
        squares.emplace_back(node, vector.lanes().load_square(*load, offset));
    }
    const auto operand = [&](int shift) {
      Travel further = travel;
      further.shift = shift;
      TreeVector shifted(*this, further, first);
      for (const auto &[node, values] : squares)
        shifted.known.emplace_back(node, values[shift]);
      return shifted.evaluate(element);
    };
    const auto join = [&](const Totals &a, const Totals &b, int) { return vector.combine(a, b); };
    vector.keep(fold_tree(0, leap, operand, join));
  });
}

// Each lane has a segment, whose nodes grow from both ends towards the middle, a level in each round.
void TreeWriter::write_between(bool is_seeded) const {
  constexpr Scalar index = integer(32);
  const Travel travel;
  for_vectors(code, lanes, [&](const Register &element) {
    TreeVector vector(*this, travel, element);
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
    const auto start = [&](int which) {
      const Register edges = code.member(offsetof(Frame, edges), pointer);
      const auto nothing = [&](std::size_t, Primitive type) {
        return variable(code.constant(in_register(type), 0, lanes));
      };
      // Braces evaluate left to right.
      return End{
          variable(code.load(index, lanes, code.address(edges, index, code.binary("add", element, which)))),
          variable(code.constant(index, 0, lanes)), vector.for_leaves(nothing)};
    };
    const auto read = [&](const End &places) {
      const auto read_leaf = [&](std::size_t leaf, Primitive type) {
        return code.load(in_register(type), lanes, places.total[leaf]);
      };
      return End{code.load(index, lanes, places.edge), code.load(index, lanes, places.has_total),
                 vector.for_leaves(read_leaf)};
    };
    const auto is_set = [&](const Register &bits) { return code.compare("ne", bits, 0); };
    const std::array places{start(0), start(1)};
    const Register level_place = variable(code.number(0));

    const std::string top = code.label();
    const std::string stop = code.label();
    code.enter(top);
    const std::array ends{read(places[0]), read(places[1])};
    const Register is_open = code.compare("slt", ends[0].edge, ends[1].edge);
    code.jump_if(code.compare("eq", code.any(is_open), 0), stop);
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

// Sklansky's scan: at each level, the second half of a node gets the total of the first. Adding -0 changes
// nothing.
void write_running_sums(Assembly &code, Primitive type) {
  const Scalar scalar = in_memory(type);
  const int width = static_cast<int>(sum_block_bytes / size_of(type));
  const Register column = code.load(pointer, 1, code.member(offsetof(Frame, columns), pointer));
  const Register nodes = code.address(column, scalar, code.second);
  const Register nothing = code.constant(scalar, ir::negative_zero(type), width);
  Register sums = code.load(scalar, width, code.address(column, scalar, code.first));
  for (int half = 1; half < width; half *= 2) {
    const auto source = [&](int i) { return (i & half) != 0 ? (i & -half) - 1 : width + i; };
    sums = code.binary("fadd", code.shuffle(sums, nothing, width, source), sums);
  }
  code.store(code.lane(sums, width - 1), code.address(nodes, scalar, code.count));

  const Register running = code.make(pointer, 1, "alloca " + sums.type());
  const Register left = code.variable(integer(64));
  const std::string top = code.label();
  const std::string after = code.label();
  code.store(sums, running);
  code.store(code.count, left);
  code.enter(top);
  const Register node = code.binary("sub", code.load(integer(64), 1, left), 1);
  sums = code.load(scalar, width, running);
  code.jump_if(code.compare("slt", node, 0), after);
  const Register total = code.splat(code.load(scalar, 1, code.address(nodes, scalar, node)), width);
  code.store(code.binary("fadd", total, sums), running);
  code.store(node, left);
  code.jump(top);
  code.start(after);
  code.store(sums, code.address(column, scalar, code.result));
}

} // namespace gridfold::codegen::cpu
