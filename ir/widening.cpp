#include "ir/widening.h"

#include "ir/operators.h"
#include "ir/walk.h"

namespace gridfold::ir {
namespace {

class Widener {
public:
  Widener(Module &module, Ref array)
      : module_(module), narrow_(array->type), body_(operation_of(array).body) {
    for (const Primitive type : narrow_.leaves()) {
      const std::optional<Op> own = own_operation(body_, widened_.size());
      widened_.push_back(is_half(type) && (own == Op::Add || own == Op::Mul) ? own : std::nullopt);
    }
  }

  bool widens() const {
    return llvm::any_of(widened_, [](const std::optional<Op> &op) { return op.has_value(); });
  }

  template <class Combining> Ref rebuild(Combining op) const {
    Ref element = converted(parameter(narrow_, 0), true);
    const Type &wide = element->type;
    op.array = module_.make(Map{{op.array}, element});
    op.seed = op.seed ? converted(op.seed, true) : nullptr;

    const Refs first = split(parameter(wide, 0));
    const Refs second = split(parameter(wide, 1));
    Refs leaves = split(
        call(module_, body_, {converted(parameter(wide, 0), false), converted(parameter(wide, 1), false)}));
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf)
      if (const std::optional<Op> own = widened_[leaf])
        leaves[leaf] = module_.apply(*own, {first[leaf], second[leaf]});
    op.body = joined(leaves);

    Ref result = module_.make(op);
    if (result->rank() == 0)
      return converted(module_.make(Index{result, {}}), false);
    return module_.make(Map{{result}, converted(parameter(wide, 0), false)});
  }

private:
  Ref parameter(const Type &type, unsigned index) const { return module_.make(Parameter{type, index}); }

  Refs split(Ref value) const {
    if (!value->type.is_tuple())
      return {value};
    Refs leaves;
    const auto *tuple = value->as<Tuple>();
    for (unsigned i = 0; i < value->type.fields().size(); ++i)
      leaves.append(split(tuple ? tuple->fields[i] : module_.make(Field{value, i})));
    return leaves;
  }

  /// In the shape of `like`. It takes its leaves off the front.
  Ref joined(const Type &like, llvm::ArrayRef<Ref> &leaves) const {
    if (!like.is_tuple())
      return std::exchange(leaves, leaves.drop_front()).front();
    Refs fields;
    for (const Type &field : like.fields())
      fields.push_back(joined(field, leaves));
    return module_.make(Tuple{fields});
  }

  Ref joined(llvm::ArrayRef<Ref> leaves) const { return joined(narrow_, leaves); }

  Ref converted(Ref value, bool to_wide) const {
    Refs leaves = split(value);
    for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf) {
      if (!widened_[leaf])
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
  /// The operation of each leaf that is widened.
  std::vector<std::optional<Op>> widened_;
};

template <class Combining> Ref widened_if_needed(Module &module, Combining op) {
  Ref written = module.make(op);
  const Widener widener(module, written);
  return widener.widens() ? widener.rebuild(std::move(op)) : written;
}

} // namespace

Ref make_accumulating(Module &module, Fold fold) { return widened_if_needed(module, fold); }
Ref make_accumulating(Module &module, Scan scan) { return widened_if_needed(module, scan); }

} // namespace gridfold::ir
