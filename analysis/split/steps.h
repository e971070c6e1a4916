// A program as steps over pieces. A *pass* takes each piece through one or more ordinary programs. Between
// passes, ranks join their totals, and work out the whole arrays that follow from those, each for itself.
#pragma once

#include "analysis/split/piece_program.h"
#include "analysis/stages/stages.h"

namespace gridfold::analysis::split {

/// An axis of a run: the value in a slot, which is the size or a count, plus a constant.
struct Span {
  Slot root;
  std::int64_t offset;

  auto operator<=>(const Span &) const = default;
};

/// A program of a splitting, with the slot behind each of its operands that has one.
struct Task {
  /// In `Splitting::programs`.
  std::size_t program;
  std::vector<Operand> operands;
  std::vector<Slot> slots;
  Refs sizes;
};

/// What each piece gives to a fold, a scan, a count or a permute.
struct Total {
  Ref array;
  /// For the result, or for a scan its tree.
  Slot slot;
  /// The seeds or the defaults, if it has any.
  std::optional<Slot> initial;
  Task combiner;
  /// Whether any nesting gives the same bits.
  bool is_exact;
};

/// A split array that is kept.
struct Store {
  Ref array;
  Slot slot;
  unsigned position;
  /// For a filter, its count.
  std::optional<Slot> count;
};

/// How many earlier blocks a running float sum may have to add, in each of a phase's tasks. Most have few.
constexpr std::array<std::int64_t, 2> sum_depths{8, 48};

struct Phase {
  /// One, or one for each of `sum_depths`. Their outputs are the totals and then the stores.
  std::vector<Task> tasks;
  std::vector<Total> totals;
  std::vector<Store> stores;
  /// All that it computes.
  std::vector<Ref> arrays;
};

struct Pass {
  Span span;
  /// As the program spells that.
  Ref extent;
  /// With one rank, a scan needs only the pieces before it, so a piece takes its totals in one phase and its
  /// values in the next.
  std::vector<Phase> phases = {};
  bool is_backward = false;
  /// Whether its pieces must be blocks of the tree, and whether those must be the same as other passes'.
  bool needs_blocks = false;
  bool has_scans = false;
  /// For checking shapes: the extents that are counted, and the whole arrays.
  llvm::DenseMap<Ref, Span> counted = llvm::DenseMap<Ref, Span>();
  Known wholes = Known();
};

struct Step;
using Steps = std::vector<Step>;

/// Works out whole arrays.
struct WholeStage {
  std::size_t program;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  Refs arrays;
  /// For each of its sizes, the scalar of the whole program that gives it.
  Refs sizes;
};

/// Gives every rank all of a split array.
struct Gather {
  Ref array;
  Ref reader;
  Slot from;
  Slot to;
};

struct Branch {
  Slot condition;
  Slot result;
  /// If it holds, and if not.
  std::array<Steps, 2> sides;
  std::array<Slot, 2> results = {};
};

struct Repeat {
  std::vector<Slot> initial;
  std::vector<Slot> state;
  std::vector<VaryingExtent> extents = {};
  /// For each array, a bit for each axis whose extent may change.
  std::vector<unsigned> varying = {};
  Steps test;
  Slot condition = 0;
  /// What does not change, before the first round.
  Steps once;
  Steps round;
  std::vector<Slot> next = {};
};

struct Step {
  std::variant<WholeStage, Pass, Gather, Branch, Repeat> kind;
  /// Outside any loop or branch, the slots that no later step needs.
  std::vector<Slot> spent = {};
};

struct Splitting {
  /// In normal form. Its inputs are the first slots, and its Size nodes the next.
  ir::Program program;
  std::string size_name;
  Slot size = 0;
  std::vector<std::optional<Cut>> input_cuts = {};
  std::vector<std::optional<Cut>> output_cuts = {};
  std::vector<ir::Program> programs = {};
  Steps steps = {};
  std::vector<Slot> outputs = {};
  /// For each output, whether a pass makes it and nothing else reads it, so that it need not be kept.
  std::vector<bool> passes_through = {};
  std::size_t slots = 0;
};

} // namespace gridfold::analysis::split
