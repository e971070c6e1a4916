// The builds of a user's kernel that a sweep tries, and the expressions that describe them.
#pragma once

#include <gridfold/runtime/measure.h>

namespace gridfold::runtime {

using Macros = std::map<std::string, std::string>;
using NamedValues = std::map<std::string, std::int64_t>;

/// An integer or a condition in the text format, over named integers.
class Expression {
public:
  /// `role` is for messages.
  Expression(std::string role, std::string text, const NamedValues &names);

  std::int64_t at(const NamedValues &values) const;

private:
  Executable compiled(const NamedValues &names) const;
  [[noreturn]] void refuse(std::string_view complaint) const;

  std::string role_;
  std::string text_;
  Executable executable_;
};

/// The sizes, and the macros that are integers.
NamedValues values_of(NamedValues sizes, const Macros &macros);

/// Checks the kernel's macros, and gives each combination of their values for which `where` holds.
std::vector<Macros> variants_of(const OwnKernel &kernel, const NamedValues &sizes,
                                const std::vector<int> &blocks);

} // namespace gridfold::runtime
