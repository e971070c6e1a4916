#include "ir/typing.h"

#include "ir/op_table.h"
#include "support/error.h"
#include "support/text.h"

namespace gridfold::ir {
namespace {

class Rules {
public:
  Rules(const Kind &kind, std::string_view origin, MakeExtent make)
      : kind_(kind), origin_(origin), make_(make) {}

  Typing operator()(const Constant &constant) const { return {constant.type}; }
  Typing operator()(const Size &) const { return {Primitive::I64}; }
  Typing operator()(const Parameter &parameter) const { return {parameter.type}; }
  Typing operator()(const Variable &variable) const { return {variable.type}; }
  Typing operator()(const ForeignScalar &call) const { return {call.type}; }
  Typing operator()(const ForeignArray &call) const { return {call.type, checked_extents(call.extents)}; }
  Typing operator()(const OutOfRange &) const { return {Primitive::U32}; }
  Typing operator()(const Formal &formal) const { return {formal.type}; }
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
      check_condition("select", values[0]);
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

  Typing operator()(const Carried &carried) const {
    check_depth("loop", carried.depth);
    return {carried.type};
  }

  Typing operator()(const Loop &loop) const {
    check_condition("loop", loop.condition);
    if (loop.step->type != loop.initial->type)
      fail(ErrorKind::InvalidProgram, "loop: starts from {}, but its step gives {}", loop.initial->type.str(),
           loop.step->type.str());
    if ((loop.initial->in_loops >> loop.depth) != 0)
      fail(ErrorKind::InvalidProgram, "loop: starts from a value that belongs inside another loop");
    return {loop.initial->type};
  }

  Typing operator()(const Input &input) const { return {input.type, checked_extents(input.extents)}; }

  Typing operator()(const Generate &generate) const {
    require_outside_loops(generate.body, "the function");
    return {generate.body->type, checked_extents(generate.extents)};
  }

  Typing operator()(const Map &map) const {
    if (map.arrays.empty())
      fail(ErrorKind::InvalidProgram, "{}: needs at least one array", name());
    require_outside_loops(map.body, "the function");
    for (Ref array : map.arrays)
      if (array->rank() != map.arrays[0]->rank())
        fail(ErrorKind::InvalidProgram, "{}: the arrays have different ranks, {} and {}", name(),
             map.arrays[0]->rank(), array->rank());
    return {map.body->type, map.arrays[0]->shape};
  }

  Typing operator()(const Fold &fold) const {
    return totals_of(combining(fold.array, fold.seed, fold.body), fold.offsets);
  }

  Typing operator()(const Scan &scan) const {
    Typing typing = combining(scan.array, scan.seed, scan.body);
    if (!scan.seed && scan.form != ScanForm::Inclusive)
      fail(ErrorKind::InvalidProgram, "{}: needs a seed", name());
    Ref totals = scan.offsets ? segments_in(scan.offsets) : one();
    if (scan.form == ScanForm::Full)
      typing.shape.back() = make_(Apply{Op::Add, {typing.shape.back(), totals}});
    return scan.form == ScanForm::Total ? totals_of(typing, scan.offsets) : typing;
  }

  Typing operator()(const Reshape &reshape) const {
    return {reshape.array->type, checked_extents(reshape.extents)};
  }

  Typing operator()(const Permute &permute) const {
    const Type &type = permute.defaults->type;
    const std::size_t rank = permute.defaults->rank();
    if (rank == 0)
      fail(ErrorKind::InvalidProgram, "{}: the defaults must be an array of rank 1 or more", name());
    if (permute.indices->type != index_type(rank))
      fail(ErrorKind::InvalidProgram, "{}: an index into an array of rank {} is {}, but these are {}", name(),
           rank, index_type(rank).str(), permute.indices->type.str());
    if (permute.indices->rank() != permute.values->rank())
      fail(ErrorKind::InvalidProgram, "{}: the indices and the values have different ranks, {} and {}",
           name(), permute.indices->rank(), permute.values->rank());
    if (permute.values->type != type)
      fail(ErrorKind::InvalidProgram, "{}: the values are {}, but the defaults are {}", name(),
           permute.values->type.str(), type.str());
    return combining(permute.defaults, nullptr, permute.body);
  }

  Typing operator()(const Sort &sort) const {
    if (sort.keys->rank() == 0 || sort.keys->rank() != sort.values->rank())
      fail(ErrorKind::InvalidProgram,
           "{}: the keys and the values need one rank of 1 or more, but have {} and {}", name(),
           sort.keys->rank(), sort.values->rank());
    if (sort.offsets)
      require_vector(sort.offsets, Primitive::I64, "the offsets");
    return {sort.values->type, sort.keys->shape};
  }

