#include "analysis/fusion/kernel_builder.h"

#include "analysis/fusion/elements.h"
#include "analysis/fusion/inlining.h"
#include "analysis/fusion/transposes.h"
#include "ir/walk.h"

namespace gridfold::analysis {
namespace {

/// The part of an accumulator that belongs to one fold, scan or count.
struct Share {
  Ref node;
  /// What it runs over: for a count, the flags.
  Ref operand;
  /// Both are null for a count.
  Ref body;
  Ref seed;
  Type type;
  std::size_t first_leaf;

  bool has_seed() const { return seed || !body; }
};

/// The folds or the scans that run side by side.
struct Accumulator {
  std::vector<Share> shares;
  std::vector<Primitive> leaves;
  ir::Nesting nesting;

  const Share *find(Ref node) const {
    const ir::Operation operation = ir::operation_of(node);
    const auto found = llvm::find_if(shares, [&](const Share &share) {
      return share.operand == operation.arrays.back() && share.body == operation.body &&
             share.seed == operation.seed;
    });
    return found == shares.end() ? nullptr : &*found;
  }

  void add(Ref node) {
    if (find(node))
      return;
    const ir::Operation operation = ir::operation_of(node);
    const Type type = operation.body ? node->type : Primitive::I64;
    shares.push_back({node, operation.arrays.back(), operation.body, operation.seed, type, leaves.size()});
    llvm::append_range(leaves, type.leaves());
    nesting.append(ir::nesting_of(node));
  }
};

class KernelBuilder {
public:
  KernelBuilder(Schedule &schedule, const Grouping &grouping, unsigned group, llvm::ArrayRef<Leaf> stored)
      : grouping_(grouping), stored_(stored), elements_(schedule, grouping, group),
        code_(elements_.flattener()), is_fast_(schedule.program.fast_math) {
    if (const std::optional<ir::Program::Piece> &piece = schedule.program.piece)
      kernel_.space.piece =
          schedule.program.module->make(ir::Generate{{piece->length, piece->whole_length}, code_.int64(0)});
  }

  Kernel build() {
    find_shares();
    describe_space();
    if (!scans_.shares.empty()) {
      kernel_.body = scan_body();
    } else if (!folds_.shares.empty()) {
      kernel_.body = FoldBody{combining(folds_, Timing::Folded)};
    } else {
      kernel_.body = map_body();
    }
    elements_.finish(kernel_);
    return std::move(kernel_);
  }

private:
  Combining combining(const Accumulator &main, Timing totals) {
    Combining body;
    body.runs = runs_;
    body.element = code_.code(operands_of(main));
    body.op = operator_of(main);
    // Scans agree on having a seed. A count does either way.
    is_seeded_ = llvm::all_of(main.shares, [](const Share &share) { return share.has_seed(); });
    Terms seeds;
    for (const Share &share : is_seeded_ ? main.shares : std::vector<Share>())
      seeds.append(seed_of(share));
    body.seed = code_.code(seeds);
    body.each = write_each().finish(code_, &main == &scans_ ? operands_of(folds_) : Terms());
    body.once = write_totals(totals);
    return body;
  }

  MapBody map_body() {
    MapBody body{write_each().finish(code_)};
    if (code_.ranges().margins().empty())
      return body;
    code_.ranges().assume_interior();
    if (Writes inner = write_each().finish(code_); inner.code.roots() != body.each.code.roots())
      body.interior = {std::move(inner), code_.ranges().margins()};
    return body;
  }

  ScanBody scan_body() {
    ScanBody body{combining(scans_, Timing::Once), is_reversed_,
                  llvm::none_of(scans_.shares, [](const Share &share) { return share.body; })};
    if (!folds_.shares.empty())
      body.side = SideFolds{operator_of(folds_), write_totals(Timing::Folded)};
    return body;
  }

  bool has_runs() const { return !std::holds_alternative<WholeVector>(runs_); }

  Timing timing_of(Ref array) const { return grouping_.places.find(array)->second.timing; }

