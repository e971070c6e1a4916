#include "codegen/cpu/assembly.h"

#include "codegen/cpu/frame.h"
#include "support/text.h"

#include <fmt/format.h>
#include <llvm/ADT/Sequence.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <bit>

namespace gridfold::codegen::cpu {

Scalar in_memory(Primitive type) {
  return ir::is_float(type) && !ir::is_half(type) ? real(ir::bit_width(type)) : integer(ir::bit_width(type));
}

Scalar in_register(Primitive type) { return type == Primitive::Bool ? integer(1) : in_memory(type); }

std::string Register::type() const {
  std::string element = fmt::format("i{}", scalar.bits);
  if (scalar == pointer)
    element = "ptr";
  else if (scalar.is_float())
    element = scalar.bits == 32 ? "float" : "double";
  return lanes == 1 ? element : fmt::format("<{} x {}>", lanes, element);
}

std::string Register::suffix() const {
  return fmt::format("{}{}{}", lanes == 1 ? "" : fmt::format("v{}", lanes), scalar.is_float() ? 'f' : 'i',
                     scalar.bits);
}

std::string Assembly::define(std::string_view name) const {
  return fmt::format("define internal void @{}({}, {}, {}, {}, {}) nounwind {{\n{}{}  ret void\n}}\n\n", name,
                     frame.typed(), count.typed(), first.typed(), second.typed(), result.typed(), entry_,
                     body_);
}

std::size_t Assembly::length() const { return std::ranges::count(body_, '\n'); }

void Assembly::statement(std::string_view instruction) {
  text_->append("  ").append(instruction).append("\n");
}

Register Assembly::make(Scalar scalar, int lanes, std::string_view instruction) {
  Register made{scalar, lanes, fmt::format("%v{}", named_++)};
  statement(fmt::format("{} = {}", made.name, instruction));
  return made;
}

Register Assembly::constant(Scalar scalar, ir::Bits bits, int lanes) {
  Register one{scalar, 1, std::to_string(llvm::SignExtend64(bits, std::min(scalar.bits, 64U)))};
  if (scalar.is_float())
    one.name = fmt::format("bitcast (i{} {} to {})", scalar.bits, one.name, one.type());
  return splat(one, lanes);
}

Register Assembly::real_like(const Register &other, double value) {
  return like(other, ir::convert(Primitive::F64, other.scalar.bits == 32 ? Primitive::F32 : Primitive::F64,
                                 std::bit_cast<ir::Bits>(value)));
}

Register Assembly::binary(std::string_view op, const Register &a, const Register &b) {
  return make(a.scalar, a.lanes, fmt::format("{} {}, {}", op, a.typed(), b.name));
}

Register Assembly::compare(std::string_view predicate, const Register &a, const Register &b) {
  return make(integer(1), a.lanes,
              fmt::format("{}cmp {} {}, {}", a.scalar.is_float() ? 'f' : 'i', predicate, a.typed(), b.name));
}

Register Assembly::select(const Register &condition, const Register &taken, const Register &otherwise) {
  return make(taken.scalar, taken.lanes,
              fmt::format("select {}, {}, {}", condition.typed(), taken.typed(), otherwise.typed()));
}

Register Assembly::convert(std::string_view op, const Register &value, Scalar to) {
  if (value.scalar == to)
    return value;
  return make(to, value.lanes,
              fmt::format("{} {} to {}", op, value.typed(), Register{to, value.lanes, {}}.type()));
}

Register Assembly::call(std::string_view function, llvm::ArrayRef<Register> operands) {
  const Register &model = operands.front();
  declarations_.insert(fmt::format("declare {} @{}({}) nounwind readnone\n", model.type(), function,
                                   join(operands, [](const Register &each) { return each.type(); })));
  return make(model.scalar, model.lanes,
              fmt::format("call {} @{}({})", model.type(), function,
                          join(operands, [](const Register &each) { return each.typed(); })));
}

Register Assembly::intrinsic(std::string_view name, llvm::ArrayRef<Register> operands) {
  return call(fmt::format("llvm.{}.{}", name, operands.front().suffix()), operands);
}

Register Assembly::splat(const Register &value, int lanes) {
  if (lanes == 1)
    return value;
  const std::string type = Register{value.scalar, lanes, {}}.type();
  const Register one =
      make(value.scalar, lanes, fmt::format("insertelement {} poison, {}, i32 0", type, value.typed()));
  return make(
      value.scalar, lanes,
      fmt::format("shufflevector {}, {} poison, <{} x i32> zeroinitializer", one.typed(), type, lanes));
}

Register Assembly::lane(const Register &vector, int which) {
  return vector.lanes == 1
             ? vector
             : make(vector.scalar, 1, fmt::format("extractelement {}, i32 {}", vector.typed(), which));
}

Register Assembly::from_lanes(int lanes, llvm::function_ref<Register(int)> each) {
  if (lanes == 1)
    return each(0);
  Register vector{{}, lanes, "poison"};
  for (int which = 0; which < lanes; ++which) {
    const Register value = each(which);
    vector.scalar = value.scalar;
    vector = make(value.scalar, lanes,
                  fmt::format("insertelement {}, {}, i32 {}", vector.typed(), value.typed(), which));
  }
  return vector;
}

Register Assembly::regroup(const Register &value, Scalar scalar, int lanes) {
  return make(scalar, lanes,
              fmt::format("bitcast {} to {}", value.typed(), Register{scalar, lanes, {}}.type()));
}

Register Assembly::any(const Register &mask) {
  return compare("ne", regroup(mask, integer(mask.lanes), 1), 0);
}

Register Assembly::all(const Register &mask) {
  return compare("eq", regroup(mask, integer(mask.lanes), 1), ~ir::Bits{0});
}

Register Assembly::shuffle(const Register &a, const Register &b, int lanes,
                           llvm::function_ref<int(int)> source) {
  if (a.lanes == 1 || lanes == 1)
    return from_lanes(lanes, [&](int i) { return lane(source(i) < a.lanes ? a : b, source(i) % a.lanes); });
  return make(
      a.scalar, lanes,
      fmt::format("shufflevector {}, {}, <{} x i32> <{}>", a.typed(), b.typed(), lanes,
                  join(llvm::seq(0, lanes), [&](int i) { return fmt::format("i32 {}", source(i)); })));
}

Register Assembly::address(const Register &base, Scalar element, const Register &index) {
  return make(
      pointer, index.lanes,
      fmt::format("getelementptr {}, {}, {}", Register{element, 1, {}}.type(), base.typed(), index.typed()));
}

Register Assembly::load(Scalar scalar, int lanes, const Register &address) {
  return make(scalar, lanes,
              fmt::format("load {}, {}, align 1", Register{scalar, lanes, {}}.type(), address.typed()));
}

Register Assembly::load_where(Scalar scalar, const Register &mask, const Register &address) {
  const Register zeros{scalar, mask.lanes, "zeroinitializer"};
  const std::string head = fmt::format("{} @llvm.masked.load.{}.p0", zeros.type(), zeros.suffix());
  declarations_.insert(fmt::format("declare {}(ptr, i32, {}, {})\n", head, mask.type(), zeros.type()));
  // A load of no lanes is slow from a page that is not mapped.
  const Register mapped = select(any(mask), address, frame);
  return make(scalar, mask.lanes,
              fmt::format("call {}({}, i32 1, {}, {})", head, mapped.typed(), mask.typed(), zeros.typed()));
}

Register Assembly::gather(Scalar scalar, const Register &addresses) {
  const Register zeros{scalar, addresses.lanes, "zeroinitializer"};
  const Register all = constant(integer(1), 1, addresses.lanes);
  const std::string head =
      fmt::format("{} @llvm.masked.gather.{}.v{}p0", zeros.type(), zeros.suffix(), zeros.lanes);
  declarations_.insert(
      fmt::format("declare {}({}, i32, {}, {})\n", head, addresses.type(), all.type(), zeros.type()));
  return make(scalar, zeros.lanes,
              fmt::format("call {}({}, i32 1, {}, {})", head, addresses.typed(), all.typed(), zeros.typed()));
}

void Assembly::store(const Register &value, const Register &address) {
  statement(fmt::format("store {}, {}, align 1", value.typed(), address.typed()));
}

void Assembly::stream(const Register &value, const Register &address) {
  statement(fmt::format("store {}, {}, align {}, !nontemporal !{{i32 1}}", value.typed(), address.typed(),
                        value.lanes * value.scalar.bits / 8));
}

void Assembly::prefetch(const Register &address) {
  declarations_.insert("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)\n");
  statement(fmt::format("call void @llvm.prefetch.p0({}, i32 0, i32 2, i32 1)", address.typed()));
}

Register Assembly::table(std::string_view name, llvm::ArrayRef<std::int64_t> words) {
  declarations_.insert(
      fmt::format("@{} = private constant [{} x i64] [{}]\n", name, words.size(),
                  join(words, [](std::int64_t word) { return fmt::format("i64 {}", word); })));
  return {pointer, 1, fmt::format("@{}", name)};
}

Register Assembly::member(std::size_t offset) {
  return hoisted([&] { return address(frame, integer(8), number(static_cast<std::int64_t>(offset))); });
}

Register Assembly::member(std::size_t offset, Scalar scalar) {
  return hoisted([&] { return load(scalar, 1, member(offset)); });
}

Register Assembly::alarm(std::size_t offset) {
  return hoisted([&] {
    return address(member(offsetof(Frame, alarm), pointer), integer(8),
                   number(static_cast<std::int64_t>(offset)));
  });
}

Register Assembly::load_atomic(const Register &flag) {
  return make(integer(32), 1, fmt::format("load atomic i32, {} monotonic, align 4", flag.typed()));
}

Register Assembly::variable(Scalar scalar, int lanes) {
  return hoisted([&] {
    const Register zero = constant(scalar, 0, lanes);
    Register place = make(pointer, 1, "alloca " + zero.type());
    store(zero, place);
    return place;
  });
}

void Assembly::start(const std::string &block) { text_->append(block).append(":\n"); }

void Assembly::jump(const std::string &block) { statement("br label %" + block); }

void Assembly::jump_if(const Register &condition, const std::string &block) {
  const std::string next = label();
  statement(fmt::format("br {}, label %{}, label %{}", condition.typed(), block, next));
  start(next);
}

void Assembly::enter(const std::string &block) {
  jump(block);
  start(block);
}

void Assembly::branch(const Register &condition, llvm::function_ref<void()> usual,
                      llvm::function_ref<void()> rare) {
  const std::array blocks{label(), label()};
  const std::string after = label();
  statement(fmt::format(R"(br {}, label %{}, label %{}, !prof !{{!"branch_weights", i32 15, i32 1}})",
                        condition.typed(), blocks[0], blocks[1]));
  start(blocks[0]);
  usual();
  jump(after);
  start(blocks[1]);
  rare();
  enter(after);
}

} // namespace gridfold::codegen::cpu