  Typing operator()(const Count &count) const {
    require_vector(count.flags, Primitive::Bool, "the flags");
    return {Primitive::I64};
  }

  Typing operator()(const Filter &filter) const {
    require_vector(filter.array, filter.array->type, "the array");
    return {filter.array->type, {filter.length}};
  }

  Typing operator()(const Cond &cond) const {
    check_condition("cond", cond.condition);
    require_closed(cond.condition, "the condition");
    require_alike(cond.taken, cond.otherwise, "one side is {}, and the other {}");
    return {cond.taken->type, cond.extents};
  }

  Typing operator()(const State &state) const {
    check_depth("while", state.depth);
    return {state.type, state.extents};
  }

  Typing operator()(const While &loop) const {
    check_condition("while", loop.condition);
    require_closed(loop.condition, "the condition");
    if (loop.step.size() != loop.initial.size())
      fail(ErrorKind::InvalidProgram, "while: starts from {}, but its step gives {}",
           count_of(loop.initial.size(), "value"), loop.step.size());
    for (const auto &[initial, step] : llvm::zip(loop.initial, loop.step)) {
      require_alike(initial, step, "starts from {}, but its step gives {}");
      if ((initial->in_whiles >> loop.depth) != 0)
        fail(ErrorKind::InvalidProgram, "while: starts from a value that belongs inside another while");
    }
    if (loop.axis != whole_array)
      return {Primitive::I64};
    return {loop.initial[loop.index]->type,
            loop.extents.empty() ? loop.initial[loop.index]->shape : loop.extents};
  }

private:
  std::string name() const { return origin_.empty() ? operation_name(kind_) : std::string(origin_); }

  Ref one() const { return make_(Constant{Primitive::I64, 1}); }

  static void check_depth(std::string_view loop, unsigned depth) {
    if (depth >= max_loop_depth)
      fail(ErrorKind::InvalidProgram, "{}: these nest at most {} deep", loop, max_loop_depth);
  }

  static void check_condition(std::string_view operation, Ref condition) {
    if (condition->type != Primitive::Bool)
      fail(ErrorKind::InvalidProgram, "{}: the condition must be bool, but is {}", operation,
           condition->type.str());
  }

  static std::string describe_array(Ref array) {
    return fmt::format("{} of rank {}", array->type.str(), array->rank());
  }

  void require_alike(Ref a, Ref b, std::string_view complaint) const {
    if (a->type != b->type || a->rank() != b->rank())
      fail(ErrorKind::InvalidProgram, "{}: {}", name(),
           fmt::format(fmt::runtime(complaint), describe_array(a), describe_array(b)));
  }

  void require_vector(Ref array, const Type &type, std::string_view role) const {
    if (array->type != type || array->rank() != 1)
      fail(ErrorKind::InvalidProgram, "{}: {} must be {} of rank 1, but got {}", name(), role, type.str(),
           describe_array(array));
  }

  Ref segments_in(Ref offsets) const {
    require_vector(offsets, Primitive::I64, "the offsets");
    // Offsets that are declared as m + 1 have just m segments.
    Ref extent = offsets->shape[0];
    const auto *sum = extent->as<Apply>();
    if (sum && sum->op == Op::Add && sum->operands[1] == one())
      return sum->operands[0];
    return make_(Apply{Op::Sub, {extent, one()}});
  }

  /// One value for each row, or for each segment of each row.
  Typing totals_of(Typing elements, Ref offsets) const {
    elements.shape.pop_back();
    if (offsets)
      elements.shape.push_back(segments_in(offsets));
    return elements;
  }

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
    require_outside_loops(body, "the operator");
    if (body->type != array->type)
      fail(ErrorKind::InvalidProgram, "{}: the operator returns {}, but the elements are {}", name(),
           body->type.str(), array->type.str());
    return {array->type, array->shape};
  }

  void require_outside_loops(Ref scalar, std::string_view role) const {
    if (scalar->in_loops != 0)
      fail(ErrorKind::InvalidProgram,
           "{}: {} depends on the value of a scalar loop; a loop over arrays is `while`", name(), role);
  }

  void require_closed(Ref scalar, std::string_view role) const {
    require_outside_loops(scalar, role);
    if (scalar->is_open)
      fail(ErrorKind::InvalidProgram,
           "{}: {} depends on a parameter of another function; array operations do not nest", name(), role);
  }

  const Kind &kind_;
  std::string_view origin_;
  MakeExtent make_;
};

} // namespace

Type index_type(std::size_t rank) {
  return rank == 1 ? Type(Primitive::I64) : Type::tuple(std::vector<Type>(rank, Primitive::I64));
}

Typing infer(const Kind &kind, std::string_view origin, MakeExtent make) {
  return std::visit(Rules(kind, origin, make), kind);
}

} // namespace gridfold::ir
