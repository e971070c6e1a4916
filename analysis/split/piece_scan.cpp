#include "analysis/split/piece_scan.h"

#include "ir/array_forms.h"
#include "ir/formula.h"
#include "ir/operators.h"
#include "ir/tuples.h"
#include "ir/updates.h"

namespace gridfold::analysis::split {
namespace {

using ir::Ref;
using ir::Refs;

class ScanContinuation : ir::ArrayForms {
public:
  ScanContinuation(ir::Module &owner, const ScanPiece &piece)
      : ArrayForms(owner), scan_(piece.scan), shape_(scan_.array->shape), start_(formula(piece.start)),
        length_(formula(shape_.back())), is_left_(scan_.direction == ir::Direction::Left),
        has_prefix_(is_left_ ? start_.is_not(0) : (start_ + length_).is_not(formula(piece.extent))),
        places_(module.make(ir::Generate{shape_, packed(coordinates_of(module, shape_.size()))})),
        elements_(seeded()) {}

  Ref total() const { return module.make(ir::Fold{elements_, nullptr, scan_.body}); }

  Ref run(std::int64_t depth, llvm::function_ref<Ref(Carry, const Refs &)> carry) {
    if (scan_.offsets)
      return with_open_segment(depth, carry(Carry::Totals, {module.int64(depth)}));
    nesting_ = ir::nesting_of(scanned(elements_, scan_.body));
    depth_ = depth;
    Refs rows(shape_.begin(), shape_.end() - 1);
    if (!nesting_.has_only_sums())
      prefix_ = carry(Carry::Prefix, rows);
    if (nesting_.rounds && scan_.form == ir::ScanForm::Inclusive)
      last_ = carry(Carry::Last, rows);
    rows.insert(rows.begin(), module.int64(depth));
    if (nesting_.has_sums())
      totals_ = carry(Carry::Totals, rows);

    Refs scans{nesting_.rounds ? with_heights() : scanned(elements_, scan_.body)};
    if (nesting_.rounds && nesting_.has_sums()) {
      Ref terms = map({elements_}, [&](const Refs &x) { return packed(sums_in(x[0])); });
      scans.push_back(scanned(terms, function_for(Op::Add, terms->type)));
    }
    if (scan_.form == ir::ScanForm::Exclusive)
      return exclusive(scans);
    scans.push_back(places_);
    return map(scans, [&](const Refs &x) { return value_at(x, leaves_of(x.back())); });
  }

private:
  /// A mark is twice a block's height, plus 1 while the prefix is still to come. This is that of a value that
  /// is no block's total.
  static constexpr ir::Bits no_block = 1 << 20;

  ir::Formula formula(Ref node) const { return {&module, node}; }
  Ref field(Ref tuple, unsigned index) const { return module.make(ir::Field{tuple, index}); }
  Ref scanned(Ref array, Ref body) const {
    return module.make(ir::Scan{array, nullptr, body, scan_.direction, ir::ScanForm::Inclusive});
  }
  /// In the order of travel.
  Ref joined(Ref first, Ref second) const {
    return ir::call(module, scan_.body, is_left_ ? Refs{first, second} : Refs{second, first});
  }
  ir::Formula is_first(const Refs &place) const {
    return formula(place.back()).is(is_left_ ? length_.like(0) : length_ - 1);
  }
  Ref of_row(Ref array, const Refs &place) const {
    return module.make(ir::Index{array, {place.begin(), place.end() - 1}});
  }

  Ref seeded() const {
    if (!scan_.seed)
      return scan_.array;
    // Fast math must not see a product in the seed.
    Ref seed = field(module.make(ir::Tuple{{scan_.seed, module.int64(0)}}), 0);
    return map({scan_.array, places_}, [&](const Refs &x) {
      return select((is_first(leaves_of(x[1])) & has_prefix_.apply(Op::Not)).node, joined(seed, x[0]), x[0]);
    });
  }

