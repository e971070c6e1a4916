#include "analysis/fusion/kernel_builder.h"

#include "analysis/fusion/elements.h"
#include "analysis/fusion/inlining.h"
#include "ir/walk.h"

namespace gridfold::analysis {
namespace {

/// One fold, scan or count, as its share of an accumulator.
struct Strand {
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

/// The strands that run side by side.
struct Braid {
  std::vector<Strand> strands;
  std::vector<Primitive> leaves;
  ir::Nesting nesting;

  const Strand *find(Ref node) const {
    const ir::Operation operation = ir::operation_of(node);
    const auto found = llvm::find_if(strands, [&](const Strand &strand) {
      return strand.operand == operation.arrays.back() && strand.body == operation.body &&
             strand.seed == operation.seed;
    });
    return found == strands.end() ? nullptr : &*found;
  }

  void add(Ref node) {
    if (find(node))
      return;
    const ir::Operation operation = ir::operation_of(node);
    const Type type = operation.body ? node->type : Primitive::I64;
    strands.push_back({node, operation.arrays.back(), operation.body, operation.seed, type, leaves.size()});
    llvm::append_range(leaves, type.leaves());
    nesting.append(ir::nesting_of(node));
  }
};

class KernelBuilder {
public:
  KernelBuilder(Schedule &schedule, const Grouping &grouping, unsigned group, llvm::ArrayRef<Leaf> stored)
      : grouping_(grouping), stored_(stored), elements_(schedule, grouping, group),
        code_(elements_.flattener()) {}

  Kernel build() {
    find_strands();
    describe_domain();
    const bool scans = !scans_.strands.empty();
    const Braid &main = scans ? scans_ : folds_;
    if (!main.strands.empty()) {
      kernel_.traits.skeleton = scans ? Skeleton::Scan : Skeleton::Fold;
      kernel_.accumulator = main.leaves;
      kernel_.element = code_.code(operands_of(main));
      std::tie(kernel_.combine, kernel_.is_symmetric) = combiner_of(main);
      kernel_.nesting = main.nesting;
      kernel_.traits.commutes = kernel_.is_symmetric && main.nesting.is_exact();
      kernel_.traits.has_sums = scans && main.nesting.has_sums();
      kernel_.traits.rounds = scans && !main.nesting.is_exact();
      kernel_.traits.counts =
          scans && llvm::none_of(main.strands, [](const Strand &strand) { return strand.body; });
      // Scans agree on having a seed. A count does either way.
      is_seeded_ = llvm::all_of(main.strands, [](const Strand &strand) { return strand.has_seed(); });
      Terms seeds;
      for (const Strand &strand : is_seeded_ ? main.strands : std::vector<Strand>())
        seeds.append(seed_of(strand));
      kernel_.seed = code_.code(seeds);
    }
    kernel_.each = write_each().finish(code_, scans ? operands_of(folds_) : Terms());
    kernel_.once = write_totals(scans ? Timing::Once : Timing::Folded);
    if (scans && !folds_.strands.empty()) {
      kernel_.reduction.accumulator = folds_.leaves;
      std::tie(kernel_.reduction.combine, kernel_.reduction.commutes) = combiner_of(folds_);
      kernel_.reduction.commutes &= folds_.nesting.is_exact();
      kernel_.reduction.once = write_totals(Timing::Folded);
    }
    elements_.finish(kernel_);
    return std::move(kernel_);
  }

private:
  Timing timing_of(Ref array) const { return grouping_.places.find(array)->second.timing; }

  /// Only what a stored array needs is computed.
  void find_strands() {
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
        kernel_.reversed = scan->direction == ir::Direction::Right;
    }
  }

  void describe_domain() {
    const Braid &main = scans_.strands.empty() ? folds_ : scans_;
    Ref leader = main.strands.empty() ? nullptr : main.strands.front().node;
    kernel_.domain = leader ? main.strands.front().operand : stored_.front().array;
    kernel_.offsets = leader ? ir::operation_of(leader).offsets : nullptr;
    const llvm::ArrayRef<Ref> shape = kernel_.domain->shape;
    position_ = {code_.parameter(position_parameter)};
    if (!llvm::all_of(shape, ir::is_fixed))
      kernel_.size = {{code_.product(shape)}};
    if (!leader || (shape.size() == 1 && !kernel_.offsets))
      return;

    Ref length = code_.extent(shape.back());
    Ref segment = code_.parameter(segment_parameter);
    kernel_.size = {{code_.product(shape)}};
    kernel_.row_length = {{length}};
    kernel_.segments = {{code_.product(shape.drop_back())}};
    if (kernel_.offsets) {
      describe_segments(leader, length, segment);
      return;
    }
    position_.shape = kernel_.domain->shape;
    position_.indices = code_.split(shape.drop_back(), segment);
    position_.indices.push_back(
        code_.apply(Op::Sub, {position_.offset, code_.apply(Op::Mul, {segment, length})}));
  }

