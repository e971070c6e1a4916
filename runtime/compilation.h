#pragma once

#include "runtime/binding.h"
#include "runtime/prepared.h"
#include "runtime/run.h"

namespace gridfold::runtime {

/// What an Executable is: a program, its options, and all that has been worked out for them so far.
class Compilation {
public:
  Compilation(Program program, Options options);

  const Program &program() const { return program_; }
  const ir::Program &source() const { return *source_; }
  const Options &options() const { return options_; }
  /// Null for the interpreter.
  const std::shared_ptr<Gpu> &gpu() const { return gpu_; }
  Backend backend() const { return gpu_ ? Backend::Cuda : Backend::Interpreter; }

  /// Fusion waits until a kernel is wanted, since the interpreter runs programs that have none.
  std::shared_ptr<const analysis::Schedule> schedule();
  std::shared_ptr<const Signature> signature(const ir::Sizes &sizes);
  /// Only for the CUDA back end.
  std::shared_ptr<Prepared> prepared(const ir::Sizes &sizes);

  std::shared_ptr<Run> bind(std::vector<Array> inputs, const std::vector<Array> &outputs,
                            const std::optional<Stream> &stream);

private:
  static constexpr std::size_t remembered_sizes = 64;

  Program program_;
  Options options_;
  std::shared_ptr<const ir::Program> source_;
  SizeReader read_sizes_;
  std::shared_ptr<Gpu> gpu_;
  std::mutex mutex_;
  std::shared_ptr<const analysis::Schedule> schedule_;
  Memo<ir::Sizes, const Signature> signatures_{remembered_sizes};
  Memo<ir::Sizes, Prepared> prepared_{remembered_sizes};
};

} // namespace gridfold::runtime
