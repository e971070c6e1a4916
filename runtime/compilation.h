#pragma once

#include "analysis/stages/stages.h"
#include "runtime/binding.h"
#include "runtime/prepared.h"
#include "runtime/run.h"

namespace gridfold::runtime {

class Compilation;

/// A program that is split into stages, and each of those compiled.
struct Staged {
  analysis::Staging staging;
  std::vector<std::shared_ptr<Compilation>> stages;
};

/// What an Executable is: a program, its options, and all that has been worked out for them so far.
class Compilation {
public:
  /// A stage comes with its schedule.
  Compilation(Program program, Options options, std::shared_ptr<const analysis::Schedule> schedule = nullptr);

  const Program &program() const { return program_; }
  const ir::Program &source() const { return *source_; }
  const Options &options() const { return options_; }
  /// Null for the interpreter.
  const std::shared_ptr<Gpu> &gpu() const { return gpu_; }
  Backend backend() const { return gpu_ ? Backend::Cuda : Backend::Interpreter; }

  bool is_staged() const { return is_staged_; }

  // Fusion waits until a kernel is wanted, since the interpreter runs programs that have none.

  /// Null unless it is staged.
  std::shared_ptr<const Staged> staged();
  /// Only if it is not.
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
  bool is_staged_;
  std::mutex mutex_;
  std::shared_ptr<const Staged> staged_;
  std::shared_ptr<const analysis::Schedule> schedule_;
  Memo<ir::Sizes, const Signature> signatures_{remembered_sizes};
  Memo<ir::Sizes, Prepared> prepared_{remembered_sizes};
};

} // namespace gridfold::runtime
