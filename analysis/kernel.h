// What fusion makes of a program: a list of kernels, each a skeleton plus a few scalar functions.
#pragma once

#include "ir/program.h"

#include <gridfold/analysis/policy.h>

#include <map>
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

/// Straight-line code over primitives. It has no tuple, no arithmetic on 16-bit floats and no hidden failure:
/// `fault`, unless null, is a `u32` that is 0 or a key of `Schedule::faults`.
struct Code {
  Refs results;
  Ref fault = nullptr;

  Refs roots() const {
    Refs all = results;
    all.push_back(fault);
    return all;
  }
};

// Code takes its arguments as Parameter nodes: the position of an element, and the leaves of two
// accumulators.
enum class Side : std::uint8_t { First, Second };
constexpr unsigned position_parameter = 0;
constexpr unsigned accumulator_parameter(Side side, unsigned leaf) {
  return 1 + (2 * leaf) + static_cast<unsigned>(side);
}
constexpr Side side_of(unsigned parameter) { return static_cast<Side>((parameter - 1) % 2); }
constexpr unsigned leaf_of(unsigned parameter) { return (parameter - 1) / 2; }

struct Writes {
  /// Where each of the code's results goes.
  std::vector<Leaf> targets;
  Code code;
};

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
  KernelTraits traits;
  /// The kernel runs over this array's elements.
  Ref domain = nullptr;

  /// The arrays whose elements it works out, stored or not.
  std::vector<Ref> computed;

  // For a fold or a scan:
  std::vector<Primitive> accumulator;
  /// The operand at a position.
  Code element;
  /// Of two accumulators, the First earlier in the order of travel.
  Code combine;
  /// No results if there is no seed.
  Code seed;
  /// Whether it travels from the last element to the first.
  bool reversed = false;

  /// At each position. A scan offers its running value before (First) and after (Second) that element.
  Writes each;
  /// Once, from the total (First). A rank-1 target is written just past the domain's end.
  Writes once;

  std::vector<Argument> arguments;
  /// What `element` reads at its own position, and what only `each` does. These move in vectors.
  std::vector<Leaf> element_streams;
  std::vector<Leaf> each_streams;
};

struct Schedule {
  /// The optimised program. Its module owns the kernels' code too.
  ir::Program program;
  std::vector<Kernel> kernels;
  /// The message for each fault code. An earlier operation has a greater code, so a cause outranks its
  /// effects.
  std::map<std::uint32_t, std::string> faults;
};

/// Whether a load reads at the kernel's own position.
inline bool is_stream(const ir::Load &load) {
  const auto *parameter = load.offset ? load.offset->as<ir::Parameter>() : nullptr;
  return parameter && parameter->index == position_parameter && !load.guarded;
}

} // namespace gridfold::analysis
