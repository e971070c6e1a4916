#pragma once

#include "ir/module.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gridfold::ir {

struct Output {
  std::string name;
  Ref array;
};

/// A Size that no input binds. The host works it out from the sizes before it.
struct DerivedSize {
  Ref size;
  /// It reads only sizes, has no loop and cannot fault.
  Ref value;
};

struct Program {
  std::shared_ptr<Module> module;
  std::vector<Ref> inputs;
  std::vector<Output> outputs;
  /// The scalars that fix every extent which is not computed: Size nodes, then Index nodes of rank-0 integer
  /// inputs.
  std::vector<Ref> sizes;
  bool fast_math = false;
  /// Only `derive_sizes` makes these.
  std::vector<DerivedSize> derived_sizes = {};
  /// Whether it is a stage in a loop. Its kernels then take a last argument, a gate, and do nothing if that
  /// points at false.
  bool is_gated = false;

  /// Two of the sizes, which tell a piece of a split run how the single run would round under fast math.
  struct Piece {
    Ref length;
    Ref whole_length;
  };
  std::optional<Piece> piece = std::nullopt;
};

/// The inputs, then the outputs.
std::vector<Ref> roots_of(const Program &program);

/// Every node of the program, operands first, and the inputs before all that is computed.
std::vector<Ref> nodes_of(const Program &program);

/// The arrays among `nodes_of`.
std::vector<Ref> arrays_of(const Program &program);

/// Whether an array is a scalar input that can serve as a size.
bool is_integer_input(Ref array);

/// What `Program::sizes` must hold.
std::vector<Ref> find_sizes(const Program &program);

/// Whether an extent depends on the value of a scalar input.
bool has_scalar_sizes(const Program &program);

/// The name of an entry of `Program::sizes`.
const std::string &size_name(Ref size);

/// Makes the node that stands for `kind`, whose operands have been rewritten already.
using Rule = llvm::function_ref<Ref(Module &, Kind)>;

/// Rebuilds the program bottom-up in a fresh module. The rule gets each of `nodes_of`, in that order.
Program rewrite(const Program &program, Rule rule);

/// A rewrite that changes nothing.
Program copy(const Program &program);

} // namespace gridfold::ir
