// What fusion makes of a program: a list of kernels, each an index space, its arguments and a body of scalar
// functions. Nothing here knows how a back end will run them.
#pragma once

#include "analysis/fusion/access.h"
#include "ir/operators.h"
#include "ir/program.h"
#include "ir/shapes.h"

#include <map>
#include <string>
#include <variant>

namespace gridfold::analysis {

/// The indices that a kernel runs over.
struct Space {
  /// It has this array's shape.
  Ref domain = nullptr;
  /// Its number of elements, unless the host knows that and there are no rows or segments.
  Code size = {};
  /// The array whose indices are the coordinates, or null if the code needs none. Unless there are rows, it
  /// may be one that is reshaped into the domain. The one coordinate of a vector is the position.
  Ref indexed = nullptr;
  /// Above rank 1: the extents of that array, and the number of the row that the coordinates are in.
  Code extents = {};
  Ref row = nullptr;
  /// Null unless the program is a piece. Its extents are then those of `ir::Program::Piece`, in order.
  Ref piece = nullptr;

  std::size_t rank() const { return domain->rank(); }
};

/// One or more operators, side by side in one accumulator.
struct Operator {
  std::vector<Primitive> accumulator;
  /// Of two accumulators, the First earlier in the order of travel.
  Code combine;
  /// Whether that is the same with its operands swapped, and how it must nest.
  bool is_symmetric = false;
  ir::Nesting nesting;
  /// Whether fast math lets it add a product without rounding that first.
  bool may_contract = false;

  /// Whether any order gives the same bits.
  bool commutes() const { return is_symmetric && nesting.is_exact(); }
};

// What a fold or a scan starts afresh on. Rows and segments are numbered through the whole array.

struct WholeVector {};

struct Rows {
  Code count;
  Code length;
};

struct Segments {
  Ref offsets;
  Code count;
  Code row_length;
  /// Where a segment starts, for numbers up to and including the count.
  Code boundary;
  /// A fault if a segment's offsets are bad. It need only be asked of the outermost segments, and of those
  /// with no elements.
  Code audit;
};

struct MapBody {
  /// The same map, simplified for the elements that lie beyond each axis's margin. A stencil tests no
  /// boundary there.
  struct Interior {
    Writes each;
    std::vector<Margin> margins;
  };

  Writes each;
  std::optional<Interior> interior = {};
};

/// What folds and scans have in common.
struct Combining {
  std::variant<WholeVector, Rows, Segments> runs;
  Operator op;
  /// The operand at a position.
  Code element;
  /// No results if there is no seed.
  Code seed;
  /// At each position. A scan offers its running value before (First) and after (Second) that element.
  Writes each;
  /// From the total (First) of each run.
  Writes once;
};

struct FoldBody : Combining {};

/// The folds that a scan does of what it has just computed. Their operand is the last results of `each`.
struct SideFolds {
  Operator op;
  Writes once;
};

struct ScanBody : Combining {
  /// Whether it travels from the last element to the first.
  bool reversed = false;
  /// Whether it only counts elements, as a filter does.
  bool counts = false;
  std::optional<SideFolds> side = {};
};

/// An update of one leaf.
enum class Atomic : std::uint8_t { Add, Min, Max, And, Or, Xor, Store, Keep };

std::string_view name_of(Atomic atomic);

struct PermuteBody {
  Ref updated = nullptr;
  Code updated_count;
  /// Where the element at a position goes, or -1.
  Code destination;
  /// The value at a position, or if there is no `combine`, the operands of the atomics.
  Code element;
  /// Of the new value (First) and the old one (Second).
  Code combine;
  /// One for each leaf. Only unique indices allow a `combine`, and each leaf of what it gives is a Store.
  std::vector<Atomic> atomics;
  /// Whether one scalar may drop every value, and with that make the space empty.
  bool is_gated = false;
};

/// A stable sort of elements by their first leaves.
struct SortBody {
  struct Cargo {
    /// Where it ends, and where else it may lie on the way.
    Leaf home;
    Leaf spare;
    bool is_key;
    /// If not, its home is a spare too.
    bool is_wanted;
    /// Whether it is an `i64` from 0 to the array's size.
    bool is_place;
  };