  Refs sums_in(Ref value) const {
    Refs sums;
    for (const auto &[leaf, is_sum] : llvm::zip(leaves_of(value), nesting_.sums))
      if (is_sum)
        sums.push_back(leaf);
    return sums;
  }

  /// Its values are a mark, the scan's own value, and the coordinates of the row.
  Ref with_heights() const {
    Ref marked = map({elements_, places_}, [&](const Refs &x) {
      const Refs place = leaves_of(x[1]);
      Refs fields{(is_first(place) & has_prefix_).as(Primitive::I32).node, x[0]};
      fields.append(place.begin(), place.end() - 1);
      return module.make(ir::Tuple{fields});
    });
    Ref first = module.make(ir::Parameter{marked->type, is_left_ ? 0U : 1U});
    Ref second = module.make(ir::Parameter{marked->type, is_left_ ? 1U : 0U});
    const ir::Formula mark = formula(field(first, 0));
    const ir::Formula is_block = (mark >> 1).is(formula(field(second, 0)) >> 1);
    Refs row;
    for (unsigned axis = 0; axis + 1 < shape_.size(); ++axis)
      row.push_back(field(first, 2 + axis));
    Ref earlier = select((is_block.apply(Op::Not) & (mark & 1).is(1)).node,
                         joined(module.make(ir::Index{prefix_, row}), field(first, 1)), field(first, 1));
    Refs fields{is_block.choose(mark + 2, mark.like(no_block)).node, joined(earlier, field(second, 1))};
    fields.append(row);
    return scanned(marked, module.make(ir::Tuple{fields}));
  }

  /// `others` with each sum replaced by one of `sums`, once that has the earlier totals.
  Ref with_sums(Ref others, const Refs &sums, const Refs &place) const {
    if (!totals_)
      return others;
    Ref running = packed(sums);
    for (std::int64_t level = 0; level < depth_; ++level) {
      Refs index = place;
      index.insert(index.begin(), module.int64(level));
      running = leafwise(Op::Add, packed(sums_in(of_row(totals_, index))), running);
    }
    const Refs added = leaves_of(running);
    const Ref *next = added.begin();
    Refs leaves = leaves_of(others);
    for (const auto &[leaf, is_sum] : llvm::zip(leaves, nesting_.sums))
      leaf = is_sum ? *next++ : leaf;
    return ir::join_leaves(module, others->type, leaves);
  }

  /// From the values that the piece's own scans have there.
  Ref value_at(const Refs &own, const Refs &place) const {
    Ref value = nesting_.rounds ? field(own[0], 1) : own[0];
    const Refs sums = nesting_.rounds && totals_ ? leaves_of(own[1]) : sums_in(value);
    if (prefix_) {
      const ir::Formula lacks_prefix = nesting_.rounds ? (formula(field(own[0], 0)) & 1).is(1) : has_prefix_;
      value = select(lacks_prefix.node, joined(of_row(prefix_, place), value), value);
    }
    if (last_) {
      // A block's last value may belong to a greater block, which starts before the piece.
      const ir::Formula end = start_ + length_;
      const ir::Formula own_place = formula(place.back());
      const ir::Formula ends_block =
          is_left_ ? own_place.is(length_ - 1) & (end & (end - 1)).apply(Op::Le, start_) : own_place.is(0);
      value = select(ends_block.node, of_row(last_, place), value);
    }
    return with_sums(value, sums, place);
  }

  Ref exclusive(const Refs &scans) const {
    const Refs place = coordinates_of(module, shape_.size());
    Refs before = place;
    before.back() = (formula(place.back()) + (is_left_ ? -1 : 1)).node;
    Refs own;
    for (Ref scan : scans)
      own.push_back(module.make(ir::Index{scan, before}));
    const Refs nothing = negative_zeros(sums_in(scan_.seed));
    Ref carried = with_sums(prefix_ ? of_row(prefix_, place) : scan_.seed, nothing, place);
    return module.make(
        ir::Generate{shape_, select(is_first(place).node, select(has_prefix_.node, carried, scan_.seed),
                                    value_at(own, before))});
  }

