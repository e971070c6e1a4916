#pragma once

#include <gridfold/analysis/plan.h>
#include <gridfold/analysis/policy.h>
#include <gridfold/ir/program.h>
#include <gridfold/runtime/array.h>
#include <gridfold/runtime/device.h>
#include <gridfold/support/backends.h>
#include <gridfold/support/export.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gridfold {

namespace runtime {
class Compilation;
class Run;
} // namespace runtime

enum class Backend {
  Auto = 0, ///< CUDA, or the CPU back end on a machine with no GPU.
#define GRIDFOLD_ENUMERATOR(name, c_name, value, entry) name = (value),
  GRIDFOLD_BACKENDS(GRIDFOLD_ENUMERATOR)
#undef GRIDFOLD_ENUMERATOR
};

/// `Auto`, and then each back end of this build, whether or not this machine can run it.
GRIDFOLD_API std::vector<Backend> backends();

/// "auto", "cuda", "interpreter" or "cpu".
GRIDFOLD_API std::string_view name_of(Backend backend);

/// A stage of compilation.
enum class Stage {
  Ir,    ///< The program as written, in the text format.
  Fused, ///< The optimised program in the text format, with comments on its kernels.
  Cuda,  ///< The generated CUDA C++, which includes the skeletons by name.
  Ptx,
  Cubin,
  Llvm, ///< The CPU back end's kernels for this machine, in LLVM's IR.
  Asm,  ///< The same in assembly.
};

/// The caller's code for a foreign call on arrays. It runs within `Execution::launch`, with the device's
/// context current, and enqueues on `stream` the work that fills `result`. All the arrays are on the device.
using Callback =
    std::function<void(std::span<const Array> operands, const Array &result, const Stream &stream)>;

/// None of these changes a result, but for the last bits of the approximate functions if it is not native.
struct CpuOptions {
  /// The most that a kernel takes. With 0, as many as the process's affinity and quota allow.
  int threads = 0;
  /// How many elements a thread works on at a time: a power of two from 64, or 0 for what suits the cache.
  int chunk = 0;
  /// Whether code may use all that this processor has, such as AVX2, or only what all of its architecture
  /// have.
  bool is_native = true;
};

struct Options {
  Backend backend = Backend::Auto;
  /// Device 0 unless given.
  std::optional<Device> device = std::nullopt;
  Policy policy = throughput_policy;
  LaunchConstraints constraints = {};
  /// Policies for single kernels, each by its name in the plan or by its place there, from "0".
  std::map<std::string, Policy> kernel_policies = {};
  /// For foreign calls on scalars, by name: CUDA C++ that defines a function of that name.
  std::map<std::string, std::string> device_functions = {};
  /// For foreign calls on arrays, by name.
  std::map<std::string, Callback> callbacks = {};
  /// Whether a first run may use slower kernels that compile quickly, while the tuned ones are compiled in
  /// the background. The results are the same.
  bool quick_start = true;
  CpuOptions cpu = {};
  /// The most bytes that a run may take on its device, or on the CPU beside its inputs and outputs. With 0,
  /// it may take all that is free. `run` goes in pieces to keep within it.
  std::size_t device_memory = 0;
};

/// A program bound to its arrays and a stream. It owns the run's temporaries, scratch and fault word, and may
/// be dropped while its work is in flight. One thread at a time may use it.
class GRIDFOLD_API Execution {
public:
  /// Enqueues the program and returns. It may be called any number of times, and neither allocates nor waits,
  /// unless the host must take the program through its stages, and it so cannot be captured. A launch that
  /// changes kernels, after a quick start or under `autotune`, takes new scratch, and may wait for the
  /// compiler. If the stream is being captured, the graph keeps this run and its arrays alive.
  void launch();
  /// Waits for the stream, and throws a fault from any launch or replay since the last wait.
  void wait();
  /// Ready for further work on any stream. If the program can fault, this waits first, so that none is
  /// missed, unless the launch is still being captured. It waits too if an output's length is counted, and
  /// gives that output at its length.
  const std::vector<Array> &outputs();
  /// Never Auto.
  Backend backend() const;

private:
  friend struct detail::Access;
  explicit Execution(std::shared_ptr<runtime::Run> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<runtime::Run> impl_;
};

/// A program ready to run at any size. Kernels are compiled when a size first needs them. Copies are cheap,
/// and many threads may use one at once.
class GRIDFOLD_API Executable {
public:
  explicit Executable(const Program &program, const Options &options = {});

  const Program &program() const;
  /// Never Auto.
  Backend backend() const;

  /// Whether a run can be captured in a CUDA graph: it is on a GPU, no extent depends on a scalar input, and
  /// the host need read nothing back.
  bool can_capture() const;

  // `sizes` are the values of `Program::sizes`, in order.

  /// Those that these inputs would give. It reads back a scalar on a device that an extent depends on.
  std::vector<std::int64_t> sizes_of(std::vector<Array> inputs) const;
  /// The launches on a profile. This compiles the kernels, and needs no GPU.
  Plan plan(const DeviceProfile &device, const std::vector<std::int64_t> &sizes) const;
  /// The launches on this executable's own device.
  Plan plan(const std::vector<std::int64_t> &sizes) const;
  /// Compiles, loads and plans the tuned kernels for these sizes, so that no run waits for them.
  void prepare(const std::vector<std::int64_t> &sizes) const;
  /// Fills the disk cache with the kernels that a profile needs at any size. It needs no GPU.
  void precompile(const DeviceProfile &device) const;
  /// After `Fused`, all kernels as one module. With no sizes, they are the kernels for large inputs. Only
  /// CUDA's stages look at the profile.
  std::string emit(Stage stage, const DeviceProfile &device,
                   const std::vector<std::int64_t> &sizes = {}) const;
  /// A counted length, such as a filter's, gives its capacity. Any other extent that only a run can tell is
  /// -1.
  std::vector<Shape> output_shapes(const std::vector<std::int64_t> &sizes) const;

  /// Checks the arrays, copies host inputs as they are now, and allocates. `outputs` is empty, or has an
  /// array for each output where the back end runs; each is the very array that an input is, or overlaps
  /// nothing.
  Execution bind(const std::vector<Array> &inputs, const std::vector<Array> &outputs = {},
                 const std::optional<Stream> &stream = std::nullopt) const;
  /// Binds and launches. The CPU back end reads host inputs where they are, so such a run cannot be launched
  /// again. Nor can one that does not fit the device, and so is streamed through it; its outputs are on the
  /// host.
  Execution run(const std::vector<Array> &inputs, const std::vector<Array> &outputs = {},
                const std::optional<Stream> &stream = std::nullopt) const;

private:
  friend struct detail::Access;
  std::shared_ptr<runtime::Compilation> impl_;
};

} // namespace gridfold
