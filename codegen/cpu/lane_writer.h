// Code with no loop, for some neighbouring elements at once. It follows how each value varies over the lanes.
// What is the same in all is worked out once for the strip, and an offset that rises by 1 is one wide access.
#pragma once

#include "analysis/fusion/kernel.h"
#include "codegen/cpu/assembly.h"
#include "codegen/cpu/processor.h"

#include <functional>
#include <memory>

namespace gridfold::codegen::cpu {

/// How a formal changes from one element of a strip to the next.
struct Stride {
  std::int64_t known = 0;
  /// Or else, the offset of the Frame's member that says.
  std::optional<std::size_t> member = {};
};

/// What a step's code finds in its formals.
struct Travel {
  Stride position = {};
  Stride segment = {};
  Stride end = {};
  /// The one coordinate that changes, and by how much.
  unsigned axis = 0;
  std::int64_t direction = 0;
  /// How the accumulators lie in their slots, as the entries of these names have it. A filter's slots have
  /// only a `bool` for each element, and its running values come from those and from the Frame's tallies.
  enum class Slots : std::uint8_t { Combine, Climb, Descend, Flags } slots = Slots::Combine;
  /// How far along its row each element is beyond where the Frame says; and the axis of rows, and how the
  /// position changes along them.
  std::int64_t shift = 0;
  unsigned row_axis = 0;
  Stride row = {1};
};

struct Lanes {
  enum class Form : std::uint8_t { Uniform, Affine, Varying };
  Form form = Form::Varying;
  /// All lanes if it is varying, and otherwise the first.
  Register value;
  /// If it is affine.
  Register step = {};
  std::optional<std::int64_t> known_step = {};

  /// An offset that rises by 1 from `start`, but is -1 outside the mask.
  struct Window {
    Register start;
    Register mask;
  };
  std::optional<Window> window = {};

  /// If it is varying and came from memory: reads one lane again, which is quicker than to extract it.
  std::function<Register(int)> reread = {};
  /// If it is an `i32` that was widened: that.
  std::optional<Register> narrow = {};
  /// Where the one bit `is_usual` is set, it equals an offset that is quicker to load from. So an index that
  /// is clamped, wrapped or checked costs a test, but for the few vectors where that has an effect.
  std::shared_ptr<const Lanes> usual = {};
  Register is_usual = {};
};

class LaneWriter {
public:
  /// `element` is the number in the strip of the first lane's.
  LaneWriter(Assembly &code, const analysis::Kernel &kernel, const Processor &processor, const Travel &travel,
             int lanes, Register element);

  /// `of` gives the node's operands.
  Lanes evaluate(ir::Ref node, llvm::function_ref<Lanes(ir::Ref)> of);
  /// A register with every lane.
  Register spread(const Lanes &lanes);

  /// `results` are those of `source`, which is the target's code.
  void write(const analysis::Target &target, const analysis::Code &source, llvm::ArrayRef<Lanes> results);
  /// Adds the lanes' flags to a filter's tally.
  void count_flags(unsigned leaf);
  /// Starts to bring an element into the cache.
  void fetch(const analysis::Leaf &leaf, const Register &offset);
  /// Does so for as many elements of some arrays, from those that the Frame has ahead of these.
  void fetch_ahead(llvm::ArrayRef<analysis::Leaf> leaves, int elements);
  /// Puts a result in its slots.
  void keep(std::size_t column, Primitive type, const Lanes &result);

  /// Of the first lane's slot, if each element has so many from `slot` on.
  Register slot_address(std::size_t column, Primitive type, const Register &slot, int spacing = 1);
  Register from_memory(const Register &stored, Primitive type);
  int lanes() const { return lanes_; }
  /// For 8 lanes of a load of 4-byte values: what it would give at each of 8 offsets from its own on.
  std::vector<Register> load_square(const ir::Load &load, const Lanes &offset);

private:
  std::size_t number_of(const analysis::Leaf &leaf) const;
  Register argument(const analysis::Leaf &leaf, Scalar scalar);
  /// `first` is the address for the strip's first vector, if that is known as the step starts.
  void store_whole(const analysis::Leaf &leaf, const Register &value, const Register &address,
                   const std::optional<Register> &first);
  void store_each(const analysis::Leaf &leaf, const Register &value, const Lanes &offset,
                  const std::optional<Register> &condition);
  void store_kept(const analysis::Leaf &leaf, const Register &value, unsigned counted);
  /// A byte for each lane, in one integer.
  Register flags(unsigned leaf);
  Register tally(unsigned leaf, std::size_t member);
  Register running_count(unsigned leaf, bool is_after);
  Register lane_of(const Lanes &lanes, int which);
  Register reversed(const Register &vector);

  Register step_in(const Stride &stride);
  /// A member of the Frame for the strip's first element, which the shift moves by `row`.
  Register start_of(std::size_t member, const Stride &row);
  Lanes counter(std::size_t member, const Stride &stride, const Stride &row = {});
  Lanes formal(const ir::Formal &formal);
  Register accumulator(const ir::Formal &formal);
  std::optional<Lanes> affine(const ir::Apply &apply, llvm::ArrayRef<Lanes> operands);
  Lanes apply(const ir::Apply &applied, llvm::ArrayRef<Lanes> operands);
  Lanes cast(const ir::Cast &cast, const Lanes &operand);
  void find_usual(Lanes &made, const ir::Apply &applied, llvm::ArrayRef<Lanes> operands);
  /// Does it once for the strip if the operands allow.
  Lanes in_each_lane(llvm::ArrayRef<Lanes> operands,
                     llvm::function_ref<Register(llvm::ArrayRef<Register>)> compute);
  Lanes load(const ir::Load &load, const Lanes &offset);
  Lanes load_unguarded(const analysis::Leaf &leaf, const Lanes &offset);
  Register gather(const ir::Load &load, const Register &base, const Register &offsets);

  Assembly &code_;
  const Processor &processor_;
  const Travel &travel_;
  int lanes_;
  Register element_;
  llvm::DenseMap<std::pair<ir::Ref, unsigned>, std::size_t> arguments_;
};

} // namespace gridfold::codegen::cpu
