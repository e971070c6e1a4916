#include "codegen/cpu/tree_vector.h"

#include "codegen/cpu/frame.h"
#include "codegen/cpu/vector_writer.h"
#include "ir/scope.h"
#include "ir/walk.h"

namespace gridfold::codegen::cpu {
namespace {

/// Whether a load reads neighbours along each row, in a way that `load_square` can take.
bool reads_along_rows(const TreeWriter &tree, const ir::Load &load, const Travel &travel) {
  if (tree.lanes != leap || size_of(analysis::Leaf{load.array, load.leaf}.type()) != 4)
    return false;
  Declarations unused;
  Assembly draft(unused);
  const Travel along{.position = travel.row, .axis = travel.row_axis, .direction = 1};
  TreeVector vector({draft, tree.kernel, tree.processor, tree.op, tree.lanes}, along, draft.number(0));
  return vector.value_of(load.offset).known_step == 1;
}

/// Whether no two elements of the space share what a load reads, which is then unlikely to be in a cache;
/// and its offset beyond a row's end can be worked out without reading there.
bool reads_once(const analysis::Kernel &kernel, const ir::Load &load) {
  const analysis::Access *access = kernel.access_at(load.offset);
  const auto rank = static_cast<unsigned>(kernel.space.extents.results.size());
  return access && rank > 0 && access->axes() + 1 == 1U << rank && access->is_affine_on(rank - 1);
}

} // namespace

Totals TreeVector::for_leaves(llvm::function_ref<Register(std::size_t, Primitive)> each) const {
  Totals totals;
  for (std::size_t leaf = 0; leaf < op_.accumulator.size(); ++leaf)
    totals.push_back(each(leaf, op_.accumulator[leaf]));
  return totals;
}

Totals TreeVector::evaluate(const analysis::Code &source, const Totals &first, const Totals &second,
                            const analysis::Writes &writes) {
  using enum ir::Formal::Role;
  ir::Refs roots = source.results;
  roots.append(writes.code.results);
  VectorWriter vectors(code_, lanes_);
  for (const auto &[node, value] : known)
    vectors.assume(node, value);
  for (ir::Ref node : first.empty() ? std::vector<ir::Ref>() : ir::scalar_nodes(roots))
    if (const auto *formal = node->as<ir::Formal>();
        formal && (formal->role == First || formal->role == Second))
      vectors.assume(node, (formal->role == First ? first : second)[formal->which]);
  vectors.write(roots);

  std::vector<Lanes> written;
  for (ir::Ref result : writes.code.results)
    written.push_back(vectors.value(result));
  for (const analysis::Target &target : writes.targets)
    lanes_.write(target, writes.code, written);
  Totals totals;
  for (ir::Ref result : source.results)
    totals.push_back(lanes_.spread(vectors.value(result)));
  return totals;
}

Lanes TreeVector::value_of(ir::Ref node) {
  VectorWriter vectors(code_, lanes_);
  vectors.write(node);
  return vectors.value(node);
}

Totals TreeVector::select(const Register &mask, const Totals &taken, const Totals &otherwise) const {
  return for_leaves(
      [&](std::size_t leaf, Primitive) { return code_.select(mask, taken[leaf], otherwise[leaf]); });
}

Totals TreeVector::join(const Register &has_first, const Totals &first, const Register &has_second,
                        const Totals &second) {
  return select(has_second, select(has_first, combine(first, second), second), first);
}

Totals TreeVector::load(const Register &slot, int spacing) {
  return for_leaves([&](std::size_t leaf, Primitive type) {
    const Register own = lanes_.slot_address(leaf, type, code_.number(0), spacing);
    const Register address = code_.address(own, in_memory(type), slot);
    return lanes_.from_memory(code_.load(in_memory(type), lanes_.lanes(), address), type);
  });
}

void TreeVector::store(const Totals &totals, const Register &slot) {
  for (std::size_t leaf = 0; leaf < totals.size(); ++leaf) {
    const Primitive type = op_.accumulator[leaf];
    code_.store(code_.convert("zext", totals[leaf], in_memory(type)), lanes_.slot_address(leaf, type, slot));
  }
}

Totals TreeVector::gather(const Register &slots) {
  std::vector<Register> each;
  each.reserve(slots.lanes);
  // To leave a vector is the slow part, so they do that in twos. The freeze keeps LLVM from undoing it.
  const Register pairs = code_.regroup(slots, integer(64), slots.lanes / 2);
  for (int which = 0; which < pairs.lanes; ++which) {
    const Register pair = code_.make(integer(64), 1, "freeze " + code_.lane(pairs, which).typed());
    each.push_back(code_.binary("and", pair, 0xffffffff));
    each.push_back(code_.binary("lshr", pair, 32));
  }
  return for_leaves([&](std::size_t leaf, Primitive type) {
    const Register column = lanes_.slot_address(leaf, type, code_.number(0), 0);
    const Scalar stored = in_memory(type);
    const auto load = [&](int lane) {
      return code_.load(stored, 1, code_.address(column, stored, each[lane]));
    };
    return lanes_.from_memory(processor_.gathers(stored.bits, slots.lanes)
                                  ? code_.gather(stored, code_.address(column, stored, slots))
                                  : code_.from_lanes(slots.lanes, load),
                              type);
  });
}

RowOperands::RowOperands(const TreeWriter &tree, const analysis::Code &element, const Travel &travel,
                         Register first, int direction)
    : tree_(tree), element_(element), travel_(travel), first_(std::move(first)), direction_(direction) {
  TreeVector vector(tree, travel, first_);
  std::vector<const ir::Load *> fetched;
  for (ir::Ref node : ir::scalar_nodes(element.results)) {
    const auto *load = node->as<ir::Load>();
    if (!load || !load->offset || load->guarded)
      continue;
    const Lanes offset = vector.value_of(load->offset);
    if (offset.known_step == 1 && reads_once(tree.kernel, *load))
      fetched.push_back(load);
    else if (offset.form != Lanes::Form::Uniform && offset.known_step != 1 && direction > 0 &&
             reads_along_rows(tree, *load, travel))
      squares_.emplace_back(node, vector.lanes().load_square(*load, offset));
  }
  if (!fetched.empty())
    fetch_next(fetched);
}

Travel RowOperands::travel_at(int distance) const {
  Travel further = travel_;
  further.shift = std::int64_t{direction_} * distance;
  return further;
}

Totals RowOperands::at(int distance, const analysis::Writes &writes) const {
  TreeVector vector(tree_, travel_at(distance), first_);
  for (const auto &[node, values] : squares_)
    vector.known.emplace_back(node, values[distance]);
  return vector.evaluate(element_, {}, {}, writes);
}

// The processor does as well by itself where strips are long.
void RowOperands::fetch_next(llvm::ArrayRef<const ir::Load *> loads) const {
  constexpr int longest_strip = 256;
  Assembly &code = tree_.code;
  const std::string after = code.label();
  code.jump_if(code.compare("sgt", code.count, longest_strip), after);
  for (int distance = leap; distance < 2 * leap; ++distance) {
    TreeVector vector(tree_, travel_at(distance), first_);
    for (const ir::Load *load : loads)
      vector.lanes().fetch({load->array, load->leaf}, vector.value_of(load->offset).value);
  }
  code.enter(after);
}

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

void for_rows(Assembly &code, int lanes, llvm::function_ref<void(const Register &)> body) {
  const Register last = code.hoisted([&] { return code.binary("sub", code.count, lanes); });
  for_vectors(code, lanes, [&](const Register &wanted) {
    body(code.select(code.compare("slt", wanted, last), wanted, last));
  });
}

} // namespace gridfold::codegen::cpu
