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

/// One leaf of a stored array at a row-major offset, which is null at rank 0. Only kernels hold these.
struct Load {
  Ref array;
  unsigned leaf;
  Ref offset;
  /// A negative offset stands for an index out of range, and loads zero.
  bool guarded = false;
  auto members() { return std::tie(array, leaf, offset, guarded); }
};

struct Input {
  std::string name;
  Type type;
  Refs extents;
  auto members() { return std::tie(name, type, extents); }
};

struct Generate {
  Refs extents;
  Ref body;
  auto members() { return std::tie(extents, body); }
};

struct Map {
  Refs arrays;
  Ref body;
  auto members() { return std::tie(arrays, body); }
};

struct Fold {
  Ref array;
  Ref seed; ///< Null for `fold1`.
  Ref body;
  bool commutes = false;
  auto members() { return std::tie(array, seed, body, commutes); }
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
  auto members() { return std::tie(array, seed, body, direction, form); }
};

template <class T>
concept ScalarKind =
    llvm::is_one_of<T, Constant, Size, Parameter, Variable, Apply, Cast, Tuple, Field, Index, Load>::value;
template <class T>
concept ArrayKind = llvm::is_one_of<T, Input, Generate, Map, Fold, Scan>::value;

/// Visitors name each kind on the side that they handle, and cover the other side with its concept.
using Kind = std::variant<Constant, Size, Parameter, Variable, Apply, Cast, Tuple, Field, Index, Load, Input,
                          Generate, Map, Fold, Scan>;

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
  /// Whether a scalar depends on a Parameter or a Variable.
  bool is_open = false;
  llvm::FoldingSetNodeIDRef key;

  template <class T> const T *as() const { return std::get_if<T>(&kind); }
  std::size_t rank() const { return shape.size(); }
  void Profile(llvm::FoldingSetNodeID &profile) const { profile = key; } // NOLINT: FoldingSet's name for it.
};

/// An array operation, seen without regard to which one it is.
struct Operation {
  /// The arrays that it reads element by element.
  Refs arrays;
  /// The types of its function's parameters.
  llvm::SmallVector<Type, 2> parameters;
  Ref body = nullptr;
  Ref seed = nullptr;
};

Operation operation_of(Ref array);

/// The name that a user knows an array operation by, such as "prescanl".
std::string operation_name(const Kind &kind);

/// Where a tuple's field starts among the tuple's leaves.
std::size_t first_leaf(const Type &tuple, unsigned field);

} // namespace gridfold::ir
