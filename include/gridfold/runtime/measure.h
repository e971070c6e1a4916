#pragma once

#include <gridfold/analysis/sweep.h>
#include <gridfold/runtime/cuda_kernel.h>
#include <gridfold/runtime/executable.h>
#include <gridfold/support/export.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gridfold {

struct SweepOptions {
  /// A name for the program, under which the sweep keeps its kernels.
  std::string program = {};
  // What to try; docs/sweeps.md gives the defaults. For a scan, each of `grids` is a lag.
  std::vector<int> blocks = {};
  std::vector<int> items = {};
  std::vector<std::int64_t> grids = {};
  /// More policies whose picks to time, beside the built-in ones.
  std::map<std::string, Policy> policies = {};
  /// Inputs by name. The others are random: floats in (0, 1], and integers from 1 to 100.
  std::map<std::string, Array> inputs = {};
  /// The most timed runs of a variant. A finalist gets three times as many.
  int repeats = 7;
  /// How far a float from a user's own kernel may be from the reference's, as a share of that. By default it
  /// is 1e-10 for f64, 1e-4 for f32 and 1e-2 for 16 bits. A program's launches must all give the same bits.
  std::optional<double> tolerance = std::nullopt;
  /// Called after each of a kernel's steps, when the sweep is fit to be saved. Returning false stops it.
  std::function<bool(const KernelSweep &kernel, std::size_t done, std::size_t total)> progress = nullptr;
  /// What such a float may be off by beside that.
  double absolute_tolerance = 0;
  /// Unless it is 0: once two grids of one layout, block and items have both taken this many times the best
  /// time, their other grids are left out.
  double prune = 0;
};

/// A CUDA kernel of the user's own, with blocks and a grid of one dimension. A *reference* program says what
/// it takes and what it must give. docs/own-sweeps.md is the guide.
struct OwnKernel {
  KernelFile file;
  /// For each of its parameters, the name of one of the reference's inputs, sizes or outputs. An output
  /// starts as nonsense; or with "total=0" as zeros, and with "ys=xs" as a copy of that input.
  std::vector<std::string> arguments;
  /// Macros, and their values. Each combination is a *variant*, and a kernel of its own in the sweep.
  std::map<std::string, std::vector<std::string>> parameters = {};
  /// A macro for the items per thread, which policies then choose: a power of two up to `max_items`.
  std::string items_macro = {};
  int max_items = 8;
  /// A macro for the block size. Each block is then a variant.
  std::string block_macro = {};
  /// Whether it is right under any grid. Otherwise it gets a block for each tile of block × items elements.
  bool strides = false;

  // Expressions in the text format, over the sizes and the parameters that are integers.

  /// What the tiles cover. By default it is the longest of the arrays.
  std::string elements = {};
  /// A block's dynamic shared bytes, which may depend on `block` and `items` too. By default there are none.
  std::string smem = {};
  /// Only the variants for which this holds are swept.
  std::string where = {};

  /// Judges a launch, in place of the comparison. The arrays are on the host, in the reference's order.
  std::function<bool(std::span<const Array> outputs, std::span<const Array> expected)> check = nullptr;
};

/// Times and checks the launches of each of a program's kernels on its GPU, and adds them to `sweep`. What
/// that holds already is not measured again, so this resumes. It returns false if it was stopped.
GRIDFOLD_API bool measure(Sweep &sweep, const Executable &executable, const std::vector<std::int64_t> &sizes,
                          const SweepOptions &options = {});

/// The same for each variant of a user's kernel, on the reference's GPU and with its inputs.
GRIDFOLD_API bool measure(Sweep &sweep, const OwnKernel &kernel, const Executable &reference,
                          const std::vector<std::int64_t> &sizes, const SweepOptions &options = {});

} // namespace gridfold
