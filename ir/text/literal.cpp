#include "ir/text/literal.h"

#include "ir/primitive.h"
#include "support/error.h"

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Error.h>

namespace gridfold::ir {
namespace {

bool is_hex(const Syntax &number) { return number.text.starts_with("0x") || number.text.starts_with("0X"); }

[[noreturn]] void does_not_fit(const Syntax &number, Primitive type) {
  fail(ErrorKind::InvalidProgram, "{}{} does not fit {}", number.negative ? "-" : "", number.text,
       name_of(type));
}

double read_float(const Syntax &number, Primitive type) {
  // APFloat's decimal reader is bounded only by assertions, and the longest exact double has under 1,100
  // digits.
  constexpr std::size_t max_length = 2000;
  if (number.text.size() > max_length)
    fail(ErrorKind::InvalidProgram, "a number may have at most {} characters", max_length);
  llvm::APFloat value(semantics_of(type));
  const std::string text =
      std::string(number.text) + (is_hex(number) && number.kind == Syntax::Kind::Integer ? "p0" : "");
  if (llvm::errorToBool(value.convertFromString(text, llvm::APFloat::rmNearestTiesToEven).takeError()) ||
      value.isInfinity())
    does_not_fit(number, type);
  return number.negative ? -value.convertToDouble() : value.convertToDouble();
}

} // namespace

Value read_literal(Builder &builder, const Syntax &number, Primitive type) {
  if (is_float(type))
    return builder.real(type, read_float(number, type));
  if (number.kind == Syntax::Kind::Float)
    fail(ErrorKind::InvalidProgram, "{} is a float, but {} is needed here", number.text, name_of(type));
  std::uint64_t magnitude = 0;
  const llvm::StringRef digits(number.text.substr(is_hex(number) ? 2 : 0));
  if (digits.getAsInteger(is_hex(number) ? 16 : 10, magnitude) ||
      (number.negative && magnitude > std::uint64_t{1} << 63))
    does_not_fit(number, type);
  return number.negative ? builder.integer(type, static_cast<std::int64_t>(0 - magnitude))
                         : builder.unsigned_integer(type, magnitude);
}

Value cast_literal(Builder &builder, const Syntax &number, Primitive to) {
  if (is_float(to))
    return read_literal(builder, number, to);
  const Primitive whole = number.negative ? Primitive::I64 : Primitive::U64;
  return builder.cast(
      to, read_literal(builder, number, number.kind == Syntax::Kind::Float ? Primitive::F64 : whole));
}

Value bitcast_literal(Builder &builder, const Syntax &number, Primitive to) {
  const bool is_whole = number.kind == Syntax::Kind::Integer;
  // The printer writes an i64 bare, so a decimal of that width must be one.
  const bool wants_sign = number.negative || (size_of(to) == 8 && !is_hex(number));
  const auto *from = llvm::find_if(all_primitives, [&](Primitive type) {
    return size_of(type) == size_of(to) &&
           (is_whole ? is_integer(type) && is_signed(type) == wants_sign : is_float(type));
  });
  return builder.bitcast(
      to, read_literal(builder, number, from == all_primitives.end() ? Primitive::F64 : *from));
}

} // namespace gridfold::ir
