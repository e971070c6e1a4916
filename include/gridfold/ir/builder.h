#pragma once

#include <gridfold/ir/op.h>
#include <gridfold/ir/program.h>
#include <gridfold/ir/type.h>
#include <gridfold/support/export.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gridfold {

namespace ir {
class Elaborator;
class Module;
struct Node;
} // namespace ir
namespace detail {
struct BuilderState;
}

/// A scalar or an array in a program under construction. A rank-0 array and a scalar are interchangeable.
class GRIDFOLD_API Value {
public:
  /// For an array, the type of its elements.
  const Type &type() const;
  int rank() const;

  /// Equal expressions of one builder have the same. Others may still have equal values.
  const void *identity() const { return node_; }
  /// The value of an `i64` that is arithmetic on constants.
  std::optional<std::int64_t> constant() const;
  /// For an extent: whether only a run can tell it.
  bool depends_on_data() const;

private:
  friend class Builder;
  friend struct detail::BuilderState;
  Value(std::shared_ptr<ir::Module> module, const ir::Node *node) : module_(std::move(module)), node_(node) {}
  std::shared_ptr<ir::Module> module_;
  const ir::Node *node_;
};

/// A scalar function. The builder calls it once, with a placeholder for each parameter.
using Function = std::function<Value(std::span<const Value>)>;

/// A promise that a fold's operator commutes, which lets the fold take its operands in another order.
enum class Commutes : bool { Unknown, Yes };

/// Builds a program at run time. Each call checks its types at once, and a call that throws changes nothing.
/// One thread at a time may use a builder.
class GRIDFOLD_API Builder {
public:
  Builder();
  Builder(Builder &&) noexcept;
  Builder &operator=(Builder &&) noexcept;
  ~Builder();

  /// A named `i64`. It takes its value from the inputs that have it as an extent.
  Value size(const std::string &name);
  Value input(const std::string &name, const Type &type, const std::vector<Value> &extents = {});
  void output(const std::string &name, const Value &value);
  /// Allows fused multiply-add, flushed subnormals and approximate maths in this program's kernels.
  void allow_fast_math();
  /// The line of your own source that later calls come from, for errors and plans to name. 0 is none.
  void set_line(int line);
  /// The program so far. The builder stays usable.
  Program finish() const;

  Value boolean(bool value);
  /// A constant of any numeric type. It must be in range, and is rounded to a float type.
  Value integer(Primitive type, std::int64_t value);
  Value unsigned_integer(Primitive type, std::uint64_t value);
  /// A constant of a float type, rounded to it.
  Value real(Primitive type, double value);

  Value apply(Op op, const std::vector<Value> &operands);
  Value cast(Primitive to, const Value &value);
  /// Reads the bits of a number as another numeric type of the same width.
  Value bitcast(Primitive to, const Value &value);
  Value tuple(const std::vector<Value> &fields);
  Value field(const Value &tuple, int index);
  Value index(const Value &array, const std::vector<Value> &indices);
  Value extent(const Value &array, int axis);

  Value generate(const std::vector<Value> &extents, const Function &f);
  Value map(const std::vector<Value> &arrays, const Function &f);

  // Folds and scans work along one axis, which counts from 0, or back from -1.
  Value fold(const Value &array, const Value &seed, const Function &f, Commutes commutes = Commutes::Unknown,
             int axis = -1);
  Value fold(const Value &array, const Value &seed, const Function &f, int axis) {
    return fold(array, seed, f, Commutes::Unknown, axis);
  }
  Value fold1(const Value &array, const Function &f, Commutes commutes = Commutes::Unknown, int axis = -1);
  Value fold1(const Value &array, const Function &f, int axis) {
    return fold1(array, f, Commutes::Unknown, axis);
  }
  Value scanl(const Value &array, const Value &seed, const Function &f, int axis = -1);
  Value scanr(const Value &array, const Value &seed, const Function &f, int axis = -1);
  Value prescanl(const Value &array, const Value &seed, const Function &f, int axis = -1);
  Value prescanr(const Value &array, const Value &seed, const Function &f, int axis = -1);
  Value postscanl(const Value &array, const Value &seed, const Function &f, int axis = -1);
  Value postscanr(const Value &array, const Value &seed, const Function &f, int axis = -1);
  Value scanl1(const Value &array, const Function &f, int axis = -1);
  Value scanr1(const Value &array, const Function &f, int axis = -1);
  /// The exclusive scan, and the total.
  std::pair<Value, Value> scanl_total(const Value &array, const Value &seed, const Function &f,
                                      int axis = -1);
  std::pair<Value, Value> scanr_total(const Value &array, const Value &seed, const Function &f,
                                      int axis = -1);

  /// A scalar loop: takes `step` from `initial` while `condition` holds.
  Value loop(const Value &initial, const Function &condition, const Function &step);
  /// The same over arrays. Each keeps its shape, but for extents that the step takes from the data. If there
  /// are any, both functions are called again with those unknown.
  std::vector<Value> while_loop(const std::vector<Value> &initial, const Function &condition,
                                const std::function<std::vector<Value>(std::span<const Value>)> &step);
  /// One of two arrays. The other is not computed.
  Value cond(const Value &condition, const Value &taken, const Value &otherwise);
  /// `fallback`, unless `Options` give code of the caller's own under that name, which then gets the
  /// operands. That is a device function if all of these are scalars, and otherwise a callback. See
  /// docs/foreign.md.
  Value foreign(const std::string &name, const std::vector<Value> &operands, const Value &fallback);

  /// Any other array operation, by its name in docs/operations.md, such as "fold_seg", "permute" or
  /// "transpose". The arguments are in the text format's order, with a list's items in its place, and the
  /// functions apart. Most give one result.
  std::vector<Value> call(std::string_view operation, const std::vector<Value> &operands,
                          const std::vector<Function> &functions = {});

private:
  friend class ir::Elaborator;
  std::unique_ptr<detail::BuilderState> state_;
};

} // namespace gridfold
