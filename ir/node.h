// The nodes of the IR. Each is immutable and unique in its module, so equal pointers mean equal values.
#pragma once

#include "ir/primitive.h"

#include <gridfold/ir/op.h>
#include <gridfold/ir/type.h>

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/FoldingSet.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <string>
#include <tuple>
#include <variant>

namespace gridfold::ir {

struct Node;
using Ref = const Node *;
using Refs = llvm::SmallVector<Ref, 3>;

constexpr std::size_t max_rank = 8;
/// In a program as it is built. The passes take a few kilobytes for each.
constexpr std::size_t max_nodes = 1 << 20;
/// How deep loops of one kind may nest.
constexpr unsigned max_loop_depth = 16;

// Every kind of node lists its `members`, from which hashing, traversal and rewriting follow.

struct Constant {
  Primitive type;
  Bits bits;
  auto members() { return std::tie(type, bits); }
};

/// A named `i64` that an input's extent binds.
struct Size {
  std::string name;
  auto members() { return std::tie(name); }
};

/// A parameter of the enclosing array operation's function. Functions do not nest, so a position names it,
/// and equal functions are one node.
struct Parameter {
  Type type;
  unsigned index;
  auto members() { return std::tie(type, index); }
};

/// A parameter of a function that is still being built. Each is distinct, so that one which strays into
/// another function is caught. None survives into a program.
struct Variable {
  Type type;
  unsigned serial;
  auto members() { return std::tie(type, serial); }
};

struct Apply {
  Op op;
  Refs operands;
  auto members() { return std::tie(op, operands); }
};

struct Cast {
  Primitive to;
  Ref operand;
  bool bitwise = false;
  auto members() { return std::tie(to, operand, bitwise); }
};

struct Tuple {
  Refs fields;
  auto members() { return std::tie(fields); }
};

struct Field {
  Ref tuple;
  unsigned index;
  auto members() { return std::tie(tuple, index); }
};

/// An element of an array. With no indices, the value of a rank-0 array.
struct Index {
  Ref array;
  Refs indices;
  auto members() { return std::tie(array, indices); }
};

/// What a skeleton gives to a kernel's code. Only kernels hold these.
struct Formal {
  enum class Role : std::uint8_t {
    Position,   ///< An element's row-major offset in the kernel's space.
    Coordinate, ///< Its index on one axis.
    First,      ///< A leaf of the earlier of two accumulators.
    Second,     ///< A leaf of the later one.
    Segment,    ///< The number of a row or a segment.
    Any,        ///< Whether a total is of any element at all.
    End,        ///< With a segment's total: one past its last element.
  };
  Role role;
  /// The axis or the leaf.
  unsigned which = 0;
  Primitive type = Primitive::I64;

