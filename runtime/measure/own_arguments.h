#pragma once

#include "runtime/measure/workbench.h"

namespace gridfold::runtime {

/// The arguments of a user's kernel, from the inputs, sizes and outputs of the workbench's program. The
/// kernel gets memory of its own, with a guard behind each run of it, so that a wrong launch spoils no later
/// one.
class OwnArguments {
public:
  /// Checks the names, and makes no data yet.
  OwnArguments(const OwnKernel &kernel, Workbench &bench);

  /// Throws unless they suit parameters of these sizes in bytes.
  void check(std::span<const std::size_t> parameters) const;

  /// Those of the longest array.
  std::int64_t elements() const;
  /// Of the arrays that start with data, and of the outputs.
  std::size_t read_bytes() const;
  std::size_t written_bytes() const;

  /// Puts every array back as a launch must find it. Returns a word for each parameter, whose low bytes are
  /// its value.
  std::vector<std::uint64_t> reset();
  /// Whether the outputs hold what the program gives, and the guards are whole.
  bool are_right();

private:
  struct Argument {
    std::string name;
    Type type;
    Shape shape;
    /// The input that it is, or starts as.
    std::optional<std::size_t> input = std::nullopt;
    std::optional<std::size_t> output = std::nullopt;
    std::optional<std::int64_t> size = std::nullopt;
    /// What an output starts with, if no input.
    unsigned char filling = Workbench::nonsense;
    /// Empty for what goes by value.
    std::optional<Array> array = std::nullopt;

    bool is_pointer() const { return output || !shape.empty(); }
    std::size_t bytes() const;
  };

  Argument argument_named(const std::string &text) const;
  void allocate();
  Tolerance tolerance_for(Primitive type) const;

  const OwnKernel &kernel_;
  Workbench &bench_;
  std::vector<Argument> arguments_;
  std::optional<std::vector<Array>> expected_;
  /// The bytes of each leaf and its guard, and the guard alone.
  std::vector<Array> memory_;
  std::vector<Array> guards_;
  std::optional<Array> whole_guard_;
};

} // namespace gridfold::runtime
