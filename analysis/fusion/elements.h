#pragma once

#include "analysis/fusion/flatten.h"
#include "analysis/fusion/grouping.h"

#include <llvm/ADT/SetVector.h>

namespace gridfold::analysis {

/// The elements of arrays as one kernel sees them: loaded if another kernel makes them, and otherwise
/// computed.
class Elements {
public:
  Elements(Schedule &schedule, const Grouping &grouping, unsigned group);
  Elements(const Elements &) = delete;
  Elements &operator=(const Elements &) = delete;

  Flattener &flattener() { return flattener_; }

  /// Whether this kernel computes an array, rather than loading it.
  bool computes(Ref array) const;
  /// The arrays that must be evaluated with `array`, at the same position.
  Refs prerequisites(Ref array) const;

  /// Gives the value of one of the kernel's own folds or scans.
  using Running = llvm::function_ref<Terms(Ref array)>;
  using Values = llvm::DenseMap<Ref, Terms>;

  /// The elements of `arrays`, and of all that they are made from.
  Values evaluate(llvm::ArrayRef<Ref> arrays, const Position &position, Running running = nullptr);

  void note_computed(Ref array) { computed_.insert(array); }
  /// Names the kernel after all that has been computed, and lists its arguments.
  void finish(Kernel &kernel);

private:
  const Grouping &grouping_;
  unsigned group_;
  Flattener flattener_;
  llvm::SetVector<Ref> computed_;
};

/// Puts what it computes in the order of the program, and gives it its name and its operations.
void name_after_computed(Kernel &kernel);

/// Gathers values and offsets into one piece of code.
class WritesBuilder {
public:
  /// A null offset stands for the kernel's own position, and a null condition for true.
  void add(const Leaf &leaf, Term value, Term offset = {nullptr}, Term condition = {nullptr});
  /// `extra` become the code's last results.
  Writes finish(Flattener &flattener, llvm::ArrayRef<Term> extra = {});

private:
  std::vector<Target> targets_;
  Terms terms_;
};

} // namespace gridfold::analysis