  /// Whether it only says where an element is.
  bool is_place() const { return role == Role::Position || role == Role::Coordinate; }
  auto members() { return std::tie(role, which, type); }
};

/// One leaf of a stored array at a row-major offset, which is null at rank 0. Only kernels hold these.
struct Load {
  Ref array;
  unsigned leaf;
  Ref offset;
  /// A negative offset stands for an index out of range, and loads zero.
  bool guarded = false;
  auto members() { return std::tie(array, leaf, offset, guarded); }
};

/// The `u32` code of a fault, with what its message will tell. Only kernels hold these.
struct OutOfRange {
  std::uint32_t code;
  Ref array;
  std::size_t axis;
  Ref index;
  /// Null if the host knows it.
  Ref extent;
  auto members() { return std::tie(code, array, axis, index, extent); }
};

/// The value of the enclosing scalar loop that lies inside `depth` others.
struct Carried {
  Type type;
  unsigned depth;
  auto members() { return std::tie(type, depth); }
};

/// Starts from `initial`, and takes `step` while `condition` holds. Those two read its Carried value. It runs
/// only where its result is needed.
struct Loop {
  Ref initial;
  Ref condition;
  Ref step;
  unsigned depth;
  auto members() { return std::tie(initial, condition, step, depth); }
};

/// A call of the host's device function `name`. As it is written, it has a `fallback`. Once it is linked it
/// has a `source` instead, takes only primitives, and gives one or a flat tuple, with no 16-bit float among
/// them.
struct ForeignScalar {
  std::string name;
  Refs operands;
  Type type;
  Ref fallback;
  std::string source = {};
  auto members() { return std::tie(name, operands, type, fallback, source); }
};

struct Input {
  std::string name;
  Type type;
  Refs extents;
  /// The memory behind a strided input. It is indexed out of range only where that input is, which is the
  /// fault.
  bool is_viewed = false;
  auto members() { return std::tie(name, type, extents, is_viewed); }
};

struct Generate {
  Refs extents;
  Ref body;
  /// A hint: all its elements together read no element of another array twice, so that one need not be
  /// stored.
  bool reads_once = false;
  auto members() { return std::tie(extents, body, reads_once); }
};

struct Map {
  Refs arrays;
  Ref body;
  /// It is stored, and nothing that reads it fuses with it. Only `compute` makes these.
  bool is_barrier = false;
  auto members() { return std::tie(arrays, body, is_barrier); }
};

struct Reshape {
  Ref array;
  Refs extents;
  auto members() { return std::tie(array, extents); }
};

struct Fold {
  Ref array;
  Ref seed; ///< Null for `fold1`.
  Ref body;
  bool commutes = false;
  Ref offsets = nullptr; ///< Null unless it is segmented.
  auto members() { return std::tie(array, seed, body, commutes, offsets); }
};

enum class Direction : std::uint8_t { Left, Right };

/// Which of a scan's running values make up the result. `scanl_total` is an Exclusive and a Total node.
enum class ScanForm : std::uint8_t { Inclusive, Exclusive, Full, Total };

struct Scan {
  Ref array;
  Ref seed; ///< Null for `scanl1` and `scanr1`.
  Ref body;
  Direction direction;
  ScanForm form;
  Ref offsets = nullptr; ///< Null unless it is segmented.
  auto members() { return std::tie(array, seed, body, direction, form, offsets); }
};

/// Its function takes the new value, and then the old one.
struct Permute {
  Ref defaults;
  Ref indices;
  Ref values;
  Ref body;
  /// The program declares that no two values go to one element.
  bool is_unique = false;
  auto members() { return std::tie(defaults, indices, values, body, is_unique); }
};

/// The values, in the stable order of the keys beside them, in each row or segment.
struct Sort {
  Ref keys;
  Ref values;
  Ref offsets = nullptr; ///< Null unless it is segmented.
  /// A hint that only `lower_sorts` gives. The first leaf of each key is the row-major position of its
  /// segment's start, and the second is the length of the longest segment of all.
  bool has_starts = false;
  auto members() { return std::tie(keys, values, offsets, has_starts); }
};

/// How many of a vector's flags are true.
struct Count {
  Ref flags;
  auto members() { return std::tie(flags); }
};

/// The elements whose flags are true. Filters by the same flags have the very same extent.
struct Filter {
  Ref array;
  Ref flags;
  /// The value of their Count.
  Ref length;
  auto members() { return std::tie(array, flags, length); }
};

/// Only the array that is chosen is computed.
struct Cond {
  Ref condition;
  Ref taken;
  Ref otherwise;
  Refs extents;
  auto members() { return std::tie(condition, taken, otherwise, extents); }
};

/// In place of an axis: the array itself, and none of its extents.
constexpr unsigned whole_array = ~0U;

/// One of the arrays of the enclosing While that lies inside `depth` others, or an extent of it that varies.
struct State {
  Type type;
  Refs extents;
  unsigned depth;
  unsigned index;
  unsigned axis = whole_array;
  auto members() { return std::tie(type, extents, depth, index, axis); }
};

/// One result of a loop over arrays, or an extent of one that varies. `condition` and `step` read its State.
struct While {
  Refs initial;
  Ref condition;
  Refs step;
  unsigned depth;
  unsigned index;
  unsigned axis = whole_array;
  /// Empty unless one of the result's varies.
  Refs extents = {};
  auto members() { return std::tie(initial, condition, step, depth, index, axis, extents); }