  /// Only what a stored array needs is computed.
  void find_shares() {
    Refs roots;
    for (const Leaf &leaf : stored_)
      roots.push_back(leaf.array);
    const auto needs = [&](Ref node) {
      return is_elementwise(node) || !elements_.computes(node) ? elements_.prerequisites(node)
                                                               : ir::operation_of(node).arrays;
    };
    for (Ref node : ir::postorder(roots, needs)) {
      if (!elements_.computes(node) || is_elementwise(node))
        continue;
      (timing_of(node) == Timing::Folded ? folds_ : scans_).add(node);
      elements_.note_computed(node);
      if (const auto *scan = node->as<ir::Scan>())
        is_reversed_ = scan->direction == ir::Direction::Right;
    }
  }

  void describe_space() {
    const Accumulator &main = scans_.shares.empty() ? folds_ : scans_;
    Ref leader = main.shares.empty() ? nullptr : main.shares.front().node;
    Space &space = kernel_.space;
    space.domain = leader ? main.shares.front().operand : stored_.front().array;
    Ref offsets = leader ? ir::operation_of(leader).offsets : nullptr;
    const llvm::ArrayRef<Ref> shape = space.domain->shape;
    position_ = {code_.make(Formal{Formal::Role::Position})};
    if (!llvm::all_of(shape, ir::is_fixed))
      space.size = {{code_.product(shape)}};
    if (!leader || (shape.size() == 1 && !offsets))
      return;

    Ref length = code_.extent(shape.back());
    Ref segment = code_.make(Formal{Formal::Role::Segment});
    space.size = {{code_.product(shape)}};
    Ref rows = code_.product(shape.drop_back());
    if (offsets) {
      runs_ = segments_of(leader, rows, length, segment);
      return;
    }
    runs_ = Rows{{{rows}}, {{length}}};
    code_.adopt_coordinates(space.domain);
  }

  Segments segments_of(Ref leader, Ref rows, Ref length, Ref segment) {
    Ref offsets = ir::operation_of(leader).offsets;
    Ref each_row = code_.apply(Op::Sub, {code_.extent(offsets->shape[0]), code_.int64(1)});
    Ref count = code_.apply(Op::Mul, {rows, each_row});
    Ref row = kernel_.space.rank() == 1 ? code_.int64(0) : code_.apply(Op::Quot, {segment, each_row});
    const auto before_row = [&](Ref step) {
      return kernel_.space.rank() == 1 ? row : code_.apply(Op::Mul, {row, step});
    };
    Ref within = code_.apply(Op::Sub, {segment, before_row(each_row)});
    Ref next = code_.apply(Op::Add, {within, code_.int64(1)});
    const auto offset_at = [&](Ref index) { return elements_.evaluate(offsets, {index})[offsets][0]; };
    const Term start = offset_at(within);
    const Term end = offset_at(next);
    const Code boundary{{code_.apply(Op::Add, {before_row(length), start.value})}, start.fault};

    const auto implies = [&](Ref index, Ref edge, Ref offset, Ref wanted) {
      return code_.apply(Op::BitOr,
                         {code_.apply(Op::Ne, {index, edge}), code_.apply(Op::Eq, {offset, wanted})});
    };
    Ref is_fine = code_.apply(
        Op::BitAnd, {code_.apply(Op::Le, {start.value, end.value}),
                     code_.apply(Op::BitAnd, {implies(within, code_.int64(0), start.value, code_.int64(0)),
                                              implies(next, each_row, end.value, length)})});
    Ref audit = code_.first_fault(code_.first_fault(start.fault, end.fault),
                                  code_.fault_unless(is_fine, leader, ir::Fault::BadOffsets));
    return {offsets, {{count}}, {{length}}, boundary, {{}, audit}};
  }

  Terms seed_of(const Share &share) {
    return share.body ? code_.call(share.node, share.seed, {}) : Terms{{code_.int64(0)}};
  }

  /// In the order of the array.
  Terms combine(const Share &share, const Terms &left, const Terms &right) {
    if (share.body)
      return code_.call(share.node, share.body, {left, right});
    return {{code_.apply(Op::Add, {left[0].value, right[0].value}),
             code_.first_fault(left[0].fault, right[0].fault)}};
  }

  Terms running(Formal::Role side, const Share &share) {
    return code_.accumulator(side, share.type, share.first_leaf);
  }

