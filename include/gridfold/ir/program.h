#pragma once

#include <gridfold/ir/type.h>
#include <gridfold/support/export.h>

#include <memory>
#include <string>
#include <vector>

namespace gridfold {

namespace ir {
struct Program;
}
namespace detail {
struct Access;
}

/// One input or output of a program.
struct Port {
  std::string name;
  Type type;
  int rank;
};

/// A verified, immutable program. Copies are cheap, and any thread may use one.
class GRIDFOLD_API Program {
public:
  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;
  /// The run-time values that fix every extent: the size names in the order that the inputs first use them,
  /// then the integer scalar inputs that an extent reads.
  std::vector<std::string> sizes() const;
  /// The program as text.
  std::string str() const;

private:
  friend struct detail::Access;
  explicit Program(std::shared_ptr<const ir::Program> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const ir::Program> impl_;
};

} // namespace gridfold