  void describe_segments(Ref leader, Ref length, Ref segment) {
    Ref each_row = code_.apply(Op::Sub, {code_.extent(kernel_.offsets->shape[0]), code_.int64(1)});
    kernel_.segments = {{code_.apply(Op::Mul, {kernel_.segments.results[0], each_row})}};
    Ref row = kernel_.domain->rank() == 1 ? code_.int64(0) : code_.apply(Op::Quot, {segment, each_row});
    const auto before_row = [&](Ref step) {
      return kernel_.domain->rank() == 1 ? row : code_.apply(Op::Mul, {row, step});
    };
    Ref within = code_.apply(Op::Sub, {segment, before_row(each_row)});
    Ref next = code_.apply(Op::Add, {within, code_.int64(1)});
    const auto offset_at = [&](Ref index) {
      return elements_.evaluate(kernel_.offsets, {index})[kernel_.offsets][0];
    };
    const Term start = offset_at(within);
    const Term end = offset_at(next);
    kernel_.boundary = {{code_.apply(Op::Add, {before_row(length), start.value})}, start.fault};

    const auto implies = [&](Ref index, Ref edge, Ref offset, Ref wanted) {
      return code_.apply(Op::BitOr,
                         {code_.apply(Op::Ne, {index, edge}), code_.apply(Op::Eq, {offset, wanted})});
    };
    Ref is_fine = code_.apply(
        Op::BitAnd, {code_.apply(Op::Le, {start.value, end.value}),
                     code_.apply(Op::BitAnd, {implies(within, code_.int64(0), start.value, code_.int64(0)),
                                              implies(next, each_row, end.value, length)})});
    kernel_.audit.fault = code_.first_fault(code_.first_fault(start.fault, end.fault),
                                            code_.fault_unless(is_fine, leader, ir::Fault::BadOffsets));
  }

  Terms seed_of(const Strand &strand) {
    return strand.body ? code_.call(strand.node, strand.seed, {}) : Terms{{code_.int64(0)}};
  }

  /// In the order of the array.
  Terms combine(const Strand &strand, const Terms &left, const Terms &right) {
    if (strand.body)
      return code_.call(strand.node, strand.body, {left, right});
    return {{code_.apply(Op::Add, {left[0].value, right[0].value}),
             code_.first_fault(left[0].fault, right[0].fault)}};
  }

  Terms running(Side side, const Strand &strand) {
    return code_.accumulator(side, strand.type, strand.first_leaf);
  }

  /// The operator, and whether it commutes.
  std::pair<Code, bool> combiner_of(const Braid &braid) {
    Terms all;
    bool commutes = true;
    for (const Strand &strand : braid.strands) {
      const Terms forward = combine(strand, running(Side::First, strand), running(Side::Second, strand));
      const Terms backward = combine(strand, running(Side::Second, strand), running(Side::First, strand));
      all.append(kernel_.reversed ? backward : forward);
      // Operands are kept in one canonical order, so an operator that is the same code both ways round
      // commutes.
      const auto *fold = strand.node->as<ir::Fold>();
      commutes &= (fold && fold->commutes) || code_.code(forward).roots() == code_.code(backward).roots();
    }
    return {code_.code(all), commutes};
  }

  /// A scan's value at a position. That of `scanl` is the one before the element, or if `shifted` the one
  /// after.
  Terms scanned(Ref array, bool shifted) {
    const ir::ScanForm form = array->as<ir::Scan>()->form;
    const bool is_after =
        form == ir::ScanForm::Inclusive || (form == ir::ScanForm::Full && (kernel_.reversed || shifted));
    return running(is_after ? Side::Second : Side::First, *scans_.find(array));
  }

  Elements::Values at_position(llvm::ArrayRef<Ref> arrays) {
    return elements_.evaluate(arrays, position_, [&](Ref array) { return scanned(array, false); });
  }

