#include "ir/tuples.h"

namespace gridfold::ir {

Refs split_into_leaves(Module &module, Ref value) {
  if (!value->type.is_tuple())
    return {value};
  Refs leaves;
  const auto *tuple = value->as<Tuple>();
  for (unsigned field = 0; field < value->type.fields().size(); ++field)
    leaves.append(split_into_leaves(module, tuple ? tuple->fields[field] : module.make(Field{value, field})));
  return leaves;
}

Ref join_leaves(Module &module, const Type &like, llvm::ArrayRef<Ref> leaves) {
  if (!like.is_tuple())
    return leaves[0];
  Refs fields;
  for (const Type &field : like.fields()) {
    fields.push_back(join_leaves(module, field, leaves));
    leaves = leaves.drop_front(field.leaves().size());
  }
  return module.make(Tuple{fields});
}

} // namespace gridfold::ir
