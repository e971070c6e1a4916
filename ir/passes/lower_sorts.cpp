#include "ir/passes/lower_sorts.h"

#include "ir/array_forms.h"

namespace gridfold::ir {
namespace {

class SortLowering : ArrayForms {
public:
  SortLowering(Module &owner, const Sort &sort) : ArrayForms(owner), sort_(sort) {}

  Ref run() const {
    if (packed_size(sort_.keys->type.leaves()) <= max_sort_key_bytes &&
        packed_size(sort_.values->type.leaves()) <= max_sort_value_bytes)
      return sorted(sort_.keys, sort_.values);
    const std::span<const Primitive> leaves = sort_.keys->type.leaves();
    Ref order = positions_in(sort_.keys);
    for (std::size_t end = leaves.size(); end > 0;) {
      std::size_t first = end;
      for (std::size_t bytes = 0; first > 0 && bytes + size_of(leaves[first - 1]) <= max_sort_key_bytes;
           --first)
        bytes += size_of(leaves[first - 1]);
      Ref part = map({sort_.keys}, [&](const Refs &x) {
        const Refs all = leaves_of(x[0]);
        return packed({all.begin() + first, all.begin() + end});
      });
      order = sorted(end == leaves.size() ? part : gathered(part, order), order);
      end = first;
    }
    return gathered(sort_.values, order);
  }

private:
  Ref sorted(Ref keys, Ref values) const {
    if (!sort_.offsets)
      return module.make(Sort{keys, values});
    // This scan also checks the offsets.
    Ref first = module.make(Parameter{Primitive::I64, 0});
    Ref starts = module.make(
        Scan{positions_in(keys), nullptr, first, Direction::Left, ScanForm::Inclusive, sort_.offsets});
    Ref keyed = map({starts, keys}, [&](const Refs &x) { return packed({x[0], longest(), x[1]}); });
    return module.make(Sort{keyed, values, nullptr, true});
  }

  Ref longest() const {
    Ref one = module.int64(1);
    Ref own = module.make(Parameter{Primitive::I64, 0});
    Ref length =
        module.apply(Op::Sub, {module.make(Index{sort_.offsets, {module.apply(Op::Add, {own, one})}}),
                               module.make(Index{sort_.offsets, {own}})});
    Ref lengths = module.make(Generate{{module.apply(Op::Sub, {sort_.offsets->shape[0], one})}, length});
    Ref greater = module.apply(Op::Max, {own, module.make(Parameter{Primitive::I64, 1})});
    return module.make(Index{module.make(Fold{lengths, module.int64(0), greater}), {}});
  }

  const Sort &sort_;
};

} // namespace

Program lower_sorts(const Program &program) {
  if (llvm::none_of(arrays_of(program), [](Ref array) { return array->as<Sort>() != nullptr; }))
    return program;
  return rewrite(program, [](Module &module, Kind kind) {
    const auto *sort = std::get_if<Sort>(&kind);
    return sort ? SortLowering(module, *sort).run() : module.make(std::move(kind));
  });
}

} // namespace gridfold::ir
