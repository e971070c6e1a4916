// What fusion makes of a program: a list of kernels, each a skeleton plus a few scalar functions.
#pragma once

#include "ir/operators.h"
#include "ir/program.h"
#include "ir/shapes.h"

#include <gridfold/analysis/policy.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gridfold::analysis {

using ir::Ref;
using ir::Refs;

/// One leaf of a stored array: a run of primitives in memory.
struct Leaf {
  Ref array;
  unsigned index;

  Primitive type() const { return array->type.leaves()[index]; }
  bool operator==(const Leaf &) const = default;
};

/// Code over primitives. It has no tuple but a loop's state, no arithmetic on 16-bit floats and no hidden
/// failure: `fault`, unless null, is a `u32` that is 0 or a key of `Schedule::faults`.
struct Code {
  Refs results;
  Ref fault = nullptr;

  Refs roots() const {
    Refs all = results;
    all.push_back(fault);
    return all;
  }
};

// Code takes its arguments as Parameter nodes: the position of an element, the leaves of two accumulators,
// the number of a row or a segment, and whether a total is of any element at all.
enum class Side : std::uint8_t { First, Second };
constexpr unsigned position_parameter = 0;
constexpr unsigned accumulator_parameter(Side side, unsigned leaf) {
  return 1 + (2 * leaf) + static_cast<unsigned>(side);
}
constexpr Side side_of(unsigned parameter) { return static_cast<Side>((parameter - 1) % 2); }
constexpr unsigned leaf_of(unsigned parameter) { return (parameter - 1) / 2; }
constexpr unsigned segment_parameter = 1 << 20;
constexpr unsigned any_parameter = segment_parameter + 1;
/// With a segment's total: one past its last element.
constexpr unsigned end_parameter = segment_parameter + 2;

/// A leaf that is written, and which of some code's results say what and where.
struct Target {
  Leaf leaf;
  std::size_t value;
  /// With none, it goes to the kernel's own position, in vectors.
  std::optional<std::size_t> offset;
  /// With none, it is always written.
  std::optional<std::size_t> condition;
};

struct Writes {
  std::vector<Target> targets;
  Code code;
};

/// The folds that a scan's kernel does on the side, of what it has just computed.
struct Reduction {
  /// Empty if there are none. The operand at a position is the last results of `Kernel::each`.
  std::vector<Primitive> accumulator;
  Code combine;
  /// Whether any order gives the same bits.
  bool commutes = false;
  Writes once;
};

/// An update that the hardware makes in one step.
enum class Atomic : std::uint8_t { Add, Min, Max, And, Or, Xor, Store, Keep };

/// As the skeletons spell it.
constexpr std::string_view name_of(Atomic atomic) {
  return std::array{"Add", "Min", "Max", "And", "Or", "Xor", "Store", "Keep"}.at(
      static_cast<std::size_t>(atomic));
}

/// Every kernel's first arguments are its element count, its tile count, its scratch and the fault word.
constexpr std::size_t fixed_arguments = 4;

/// One of the further 8-byte arguments.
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
  /// As if it ran over one row. `instantiate` adapts them to its shape.
  KernelTraits traits;
  /// The kernel runs over this array's elements.
  Ref domain = nullptr;
  /// Their number, where the planned count is not it: if only the device knows, or if there are segments.
  Code size;

  /// The arrays whose elements it works out, stored or not.
  std::vector<Ref> computed;

  // For a fold or a scan, with several side by side in one accumulator; and for a permute:
  std::vector<Primitive> accumulator;
  /// The operand at a position.
  Code element;
  /// Of two accumulators, the First earlier in the order of travel. In a permute, the First is the new value.
  Code combine;
  /// Whether that is the same with its operands swapped, and how a fold or a scan must nest it.
  bool is_symmetric = false;
  ir::Nesting nesting;
  /// No results if there is no seed.
  Code seed;
  /// Whether it travels from the last element to the first.
  bool reversed = false;

  /// At each position. A scan offers its running value before (First) and after (Second) that element.
  Writes each;
  /// From the total (First) of each row or segment.
  Writes once;
  Reduction reduction;

  // For a fold or a scan of several rows or segments, which are numbered through the whole array:
  Ref offsets = nullptr;
  Code segments;
  Code row_length;
  /// With offsets: where a segment starts, for numbers up to and including the count; and a fault if its
  /// offsets are bad, which need only be asked of the outermost segments and of those with no elements.
  Code boundary;
  Code audit;

  // For a permute:
  Ref updated = nullptr;
  /// Where the element at a position goes, or -1.
  Code destination;
  Code updated_count;
  /// One for each leaf, and then `element` gives their operands. Empty if the update needs a lock. With
  /// unique indices, a `combine` needs none, and each leaf of what it gives is a Store.
  std::vector<Atomic> atomics;

  std::vector<Argument> arguments;
  /// What `element` reads at its own position, and what only later code does. These move in vectors.
  std::vector<Leaf> element_streams;
  std::vector<Leaf> each_streams;

  bool has_segments() const { return !segments.results.empty(); }

  auto all_code() const {
    return std::array{
        &element, &combine,  &seed,       &each.code, &once.code, &reduction.combine, &reduction.once.code,
        &size,    &segments, &row_length, &boundary,  &audit,     &destination,       &updated_count};
  }
};

struct Schedule {
  /// The optimised program. Its module owns the kernels' code too.
  ir::Program program;
  std::vector<Kernel> kernels;
  /// The message for each fault code. An earlier operation has a greater code, so a cause outranks its
  /// effects.
  std::map<std::uint32_t, std::string> faults;
};

/// An output's length, if only the device knows it.
inline std::optional<ir::CountedExtent> counted_length(Ref array) {
  return array->rank() == 1 ? ir::as_counted(array->shape[0]) : std::nullopt;
}

/// Whether a load reads at the kernel's own position.
inline bool is_stream(const ir::Load &load) {
  const auto *parameter = load.offset ? load.offset->as<ir::Parameter>() : nullptr;
  return parameter && parameter->index == position_parameter && !load.guarded;
}

} // namespace gridfold::analysis