  /// Elements and totals are a flag for the head of a segment, and float sums. Until its first head, the
  /// piece adds the earlier totals as far back as one that has a head.
  Ref with_open_segment(std::int64_t depth, Ref totals) const {
    const auto sums_of = [&](Ref pair) { return packed(leaves_of(field(pair, 1))); };
    Ref terms = map({elements_}, [&](const Refs &x) { return sums_of(x[0]); });
    Ref sums = module.make(ir::Scan{terms, nullptr, function_for(Op::Add, terms->type), scan_.direction,
                                    ir::ScanForm::Inclusive,
                                    offsets_within(module, scan_.offsets, start_.node, length_.node)});
    Ref heads = scanned(map({elements_}, [&](const Refs &x) { return field(x[0], 0); }),
                        function_for(Op::BitOr, Primitive::Bool));
    Ref nothing = packed(negative_zeros(leaves_of(zero_of(terms->type))));
    const auto value = [&](Ref own, Ref has_head) {
      Ref running = own;
      Ref is_closed = module.constant(Primitive::Bool, 0);
      for (std::int64_t level = 0; level < depth; ++level) {
        Ref total = module.make(ir::Index{totals, {module.int64(level)}});
        running = leafwise(Op::Add, select(is_closed, nothing, sums_of(total)), running);
        is_closed = module.apply(Op::BitOr, {is_closed, field(total, 0)});
      }
      Refs leaves = leaves_of(select(has_head, own, running));
      leaves.insert(leaves.begin(), has_head);
      return ir::join_leaves(module, elements_->type, leaves);
    };
    if (scan_.form == ir::ScanForm::Inclusive)
      return map({sums, heads}, [&](const Refs &x) { return value(x[0], x[1]); });
    const Refs place = coordinates_of(module, 1);
    const auto before = [&](Ref array, Ref at_first) {
      return select(is_first(place).node, at_first,
                    module.make(ir::Index{array, {(formula(place[0]) + (is_left_ ? -1 : 1)).node}}));
    };
    return module.make(
        ir::Generate{shape_, value(before(sums, nothing), before(heads, zero_of(heads->type)))});
  }

  Refs negative_zeros(Refs like) const {
    for (Ref &leaf : like)
      leaf = module.constant(leaf->type.primitive(), ir::negative_zero(leaf->type.primitive()));
    return like;
  }

  ir::Scan scan_;
  Refs shape_;
  ir::Formula start_;
  ir::Formula length_;
  bool is_left_;
  ir::Formula has_prefix_;
  /// The coordinates of each element.
  Ref places_;
  Ref elements_;
  ir::Nesting nesting_;
  std::int64_t depth_ = 0;
  Ref prefix_ = nullptr;
  Ref last_ = nullptr;
  Ref totals_ = nullptr;
};

} // namespace

Ref scan_total(ir::Module &module, const ScanPiece &piece) { return ScanContinuation(module, piece).total(); }

Ref continue_scan(ir::Module &module, const ScanPiece &piece, std::int64_t depth,
                  llvm::function_ref<Ref(Carry, const Refs &)> carry) {
  return ScanContinuation(module, piece).run(depth, carry);
}

Ref offsets_within(ir::Module &module, Ref offsets, Ref start, Ref length) {
  return ir::ArrayForms(module).map({offsets}, [&](const Refs &x) {
    const ir::Formula moved{&module, module.apply(Op::Sub, {x[0], start})};
    return module.apply(Op::Min, {moved.apply(Op::Max, 0).node, length});
  });
}

Refs coordinates_of(ir::Module &module, std::size_t rank) {
  Refs coordinates;
  for (unsigned axis = 0; axis < rank; ++axis)
    coordinates.push_back(module.make(ir::Parameter{Primitive::I64, axis}));
  return coordinates;
}

} // namespace gridfold::analysis::split