  bool is_same_loop(const While &other) const {
    return initial == other.initial && condition == other.condition && step == other.step &&
           depth == other.depth;
  }
};

/// A call of the host's callback `name`. Once it is linked, it has no `fallback`.
struct ForeignArray {
  std::string name;
  Refs operands;
  Type type;
  Refs extents;
  Ref fallback;
  auto members() { return std::tie(name, operands, type, extents, fallback); }
};

template <class T>
concept KernelKind = llvm::is_one_of<T, Formal, Load, OutOfRange>::value;
template <class T>
concept ScalarKind = llvm::is_one_of<T, Constant, Size, Parameter, Variable, Apply, Cast, Tuple, Field, Index,
                                     Formal, Load, OutOfRange, Carried, Loop, ForeignScalar>::value;
template <class T>
concept ArrayKind = llvm::is_one_of<T, Input, Generate, Map, Reshape, Fold, Scan, Permute, Sort, Count,
                                    Filter, Cond, State, While, ForeignArray>::value;

/// Visitors name each kind on the side that they handle, and cover the other side with its concept.
using Kind = std::variant<Constant, Size, Parameter, Variable, Apply, Cast, Tuple, Field, Index, Formal, Load,
                          OutOfRange, Carried, Loop, Input, Generate, Map, Reshape, Fold, Scan, Permute, Sort,
                          Count, Filter, Cond, State, While, ForeignScalar, ForeignArray>;

/// Where a node was first written, in a program that came from text. It is only for messages.
struct Line {
  /// From 1, or 0 if there is no text.
  unsigned number = 0;
  /// Whether it was written on another line too.
  bool is_repeated = false;
};

struct Node : llvm::FoldingSetNode {
  Node(Kind what, Type element) : kind(std::move(what)), type(std::move(element)) {}

  Kind kind;
  /// For an array, the type of its elements.
  Type type;
  /// An array's extents, as `i64` scalars.
  Refs shape;
  /// Every node that `kind` mentions.
  Refs operands;
  /// The order of creation, so greater than that of each operand.
  unsigned id = 0;
  bool is_array = false;
  /// Whether a scalar depends on a Parameter, a Variable or a Formal.
  bool is_open = false;
  /// Whether a scalar has a Loop anywhere in it.
  bool has_loop = false;
  /// A bit for the depth of each enclosing Loop, and of each enclosing While, that it depends on.
  unsigned in_loops = 0;
  unsigned in_whiles = 0;
  /// The derived operation that first made an array. Like a place in a source file, it is only for messages.
  std::string_view origin;
  Line line;
  llvm::FoldingSetNodeIDRef key;

  template <class T> const T *as() const { return std::get_if<T>(&kind); }
  std::size_t rank() const { return shape.size(); }
  void Profile(llvm::FoldingSetNodeID &profile) const { profile = key; } // NOLINT: FoldingSet's name for it.
};

/// An array operation, seen without regard to which one it is.
struct Operation {
  /// Its array operands, but for a segmented operation's offsets.
  Refs arrays;
  /// The types of its function's parameters.
  llvm::SmallVector<Type, 2> parameters;
  Ref body = nullptr;
  Ref seed = nullptr;
  Ref offsets = nullptr;
};

Operation operation_of(Ref array);

/// The name that a user knows an array operation by, such as "prescanl".
std::string operation_name(const Kind &kind);
/// The same, or that of the derived operation which it is a part of.
std::string operation_name(Ref array);

/// Where a tuple's field starts among the tuple's leaves.
std::size_t first_leaf(const Type &tuple, unsigned field);

} // namespace gridfold::ir
