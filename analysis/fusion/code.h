// The scalar code of a kernel, and what it is given.
#pragma once

#include "ir/node.h"

#include <optional>
#include <vector>

namespace gridfold::analysis {

using ir::Formal;
using ir::Ref;
using ir::Refs;

/// One leaf of a stored array: a run of primitives in memory.
struct Leaf {
  Ref array;
  unsigned index;

  Primitive type() const { return array->type.leaves()[index]; }
  bool operator==(const Leaf &) const = default;
};

/// Code over primitives. It has no tuple but a loop's state or a foreign call's result, no arithmetic on
/// 16-bit floats and no hidden failure: `fault`, unless null, is a `u32` that is 0 or a key of
/// `Schedule::faults`.
struct Code {
  Refs results;
  Ref fault = nullptr;

  Refs roots() const {
    Refs all = results;
    all.push_back(fault);
    return all;
  }
};

/// Whether a node is the formal in that role; of an accumulator, its first leaf.
bool is_formal(Ref node, Formal::Role role);

/// Whether a load reads at the kernel's own position.
bool is_stream(const ir::Load &load);

/// Each load in some code, once.
std::vector<const ir::Load *> loads_of(llvm::ArrayRef<const Code *> code);

/// A leaf that is written, and which of some code's results say what and where.
struct Target {
  Leaf leaf;
  std::size_t value;
  /// With none, it goes to the kernel's own position.
  std::optional<std::size_t> offset;
  /// With none, it is always written.
  std::optional<std::size_t> condition;
};

struct Writes {
  std::vector<Target> targets;
  Code code;
};

} // namespace gridfold::analysis