  /// Whether a fold runs over the n + 1 values of a scan. It then takes those that end with an element as
  /// they come, and the seed's at the end.
  bool folds_full_scan(const Strand &strand) const {
    return llvm::any_of(
        ir::postorder(strand.operand, [&](Ref node) { return elements_.prerequisites(node); }),
        [&](Ref node) {
          return elements_.computes(node) && node->as<ir::Scan>() && timing_of(node) == Timing::EachAndOnce;
        });
  }

  Terms as_operand(const Strand &strand, Terms value) {
    if (!strand.body)
      value[0].value = code_.make(ir::Cast{Primitive::I64, value[0].value});
    return value;
  }

  Terms operands_of(const Braid &braid) {
    Terms all;
    for (const Strand &strand : braid.strands) {
      const Position next{code_.apply(Op::Add, {position_.offset, code_.int64(1)})};
      Elements::Values values =
          folds_full_scan(strand) && !kernel_.reversed
              ? elements_.evaluate(strand.operand, next, [&](Ref array) { return scanned(array, true); })
              : at_position(strand.operand);
      all.append(as_operand(strand, values[strand.operand]));
    }
    return all;
  }

  /// The total of a fold or a scan, with its seed.
  Terms total_of(Ref array) {
    const bool is_on_the_side = timing_of(array) == Timing::Folded && !scans_.strands.empty();
    const Strand &strand = *(timing_of(array) == Timing::Folded ? folds_ : scans_).find(array);
    Terms total = running(Side::First, strand);
    if (is_seeded_ && !is_on_the_side)
      return total;
    Term any{code_.parameter(any_parameter, Primitive::Bool)};
    if (is_on_the_side && folds_full_scan(strand)) {
      const Position end{kernel_.reversed ? code_.product(kernel_.domain->shape) : code_.int64(0)};
      const Terms extra = as_operand(strand, elements_.evaluate(strand.operand, end, [&](Ref scan) {
        return seed_of(*scans_.find(scan));
      })[strand.operand]);
      total = code_.select(
          any, kernel_.reversed ? combine(strand, total, extra) : combine(strand, extra, total), extra);
      any.value = code_.make(ir::Constant{Primitive::Bool, 1});
    }
    if (strand.has_seed())
      return code_.select(any, combine(strand, seed_of(strand), total), seed_of(strand));
    // The host has checked a length that it knows.
    if (kernel_.offsets || !llvm::all_of(kernel_.domain->shape, ir::is_fixed))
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
        const Term before = running(Side::First, *scans_.find(array))[0];
        const Term after = running(Side::Second, *scans_.find(array))[0];
        write(writes, array, at_position(filter->array)[filter->array], before,
              {code_.apply(Op::Ne, {before.value, after.value})});
      } else {
        // Each earlier row or segment has one more value than it has elements.
        write(writes, array, scanned(array, false),
              {code_.apply(Op::Add, {position_.offset, code_.parameter(segment_parameter)})});
      }
    }
    return writes;
  }

  Writes write_totals(Timing timing) {
    WritesBuilder writes;
    Ref segment = kernel_.has_segments() ? code_.parameter(segment_parameter) : code_.int64(0);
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
    llvm::erase_if(full, [](Ref array) { return array->as<ir::Filter>() != nullptr; });
    Ref end = code_.apply(Op::Add, {code_.parameter(end_parameter), segment});
    values = elements_.evaluate(full, {end}, [&](Ref array) {
      return kernel_.reversed ? seed_of(*scans_.find(array)) : total_of(array);
    });
    for (Ref array : full)
      write(writes, array, values[array], {end});
    return writes.finish(code_);
  }

  const Grouping &grouping_;
  llvm::ArrayRef<Leaf> stored_;
  Elements elements_;
  Flattener &code_;
  Braid scans_;
  /// Beside scans, these are the kernel's reduction.
  Braid folds_;
  /// Whether the skeleton starts from the seeds. If not, they join the totals at the end.
  bool is_seeded_ = false;
  Position position_{nullptr};
  Kernel kernel_;
};

} // namespace

Kernel build_kernel(Schedule &schedule, const Grouping &grouping, unsigned group,
                    llvm::ArrayRef<Leaf> stored) {
  return KernelBuilder(schedule, grouping, group, stored).build();
}

} // namespace gridfold::analysis