  Operator operator_of(const Accumulator &accumulator) {
    Terms all;
    bool commutes = true;
    for (const Share &share : accumulator.shares) {
      const Terms first = running(Formal::Role::First, share);
      const Terms second = running(Formal::Role::Second, share);
      const Terms forward = combine(share, first, second);
      const Terms backward = combine(share, second, first);
      all.append(is_reversed_ ? backward : forward);
      // Operands are kept in one canonical order, so an operator that is the same code both ways round
      // commutes.
      const auto *fold = share.node->as<ir::Fold>();
      commutes &= (fold && fold->commutes) || code_.code(forward).roots() == code_.code(backward).roots();
    }
    return {accumulator.leaves, code_.code(all), commutes, accumulator.nesting,
            is_fast_ && accumulator.nesting.has_only_sums()};
  }

  /// A scan's value at a position. That of `scanl` is the one before the element, or if `shifted` the one
  /// after.
  Terms scanned(Ref array, bool shifted) {
    const ir::ScanForm form = array->as<ir::Scan>()->form;
    const bool is_after =
        form == ir::ScanForm::Inclusive || (form == ir::ScanForm::Full && (is_reversed_ || shifted));
    return running(is_after ? Formal::Role::Second : Formal::Role::First, *scans_.find(array));
  }

  Elements::Values at_position(llvm::ArrayRef<Ref> arrays) {
    return elements_.evaluate(arrays, position_, [&](Ref array) { return scanned(array, false); });
  }

  /// Whether a fold runs over the n + 1 values of a scan. It then takes those that end with an element as
  /// they come, and the seed's at the end.
  bool folds_full_scan(const Share &share) const {
    return llvm::any_of(
        ir::postorder(share.operand, [&](Ref node) { return elements_.prerequisites(node); }), [&](Ref node) {
          return elements_.computes(node) && node->as<ir::Scan>() && timing_of(node) == Timing::EachAndOnce;
        });
  }

  Terms as_operand(const Share &share, Terms value) {
    if (!share.body)
      value[0].value = code_.make(ir::Cast{Primitive::I64, value[0].value});
    return value;
  }

  Terms operands_of(const Accumulator &accumulator) {
    Terms all;
    for (const Share &share : accumulator.shares) {
      const Position next{code_.apply(Op::Add, {position_.offset, code_.int64(1)})};
      Elements::Values values =
          folds_full_scan(share) && !is_reversed_
              ? elements_.evaluate(share.operand, next, [&](Ref array) { return scanned(array, true); })
              : at_position(share.operand);
      all.append(as_operand(share, values[share.operand]));
    }
    return all;
  }

  /// The total of a fold or a scan, with its seed.
  Terms total_of(Ref array) {
    const bool is_on_the_side = timing_of(array) == Timing::Folded && !scans_.shares.empty();
    const Share &share = *(timing_of(array) == Timing::Folded ? folds_ : scans_).find(array);
    Terms total = running(Formal::Role::First, share);
    if (is_seeded_ && !is_on_the_side)
      return total;
    Term any{code_.make(Formal{Formal::Role::Any, 0, Primitive::Bool})};
    if (is_on_the_side && folds_full_scan(share)) {
      const Position end{is_reversed_ ? code_.product(kernel_.space.domain->shape) : code_.int64(0)};
      const Terms extra = as_operand(share, elements_.evaluate(share.operand, end, [&](Ref scan) {
        return seed_of(*scans_.find(scan));
      })[share.operand]);
      total = code_.select(any, is_reversed_ ? combine(share, total, extra) : combine(share, extra, total),
                           extra);
      any.value = code_.make(ir::Constant{Primitive::Bool, 1});
    }
    if (share.has_seed())
      return code_.select(any, combine(share, seed_of(share), total), seed_of(share));
    // The host has checked a length that it knows.
    if (std::holds_alternative<Segments>(runs_) || !llvm::all_of(kernel_.space.domain->shape, ir::is_fixed))
      for (Term &term : total)
        term.fault =
            code_.first_fault(code_.fault_unless(any.value, array, ir::Fault::NothingToFold), term.fault);
    return total;
  }

  Refs stored_arrays(llvm::function_ref<bool(Timing)> wanted) const {
    Refs arrays;
    for (const Leaf &leaf : stored_)
      if (wanted(timing_of(leaf.array)) && (arrays.empty() || arrays.back() != leaf.array))
        arrays.push_back(leaf.array);
    return arrays;
  }

  void write(WritesBuilder &writes, Ref array, const Terms &value, Term offset = {nullptr},
             Term condition = {nullptr}) const {
    for (const Leaf &leaf : stored_)
      if (leaf.array == array)
        writes.add(leaf, value[leaf.index], offset, condition);
  }

