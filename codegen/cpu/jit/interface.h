// All that passes between the library and the module that holds LLVM's code generator. Both come from one
// build.
#pragma once

#include <memory>
#include <string>

namespace gridfold::codegen::cpu {

/// Any number of threads may use it. It throws `std::runtime_error`.
class Jit {
public:
  /// As in "LLVM 14.0.6".
  virtual std::string version() const = 0;
  /// The passes that run before the code generator.
  virtual std::string passes() const = 0;
  virtual std::string host_name() const = 0;
  virtual std::string host_features() const = 0;

  /// Makes an object file, or else assembly, from the text of a module.
  virtual std::string compile(const std::string &module, const std::string &processor,
                              const std::string &features, bool as_object) const = 0;

  /// Links an object file against a shared library, and gives one of its symbols. The result keeps the code
  /// alive.
  virtual std::shared_ptr<const void> load(const std::string &object, const std::string &library,
                                           const std::string &symbol) const = 0;

protected:
  ~Jit() = default;
};

} // namespace gridfold::codegen::cpu

/// The module's only symbol.
extern "C" [[gnu::visibility("default")]] const gridfold::codegen::cpu::Jit *gridfold_jit();