  /// One for each leaf of `element`, which is the operand at a position.
  std::vector<Cargo> cargo;
  Code element;
  /// With none, the whole array is one run.
  std::optional<Rows> rows;
  /// No results unless there are segments. The first leaf is then the start of an element's own.
  Code longest;
};

struct Kernel;

/// Maps, folds and scans of the same rows, in order. Each is a whole kernel, so they can also run one by one.
struct ChainBody {
  std::vector<Kernel> passes;
  /// What later passes read of earlier ones: at their own position, and for their own row. These are among
  /// the chain's arguments only if something else needs them too.
  std::vector<Leaf> kept;
  std::vector<Leaf> row_values;
};

using Body = std::variant<MapBody, FoldBody, ScanBody, PermuteBody, SortBody, ChainBody>;

struct Argument {
  enum class Role : std::uint8_t {
    Size,  ///< The value of the Size node in `leaf.array`.
    Read,  ///< A pointer. For a rank-0 input it may be null, and a Value follows.
    Value, ///< The bits of a rank-0 input that came from the host, which so needs no copy.
    Write, ///< A pointer.
  };
  Role role;
  Leaf leaf;
};

struct Kernel {
  /// Its symbol, and the operations fused into it, as in "map, fold".
  std::string name;
  std::string operations;
  /// For a pass, the name of its chain.
  std::string chain;
  /// The arrays whose elements it works out, stored or not.
  std::vector<Ref> computed;
  Space space;
  std::vector<Argument> arguments;
  Body body;
  /// For the offset of each load, and of each store at a position, whose indices are known and have no loop.
  llvm::DenseMap<Ref, Access> accesses = llvm::DenseMap<Ref, Access>();
  /// Scalars that one thread works out on the side. They cannot fault, and need nothing that the body writes.
  std::vector<Writes> riders = {};

  template <class T> const T *as() const { return std::get_if<T>(&body); }
  /// Null if it is not known.
  const Access *access_at(Ref offset) const;
};

struct Schedule {
  /// The optimised program. Its module owns the kernels' code too.
  ir::Program program;
  std::vector<Kernel> kernels;
  /// The message for each fault code. An earlier operation has a greater code, so a cause outranks its
  /// effects.
  std::map<std::uint32_t, std::string> faults;
  /// Whether it is a stage that a `while` runs in each round.
  bool per_round = false;
};

/// Null unless it is a fold or a scan.
const Combining *combining_of(const Kernel &kernel);

/// Null unless it is a fold or a scan of such runs.
template <class Runs> const Runs *runs_of(const Kernel &kernel) {
  const Combining *body = combining_of(kernel);
  return body ? std::get_if<Runs>(&body->runs) : nullptr;
}

/// Whether it is a sum of products along rows, which fast math lets a layout add in turn with `fma`.
bool may_contract(const Kernel &kernel);

/// What it writes at each position. Null for a permute, a sort or a chain.
const Writes *each_of(const Kernel &kernel);

/// The leaves of its running value, or of what it updates.
std::vector<Primitive> accumulator_of(const Kernel &kernel);

/// Beside its domain, the array whose shape says how much work it has: its offsets, or what it updates. It
/// may be null.
Ref second_domain(const Kernel &kernel);

/// All that defines what it computes.
std::vector<const Code *> all_code(const Kernel &kernel);

/// The part of that which runs for each element, beside the operator.
std::vector<const Code *> element_code(const Kernel &kernel);

/// The leaves that it reads at its own position: for an element's operand, and only after that.
struct Streams {
  std::vector<Leaf> early;
  std::vector<Leaf> late;
};

Streams streams_of(const Kernel &kernel);

/// The streams of all its passes that come from outside it.
std::vector<Leaf> inputs_of(const ChainBody &chain);

/// What its code reads, in the order of `all_code`, and then what it writes.
std::vector<Argument> arguments_of(const Kernel &kernel);

/// An output's length, if only the device knows it.
inline std::optional<ir::CountedExtent> counted_length(Ref array) {
  return array->rank() == 1 ? ir::as_counted(array->shape[0]) : std::nullopt;
}

} // namespace gridfold::analysis
