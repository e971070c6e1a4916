// The text of one LLVM function. Writing text keeps LLVM's code generator out of the library, and gives the
// cache its key.
#pragma once

#include "ir/primitive.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/SaveAndRestore.h>

#include <set>
#include <string>

namespace gridfold::codegen::cpu {

/// An LLVM type that is no vector.
struct Scalar {
  enum class Kind : std::uint8_t { Integer, Float, Pointer };
  Kind kind = Kind::Integer;
  unsigned bits = 64;

  bool is_float() const { return kind == Kind::Float; }
  bool operator==(const Scalar &) const = default;
};

constexpr Scalar integer(unsigned bits) { return {Scalar::Kind::Integer, bits}; }
constexpr Scalar real(unsigned bits) { return {Scalar::Kind::Float, bits}; }
constexpr Scalar pointer{Scalar::Kind::Pointer};

/// In a register, a `bool` is one bit. A 16-bit float is its bits.
Scalar in_register(Primitive type);
Scalar in_memory(Primitive type);

/// A scalar, or with more than one lane a vector.
struct Register {
  Scalar scalar;
  int lanes = 1;
  std::string name;

  std::string type() const;
  std::string typed() const { return type() + " " + name; }
  /// As in the name of an intrinsic.
  std::string suffix() const;
};

/// Of the functions that a module calls.
using Declarations = std::set<std::string>;

class Assembly {
public:
  /// The parameters of a Step.
  const Register frame{pointer, 1, "%frame"};
  const Register count{integer(64), 1, "%count"};
  const Register first{integer(64), 1, "%first"};
  const Register second{integer(64), 1, "%second"};
  const Register result{integer(64), 1, "%result"};

  explicit Assembly(Declarations &declarations) : declarations_(declarations) {}

  /// The whole function, which returns where the code has got to.
  std::string define(std::string_view name) const;

  /// How many lines it has, beside those at the start.
  std::size_t length() const;

  /// What `write` adds goes to the start of the function. It must not branch.
  template <class Write> auto hoisted(const Write &write) {
    const llvm::SaveAndRestore<std::string *> elsewhere(text_, &entry_);
    return write();
  }

  void statement(std::string_view instruction);
  Register make(Scalar scalar, int lanes, std::string_view instruction);

  Register constant(Scalar scalar, ir::Bits bits, int lanes = 1);
  Register number(std::int64_t value) { return constant(integer(64), static_cast<ir::Bits>(value)); }
  Register like(const Register &other, ir::Bits bits) { return constant(other.scalar, bits, other.lanes); }
  Register real_like(const Register &other, double value);

  Register binary(std::string_view op, const Register &a, const Register &b);
  Register binary(std::string_view op, const Register &a, ir::Bits b) { return binary(op, a, like(a, b)); }
  Register compare(std::string_view predicate, const Register &a, const Register &b);
  Register compare(std::string_view predicate, const Register &a, ir::Bits b) {
    return compare(predicate, a, like(a, b));
  }
  Register select(const Register &condition, const Register &taken, const Register &otherwise);
  /// It does nothing to a value of that type.
  Register convert(std::string_view op, const Register &value, Scalar to);
  /// Of a function that touches no memory, and gives what its first operand is.
  Register call(std::string_view function, llvm::ArrayRef<Register> operands);
  Register intrinsic(std::string_view name, llvm::ArrayRef<Register> operands);

  Register splat(const Register &value, int lanes);
  Register lane(const Register &vector, int which);
  Register from_lanes(int lanes, llvm::function_ref<Register(int)> each);
  /// The same bits, in so many lanes.
  Register regroup(const Register &value, Scalar scalar, int lanes);
  Register any(const Register &mask);
  Register all(const Register &mask);
  /// `source` numbers the lanes of `a`, and then those of `b`.
  Register shuffle(const Register &a, const Register &b, int lanes, llvm::function_ref<int(int)> source);

  Register address(const Register &base, Scalar element, const Register &index);
  Register load(Scalar scalar, int lanes, const Register &address);
  /// The other lanes get 0, and touch no memory.
  Register load_where(Scalar scalar, const Register &mask, const Register &address);
  Register gather(Scalar scalar, const Register &addresses);
  void store(const Register &value, const Register &address);
  /// Past the cache. The address must be a multiple of the vector's size.
  void stream(const Register &value, const Register &address);
  /// Into the second-level cache. Any address will do.
  void prefetch(const Register &address);
  /// The address of some constant words, which the module has once under that name.
  Register table(std::string_view name, llvm::ArrayRef<std::int64_t> words);
  /// The address of a member of the Frame, and its value as the step starts.
  Register member(std::size_t offset);
  Register member(std::size_t offset, Scalar scalar);
  /// The address of a flag of the Alarm, and the value at such an address.
  Register alarm(std::size_t offset);
  Register load_atomic(const Register &flag);
  /// The address of a variable that starts as 0.
  Register variable(Scalar scalar, int lanes = 1);

  std::string label() { return "b" + std::to_string(named_++); }
  void start(const std::string &block);
  void jump(const std::string &block);
  /// Goes there if the condition holds, and otherwise goes on.
  void jump_if(const Register &condition, const std::string &block);
  /// Goes there, and then writes there.
  void enter(const std::string &block);
  /// Writes both, and runs the first if the condition holds, as is likely, or else the second.
  void branch(const Register &condition, llvm::function_ref<void()> usual, llvm::function_ref<void()> rare);

private:
  Declarations &declarations_;
  std::string entry_;
  std::string body_;
  std::string *text_ = &body_;
  unsigned named_ = 0;
};

} // namespace gridfold::codegen::cpu
