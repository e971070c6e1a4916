#include "ir/typing.h"

#include "ir/op_table.h"
#include "support/error.h"
#include "support/text.h"

namespace gridfold::ir {
namespace {

class Rules {
public:
  Rules(Module &module, const Kind &kind) : module_(module), kind_(kind) {}

  Typing operator()(const Constant &constant) const { return {constant.type}; }
  Typing operator()(const Size &) const { return {Primitive::I64}; }
  Typing operator()(const Parameter &parameter) const { return {parameter.type}; }
  Typing operator()(const Variable &variable) const { return {variable.type}; }
  Typing operator()(const Load &load) const { return {load.array->type.leaves()[load.leaf]}; }

  Typing operator()(const Apply &apply) const {
    const OpInfo &op = info(apply.op);
    const std::string name = op.symbol.empty() || apply.op == Op::Select
                                 ? std::string(op.name)
                                 : fmt::format("operator {}", op.symbol);
    if (apply.operands.size() != op.arity)
      fail(ErrorKind::InvalidProgram, "{}: takes {}, but got {}", name, count_of(op.arity, "operand"),
           apply.operands.size());
    llvm::ArrayRef<Ref> values = apply.operands;
    if (apply.op == Op::Select) {
      if (values[0]->type != Primitive::Bool)
        fail(ErrorKind::InvalidProgram, "select: the condition must be bool, but is {}",
             values[0]->type.str());
      values = values.drop_front();
    }
    const Type &type = values[0]->type;
    for (Ref value : values)
      if (value->type != type)
        fail(ErrorKind::InvalidProgram, "{}: the operands have different types, {} and {}; cast one of them",
             name, type.str(), value->type.str());
    if (!accepts(op.domain, type))
      fail(ErrorKind::InvalidProgram, "{}: works on {}, not on {}", name, describe(op.domain), type.str());
    return {op.has(OpInfo::Predicate) ? Primitive::Bool : type};
  }

  Typing operator()(const Cast &cast) const {
    const Type &from = cast.operand->type;
    if (from.is_tuple())
      fail(ErrorKind::InvalidProgram, "cast: cannot turn the tuple {} into {}", from.str(), name_of(cast.to));
    const bool numeric = from != Primitive::Bool && cast.to != Primitive::Bool;
    const bool same_width = size_of(from.primitive()) == size_of(cast.to);
    if (cast.bitwise && !(numeric && same_width))
      fail(ErrorKind::InvalidProgram, "bitcast: needs two numeric types of one width, but got {} and {}",
           from.str(), name_of(cast.to));
    return {cast.to};
  }

  Typing operator()(const Tuple &tuple) const {
    std::vector<Type> fields;
    for (Ref field : tuple.fields)
      fields.push_back(field->type);
    return {Type::tuple(std::move(fields))};
  }

  Typing operator()(const Field &field) const {
    const Type &tuple = field.tuple->type;
    if (field.index >= tuple.fields().size())
      fail(ErrorKind::InvalidProgram, "field: {} has no field {}", tuple.str(),
           static_cast<int>(field.index));
    return {tuple.fields()[field.index]};
  }

  Typing operator()(const Index &index) const {
    if (index.indices.size() != index.array->rank())
      fail(ErrorKind::InvalidProgram, "index: an array of rank {0} takes {0} indices, but got {1}",
           index.array->rank(), index.indices.size());
    for (Ref position : index.indices)
      if (position->type != Primitive::I64)
        fail(ErrorKind::InvalidProgram, "index: an index must be i64, but is {}", position->type.str());
    return {index.array->type};
  }

  Typing operator()(const Input &input) const { return {input.type, checked_extents(input.extents)}; }

  Typing operator()(const Generate &generate) const {
    return {generate.body->type, checked_extents(generate.extents)};
  }

  Typing operator()(const Map &map) const {
    if (map.arrays.empty())
      fail(ErrorKind::InvalidProgram, "map: needs at least one array");
    for (Ref array : map.arrays)
      if (array->rank() != map.arrays[0]->rank())
        fail(ErrorKind::InvalidProgram, "map: the arrays have different ranks, {} and {}",
             map.arrays[0]->rank(), array->rank());
    return {map.body->type, map.arrays[0]->shape};
  }

  Typing operator()(const Fold &fold) const {
    Typing typing = combining(fold.array, fold.seed, fold.body);
    typing.shape.pop_back();
    return typing;
  }

  Typing operator()(const Scan &scan) const {
    Typing typing = combining(scan.array, scan.seed, scan.body);
    if (!scan.seed && scan.form != ScanForm::Inclusive)
      fail(ErrorKind::InvalidProgram, "{}: needs a seed", name());
    if (scan.form == ScanForm::Full)
      typing.shape.back() = module_.apply(Op::Add, {typing.shape.back(), module_.int64(1)});
    if (scan.form == ScanForm::Total)
      typing.shape.pop_back();
    return typing;
  }

private:
  std::string name() const { return operation_name(kind_); }

  Refs checked_extents(const Refs &extents) const {
    if (extents.size() > max_rank)
      fail(ErrorKind::InvalidProgram, "{}: the rank is {}, and the limit is {}", name(), extents.size(),
           max_rank);
    for (Ref extent : extents) {
      if (extent->type != Primitive::I64)
        fail(ErrorKind::InvalidProgram, "{}: an extent must be i64, but is {}", name(), extent->type.str());
      require_closed(extent, "an extent");
    }
    return extents;
  }

  Typing combining(Ref array, Ref seed, Ref body) const {
    if (array->rank() == 0)
      fail(ErrorKind::InvalidProgram, "{}: needs an array of rank 1 or more, but got a scalar", name());
    if (seed && seed->type != array->type)
      fail(ErrorKind::InvalidProgram, "{}: the seed is {}, but the elements are {}", name(), seed->type.str(),
           array->type.str());
    if (seed)
      require_closed(seed, "the seed");
    if (body->type != array->type)
      fail(ErrorKind::InvalidProgram, "{}: the operator returns {}, but the elements are {}", name(),
           body->type.str(), array->type.str());
    return {array->type, array->shape};
  }

  void require_closed(Ref scalar, std::string_view role) const {
    if (scalar->is_open)
      fail(ErrorKind::InvalidProgram,
           "{}: {} depends on a parameter of another function; array operations do not nest", name(), role);
  }

  Module &module_;
  const Kind &kind_;
};

} // namespace

Typing infer(Module &module, const Kind &kind) { return std::visit(Rules(module, kind), kind); }

} // namespace gridfold::ir
