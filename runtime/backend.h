// What a back end supplies: a place for memory, `prepare`, and runs that launch and wait. Checking a call,
// staging and fusion are done above it. docs/extending.md says how to add one.
#pragma once

#include "runtime/lowering.h"
#include "runtime/place.h"
#include "runtime/run.h"

namespace gridfold::runtime {

/// All the work of a run that depends only on the program and the sizes. Threads share it.
class Prepared {
public:
  virtual ~Prepared() = default;

  /// Does now what it has put off, and gives the plan that runs will follow from here on.
  virtual const Plan &finish() { return plan; }

  /// Empty on a back end that runs no kernels.
  Plan plan;
};

/// Whether an error in preparing a stage matters only to a run that reaches that stage.
inline bool is_stages_own(const Error &error) {
  return error.kind() != ErrorKind::Driver && error.kind() != ErrorKind::OutOfMemory &&
         error.kind() != ErrorKind::Internal;
}

struct SizedStage {
  std::size_t stage;
  ir::Sizes sizes;
};

/// A back end, as opened for one Executable and its stages. Threads share it.
class Executor {
public:
  virtual ~Executor() = default;

  /// Where its runs read and write.
  virtual Place &place() const = 0;

  /// Plans and compiles, at sizes that have been checked. A back end that runs kernels never gets a staged
  /// program here, only each of its stages.
  virtual std::shared_ptr<Prepared> prepare(Lowering &lowering, const ir::Sizes &sizes) const = 0;
  /// The same for a caller who is waiting for a result, so it may put work off.
  virtual std::shared_ptr<Prepared> prepare_quickly(Lowering &lowering, const ir::Sizes &sizes) const {
    return prepare(lowering, sizes);
  }

  /// Whether it can take a program with a fixed staging through its loops and conditionals by itself.
  virtual bool takes_decisions() const { return false; }
  /// Prepares all the stages of such a program as one. Null leaves them to the host at these sizes.
  virtual std::shared_ptr<Prepared> prepare_stages(const Staged &, const ir::Sizes &) const {
    return nullptr;
  }
  /// The stages that `prepare_stages` would prepare.
  virtual std::vector<SizedStage> stages_reached(const Staged &, const ir::Sizes &) const { return {}; }
  /// Whether a stage that was prepared quickly still awaits the compiler. This may wait for the stream.
  virtual bool stands_in(Prepared &, const std::optional<Stream> &) const { return false; }

  /// Makes a run of what its own `prepare` gave, on arrays that have been checked. It copies the host's
  /// inputs as they are now, unless it `runs_host_code`, and allocates the outputs if there are none.
  virtual std::shared_ptr<Run> bind(std::shared_ptr<Prepared> prepared,
                                    const std::shared_ptr<const Signature> &signature,
                                    std::vector<Array> inputs, const std::vector<Array> &outputs,
                                    const std::optional<Stream> &stream) const = 0;

  /// The plan of a program that is not prepared as one list of kernels. `join_plans` does most of it.
  virtual Plan plan(Lowering &lowering, const ir::Sizes &sizes) const = 0;
};

/// What the registry knows of a back end.
struct BackendEntry {
  Backend id;
  std::string_view name;
  /// If not, it takes each program whole and as written, with no stages and no fusion.
  bool runs_kernels;
  /// Whether a graph can capture its launches.
  bool can_capture;
  /// Whether `Backend::Auto` may choose it.
  bool (*is_available)(const Options &options);
  std::shared_ptr<const Executor> (*open)(const Options &options);
  /// Whether its kernels run on the host. It then reads each input where `bind` finds it, having been given a
  /// copy of any that it must not, and each foreign call is its fallback.
  bool runs_host_code = false;
  /// If not, the build has left it out, and `open` says so.
  bool is_built = true;
};

#define GRIDFOLD_DECLARATION(name, c_name, value, entry) extern const BackendEntry entry;
GRIDFOLD_BACKENDS(GRIDFOLD_DECLARATION)
#undef GRIDFOLD_DECLARATION

} // namespace gridfold::runtime
