// The steps for running sums of floats. All are Sklansky's scan: at each level, the second half of a node
// gets the total of the first.
#include "codegen/cpu/frame.h"
#include "codegen/cpu/tree_vector.h"
#include "ir/updates.h"

#include <bit>

namespace gridfold::codegen::cpu {
namespace {

/// The running sums of a vector's lanes. Adding -0 changes nothing.
Register sums_within(Assembly &code, Register sums, Primitive type) {
  const int width = sums.lanes;
  const Register nothing = code.constant(sums.scalar, ir::negative_zero(type), width);
  for (int half = 1; half < width; half *= 2) {
    const auto source = [&](int i) { return (i & half) != 0 ? (i & -half) - 1 : width + i; };
    sums = code.binary("fadd", code.shuffle(sums, nothing, width, source), sums);
  }
  return sums;
}

/// Writes a loop that adds nodes to all of some sums. It has a number, from `start` until that is 0, for
/// which `take` gives a node and the next number.
void add_nodes(Assembly &code, std::vector<Totals> &sums, const Register &start,
               llvm::function_ref<std::pair<Totals, Register>(const Register &)> take) {
  const Register left = code.variable(integer(64));
  code.store(start, left);
  std::vector<Totals> places(sums.size());
  for (const auto &[totals, own] : llvm::zip(sums, places))
    for (const Register &sum : totals)
      code.store(sum, own.emplace_back(code.variable(sum.scalar, sum.lanes)));
  const auto for_sums = [&](const auto &visit) {
    for (const auto &[totals, own] : llvm::zip(sums, places))
      for (std::size_t leaf = 0; leaf < totals.size(); ++leaf)
        visit(leaf, totals[leaf] = code.load(totals[leaf].scalar, totals[leaf].lanes, own[leaf]), own[leaf]);
  };
  const std::string top = code.label();
  const std::string after = code.label();
  code.jump_if(code.compare("eq", start, 0), after);
  code.enter(top);
  const std::pair<Totals, Register> taken = take(code.load(integer(64), 1, left));
  for_sums([&](std::size_t leaf, const Register &sum, const Register &place) {
    code.store(code.binary("fadd", taken.first[leaf], sum), place);
  });
  code.store(taken.second, left);
  code.jump_if(code.compare("ne", taken.second, 0), top);
  code.enter(after);
  for_sums([](std::size_t, const Register &, const Register &) {});
}

} // namespace

void TreeWriter::write_running_sums(Primitive type) const {
  const Scalar scalar = in_memory(type);
  const int width = static_cast<int>(sum_block_bytes / size_of(type));
  const Register column = code.load(pointer, 1, code.member(offsetof(Frame, columns), pointer));
  const Register nodes = code.address(column, scalar, code.second);
  TreeVector(*this, {}, code.number(0)).lanes().fetch_ahead(streams_of(kernel).early, width);
  Register sums = sums_within(code, code.load(scalar, width, code.address(column, scalar, code.first)), type);
  code.store(code.lane(sums, width - 1), code.address(nodes, scalar, code.count));
  std::vector<Totals> block{{sums}};
  add_nodes(code, block, code.count, [&](const Register &left) {
    const Register node = code.binary("sub", left, 1);
    return std::pair(Totals{code.splat(code.load(scalar, 1, code.address(nodes, scalar, node)), width)},
                     node);
  });
  code.store(block[0][0], code.address(column, scalar, code.result));
}

// The nodes above a vector come from memory, so no vector waits for another.
void TreeWriter::write_accrue(const analysis::Writes &each, const Travel &travel) const {
  const Primitive type = op.accumulator[0];
  const Scalar scalar = in_memory(type);
  const int block = static_cast<int>(sum_block_bytes / size_of(type));
  const auto height_of = [](int nodes) { return std::countr_zero(static_cast<unsigned>(nodes)); };
  const Register column = code.load(pointer, 1, code.member(offsetof(Frame, columns), pointer));
  const Register operands = code.address(column, scalar, code.first);
  const Register nodes = code.address(column, scalar, code.second);
  const auto node_at = [&](const Register &start, const Register &number) {
    return code.splat(code.load(scalar, 1, code.address(start, scalar, number)), lanes);
  };
  const auto level = [&](const Register &height) {
    const Register place = code.address(code.member(offsetof(Frame, levels), pointer), integer(32), height);
    return code.address(column, scalar, code.convert("zext", code.load(integer(32), 1, place), integer(64)));
  };
  std::vector<Register> low_levels;
  for (int width = lanes; width < block; width *= 2)
    low_levels.push_back(level(code.number(height_of(width))));
  const Register latest = code.variable(scalar, lanes);
  code.store(node_at(operands, code.number(-1)), latest);

  const Register done = code.variable(integer(64));
  const std::string top = code.label();
  const std::string last = code.label();
  code.enter(top);
  const Register element = code.load(integer(64), 1, done);
  const auto slots_at = [&](int distance) {
    return code.address(operands, scalar, code.binary("add", element, distance));
  };
  TreeVector(*this, {}, element).lanes().fetch_ahead(streams_of(kernel).early, block);
  std::vector<Totals> sums;
  for (int first = 0; first < block; first += lanes) {
    Register sum = sums_within(code, code.load(scalar, lanes, slots_at(first)), type);
    for (int width = lanes; const Register &start : low_levels) {
      if ((first & width) != 0) {
        const Register number =
            code.binary("add", code.binary("lshr", element, height_of(width)), (first / width) - 1);
        sum = code.binary("fadd", node_at(start, number), sum);
      }
      width *= 2;
    }
    sums.push_back({sum});
  }
  add_nodes(code, sums, element, [&](const Register &bits) {
    const Register height = code.intrinsic("cttz", {bits, code.constant(integer(1), 1)});
    const Register number = code.binary("sub", code.binary("lshr", bits, height), 1);
    const Totals node{node_at(level(height), number)};
    return std::pair(node, code.binary("and", bits, code.binary("sub", bits, 1)));
  });
  add_nodes(code, sums, code.member(offsetof(Frame, nodes), integer(64)), [&](const Register &left) {
    const Register number = code.binary("sub", left, 1);
    return std::pair(Totals{node_at(nodes, number)}, number);
  });

  const Register earlier = code.load(scalar, lanes, latest);
  const Register next = code.binary("add", element, block);
  code.jump_if(code.compare("sge", next, code.count), last);
  for (int which = 0; which < std::ssize(sums); ++which) {
    const Register before = code.shuffle(which > 0 ? sums[which - 1][0] : earlier, sums[which][0], lanes,
                                         [&](int i) { return lanes - 1 + i; });
    TreeVector(*this, travel, code.binary("add", element, which * lanes))
        .evaluate({}, {before}, sums[which], each);
  }
  code.store(sums.back()[0], latest);
  code.store(next, done);
  code.jump(top);

  code.start(last);
  code.store(code.lane(earlier, lanes - 1), slots_at(-1));
  for (int which = 0; which < std::ssize(sums); ++which)
    code.store(sums[which][0], slots_at(which * lanes));
}

void TreeWriter::write_rake(const analysis::ScanBody &body, const Travel &travel) const {
  for_rows(code, lanes, [&](const Register &first) {
    const RowOperands operands(*this, body.element, travel, first, body.reversed ? -1 : 1);
    TreeVector vector(*this, travel, first);
    std::vector<Totals> sums;
    sums.reserve(leap);
    for (int i = 0; i < leap; ++i)
      sums.push_back(operands.at(i));
    for (int half = 1; half < leap; half *= 2)
      for (int i = 0; i < leap; ++i)
        if ((i & half) != 0)
          sums[i] = vector.combine(sums[(i & -half) - 1], sums[i]);
    vector.keep(sums.back());

    const Register step = code.member(offsetof(Frame, node_step), integer(64));
    const Register span = code.binary("mul", code.member(offsetof(Frame, nodes), integer(64)), step);
    const Register oldest = code.binary("sub", code.result, span);
    add_nodes(code, sums, span, [&](const Register &left) {
      const Register distance = code.binary("sub", left, step);
      return std::pair(vector.load(code.binary("add", oldest, distance)), distance);
    });
    const Totals before = vector.load(code.first);
    vector.store(sums.back(), code.second);
    for (int i = 0; i < leap; ++i)
      TreeVector(*this, operands.travel_at(i), first)
          .evaluate({}, i > 0 ? sums[i - 1] : before, sums[i], body.each);
  });
}

} // namespace gridfold::codegen::cpu
