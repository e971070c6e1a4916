#include "ir/operations/widening.h"

#include "ir/operators.h"
#include "ir/passes/passes.h"
#include "ir/tuples.h"
#include "ir/walk.h"

namespace gridfold::ir {
namespace {

class Widener {
public:
  Widener(Module &module, Ref array)
      : module_(module), narrow_(array->type), body_(operation_of(array).body),
        plain_(narrow_.leaves().size()) {
    if (llvm::none_of(narrow_.leaves(), is_float))
      return;
    Ref simple = simplified_scalar(module, body_);
    for (std::size_t leaf = 0; leaf < plain_.size(); ++leaf) {
      const Primitive type = narrow_.leaves()[leaf];
      const std::optional<Op> own = own_operation(simple, leaf);
      if (is_half(type) ? own == Op::Add || own == Op::Mul
                        : is_float(type) && own == Op::Add && own_operation(body_, leaf) != own)
        plain_[leaf] = own;
    }
  }

  bool changes_anything() const {
    return llvm::any_of(plain_, [](const std::optional<Op> &op) { return op.has_value(); });
  }

  Widening widening() const {
    Ref widen = converted(parameter(narrow_, 0), true);
    const Type &wide = widen->type;
    const Refs first = split(parameter(wide, 0));
    const Refs second = split(parameter(wide, 1));
    Refs leaves = split(
        call(module_, body_, {converted(parameter(wide, 0), false), converted(parameter(wide, 1), false)}));
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf)
      if (const std::optional<Op> own = plain_[leaf])
        leaves[leaf] = module_.apply(*own, {first[leaf], second[leaf]});
    return {widen, joined(leaves), converted(parameter(wide, 0), false)};
  }

  Ref widened(Ref seed) const { return converted(seed, true); }

private:
  Ref parameter(const Type &type, unsigned index) const { return module_.make(Parameter{type, index}); }

  Refs split(Ref value) const { return split_into_leaves(module_, value); }
  Ref joined(llvm::ArrayRef<Ref> leaves) const { return join_leaves(module_, narrow_, leaves); }

  Ref converted(Ref value, bool to_wide) const {
    Refs leaves = split(value);
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
      if (!plain_[leaf] || !is_half(narrow_.leaves()[leaf]))
        continue;
      const Primitive to = to_wide ? Primitive::F32 : narrow_.leaves()[leaf];
      // Text spells a cast of a constant as a constant.
      const auto *constant = leaves[leaf]->as<Constant>();
      leaves[leaf] = constant ? module_.constant(to, convert(constant->type, to, constant->bits))
                              : module_.make(Cast{to, leaves[leaf]});
    }
    return joined(leaves);
  }

  Module &module_;
  Type narrow_;
  Ref body_;
  /// The operation of each leaf that is to be widened, or spelled plainly.
  std::vector<std::optional<Op>> plain_;
};

template <class Combining> Ref widened_if_needed(Module &module, Combining op) {
  Ref written = module.make(op);
  const Widener widener(module, written);
  if (!widener.changes_anything())
    return written;
  const Widening widening = widener.widening();
  op.array = module.make(Map{{op.array}, widening.widen});
  op.seed = op.seed ? widener.widened(op.seed) : nullptr;
  op.body = widening.body;
  Ref result = module.make(op);
  return result->rank() == 0 ? call(module, widening.narrow, module.make(Index{result, {}}))
                             : module.make(Map{{result}, widening.narrow});
}

} // namespace

std::optional<Widening> widening_of(Module &module, Ref fold) {
  const Widener widener(module, fold);
  return widener.changes_anything() ? std::optional(widener.widening()) : std::nullopt;
}

Ref make_accumulating(Module &module, Fold fold) { return widened_if_needed(module, fold); }
Ref make_accumulating(Module &module, Scan scan) { return widened_if_needed(module, scan); }

} // namespace gridfold::ir