  /// Where a transposition has the element that its source has at these indices.
  Term offset_in(Ref array, llvm::ArrayRef<Terms> indices) {
    Terms turned;
    for (const Transposition turn = *as_transposition(array); const unsigned axis : turn.order)
      turned.push_back(indices[axis][0]);
    elements_.note_computed(array);
    return {code_.locate(nullptr, array, turned).first.offset};
  }

  WritesBuilder write_each() {
    WritesBuilder writes;
    const Refs streamed =
        stored_arrays([](Timing timing) { return timing <= Timing::Each || timing == Timing::EachAndOnce; });
    Elements::Values values = at_position(streamed);
    for (Ref array : streamed)
      write(writes, array, values[array]);
    for (Ref array : stored_arrays([](Timing timing) { return timing == Timing::Scattered; })) {
      if (const auto *filter = array->as<ir::Filter>()) {
        // The count tells which elements are kept, so their flags are worked out only once.
        const Term before = running(Formal::Role::First, *scans_.find(array))[0];
        const Term after = running(Formal::Role::Second, *scans_.find(array))[0];
        write(writes, array, at_position(filter->array)[filter->array], before,
              {code_.apply(Op::Ne, {before.value, after.value})});
      } else if (const std::optional<Transposition> turn = as_transposition(array)) {
        write(writes, array, at_position(turn->source)[turn->source],
              offset_in(array, code_.indices_at(kernel_.space.domain, position_)));
      } else {
        // Each earlier row or segment has one more value than it has elements.
        write(writes, array, scanned(array, false),
              {code_.apply(Op::Add, {position_.offset, code_.make(Formal{Formal::Role::Segment})})});
      }
    }
    return writes;
  }

  Writes write_totals(Timing timing) {
    WritesBuilder writes;
    Ref segment = has_runs() ? code_.make(Formal{Formal::Role::Segment}) : code_.int64(0);
    const Refs totals = stored_arrays([&](Timing each) { return each == timing; });
    Elements::Values values =
        elements_.evaluate(totals, {segment}, [&](Ref array) { return total_of(array); });
    for (Ref array : totals)
      write(writes, array, values[array], {segment});
    if (timing == Timing::Folded)
      return writes.finish(code_);

    // The value that `scanl` and `scanr` have beyond their elements.
    Refs full =
        stored_arrays([](Timing each) { return each == Timing::EachAndOnce || each == Timing::Scattered; });
    const Refs scattered = full;
    llvm::erase_if(full, [](Ref array) { return array->as<ir::Filter>() || as_transposition(array); });
    Ref end = code_.apply(Op::Add, {code_.make(Formal{Formal::Role::End}), segment});
    const auto last_value = [&](Ref scan) {
      return is_reversed_ ? seed_of(*scans_.find(scan)) : total_of(scan);
    };
    values = elements_.evaluate(full, {end}, last_value);
    for (Ref array : full)
      write(writes, array, values[array], {end});
    for (Ref array : scattered) {
      const std::optional<Transposition> turn = as_transposition(array);
      if (!turn || !turn->source->as<ir::Scan>() || turn->source->as<ir::Scan>()->form != ir::ScanForm::Full)
        continue;
      const llvm::ArrayRef<Ref> shape = kernel_.space.domain->shape;
      llvm::SmallVector<Terms> indices;
      for (Ref index : code_.split(shape.drop_back(), segment))
        indices.push_back({{index}});
      indices.push_back({{code_.extent(shape.back())}});
      write(writes, array, last_value(turn->source), offset_in(array, indices));
    }
    return writes.finish(code_);
  }

  const Grouping &grouping_;
  llvm::ArrayRef<Leaf> stored_;
  Elements elements_;
  Flattener &code_;
  bool is_fast_;
  Accumulator scans_;
  /// Beside scans, these are the folds on the side.
  Accumulator folds_;
  /// Whether the body starts from the seeds. If not, they join the totals at the end.
  bool is_seeded_ = false;
  bool is_reversed_ = false;
  decltype(Combining::runs) runs_;
  Position position_{nullptr};
  Kernel kernel_;
};

} // namespace

Kernel build_kernel(Schedule &schedule, const Grouping &grouping, unsigned group,
                    llvm::ArrayRef<Leaf> stored) {
  return KernelBuilder(schedule, grouping, group, stored).build();
}

} // namespace gridfold::analysis
