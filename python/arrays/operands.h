// A call's arguments, as arrays on one stream.
#pragma once

#include "python/arrays/tensor.h"

#include <gridfold/ir/program.h>

namespace gridfold::python {

struct Producer;

class Operands {
public:
  struct Leaf {
    nb::object object;
    bool is_output;
    /// A number of Python's own, which takes its type from what it meets.
    bool is_weak = false;
    const Producer *producer = nullptr;
    Tensor *tensor = nullptr;
    nb::object capsule = {};
    std::optional<Imported> imported = std::nullopt;
  };

  /// Takes the arrays and numbers in nested tuples, lists and dicts.
  void add(nb::handle tree, bool is_output = false);
  /// Whether one of them is being traced. Such a call cannot be settled.
  bool is_traced() const { return is_traced_; }

  /// Picks the stream, unless one is given, and borrows the arrays on it. With no array on a GPU, the stream
  /// is on the GPU numbered `otherwise`, if any. Unless they are `kept`, the arrays serve for one launch.
  void settle(nb::handle stream, int otherwise, bool kept);
  /// Call this after enqueuing work, so that the other frameworks' streams follow it.
  void finish() const;

  const std::vector<Leaf> &leaves() const { return leaves_; }
  const std::optional<Lane> &lane() const { return lane_; }
  /// Equal for calls that need the same program, on the same device.
  nb::object key() const;

  /// An array for each port. One of a tuple type takes a leaf for each of its primitives.
  std::vector<Array> arrays(bool outputs, const std::vector<Port> &ports) const;

private:
  void add_items(nb::handle items, char bracket, bool is_output);
  void add_number(nb::handle number);
  void add_foreign(nb::handle object, const Producer &producer, bool is_output);
  void note_device(int ordinal);
  void note_stream(NamedStream stream);

  std::vector<Leaf> leaves_;
  /// The nesting, and where the leaves and the other objects are in it.
  std::string structure_;
  std::vector<nb::object> statics_;
  bool is_traced_ = false;
  int ordinal_ = host;
  /// The streams that the arrays are ready on.
  std::vector<NamedStream> streams_;
  std::optional<Lane> lane_;
  std::vector<Lane> others_;
};

} // namespace gridfold::python
