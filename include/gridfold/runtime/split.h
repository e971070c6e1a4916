// A run in pieces along one size: in turn through one device, and at once across ranks. Its results have the
// bits of a single run. docs/splitting.md is the guide.
#pragma once

#include <gridfold/runtime/executable.h>
#include <gridfold/support/ranks.h>

#include <iosfwd>
#include <variant>

namespace gridfold {

using Ranks = gf_ranks;

/// The axis along which each input and output is split, or none for one that is whole on every rank.
struct SplitAxes {
  std::vector<std::optional<int>> inputs;
  std::vector<std::optional<int>> outputs;
};

/// Throws, naming the operation, if the program does not split along that size.
GRIDFOLD_API SplitAxes split_axes(const Executable &executable, const std::string &size);

/// Where a rank's part starts, when an extent is shared out evenly at places that suit the tree of totals.
/// For `rank` equal to `ranks`, it is the extent.
GRIDFOLD_API std::int64_t even_start(std::int64_t extent, int rank, int ranks);

/// An input that is read as it is needed, such as a file.
struct Reader {
  Type type;
  Shape shape;
  /// A host array of `count` positions along `axis`, from `first`. One thread at a time calls it, which need
  /// not be the caller's.
  std::function<Array(int axis, std::int64_t first, std::int64_t count)> read;
};

/// A rank's own part of an input that is split, or all of one that is not.
using Source = std::variant<Array, Reader>;

/// Where a rank's part of a split output goes. With none of these, gridfold allocates it.
struct Sink {
  /// Host memory in the part's shape.
  std::optional<Array> array = std::nullopt;
  /// Takes each piece on the host, in any order, with its first position in the whole output. That has the
  /// extent `bound`, or at most that for a filter. One thread at a time calls it.
  std::function<void(const Array &piece, std::int64_t first, std::int64_t bound)> write = nullptr;
  /// Every rank gets the whole output.
  bool gathers = false;
};

struct Progress {
  /// From 1. A loop has more with each round.
  std::int64_t pass;
  /// Of this rank's positions.
  std::int64_t done;
  std::int64_t total;
};

struct SplitOptions {
  std::optional<Ranks> ranks = std::nullopt;
  /// Empty, or one for each output. Those of whole outputs are ignored.
  std::vector<Sink> sinks = {};
  /// The most positions in a piece, or 0 for what suits the memory. Fast math may raise it to 128.
  std::int64_t piece = 0;
  /// How many ranks share this one's device, or on the CPU its machine. Each takes a share of the free
  /// memory.
  int sharers = 1;
  /// Where intermediate arrays go, in files with no name, if they outgrow the host's memory. By default it is
  /// TMPDIR, or else /var/tmp.
  std::string scratch_folder = {};
  /// Called after each piece. If it throws, the run ends.
  std::function<void(const Progress &)> progress = nullptr;
};

/// What a rank has of an output.
struct Part {
  /// Empty if a sink has written it. It is on the host, unless an input was on the device.
  std::optional<Array> array;
  /// That of the whole output.
  Shape shape;
  /// Where the array starts along the split axis.
  std::int64_t first = 0;
};

/// Runs the program and waits for it. With ranks, all must call it, and then all succeed or all throw the
/// same error. Their parts follow one another in the order of the ranks, and may have any lengths. Work that
/// writes an input must have finished, or be on the default stream.
GRIDFOLD_API std::vector<Part> run_split(const Executable &executable, const std::string &size,
                                         const std::vector<Source> &inputs, const SplitOptions &options = {});

/// The size to split so that a run on these inputs fits the memory, or none if it fits as it is. Throws if it
/// cannot fit. Only the inputs' shapes and scalars are read.
GRIDFOLD_API std::optional<std::string> size_to_stream(const Executable &executable,
                                                       const std::vector<Source> &inputs);

/// Does some work on every rank. If it throws on any, this throws the same Error on all.
GRIDFOLD_API void together(const Ranks &ranks, const std::function<void()> &work);

/// Each rank's bytes, in order. Within `together`, it throws if another rank has failed.
GRIDFOLD_API std::vector<std::string> all_gather(const Ranks &ranks, std::string_view mine);

/// What a split run does at given sizes, on even parts.
struct SplitPlan {
  struct Crossing {
    /// As in "the totals of sum" or "a halo of input u".
    std::string what;
    /// The most that a rank contributes.
    std::size_t bytes = 0;
  };
  struct Pass {
    std::string operations;
    /// Empty if it runs once.
    std::string when;
    /// The positions along the axis, the most in a piece, and the most pieces on a rank.
    std::int64_t extent = 0;
    std::int64_t piece = 0;
    std::int64_t pieces = 0;
    std::vector<Crossing> crossings = {};
  };

  std::string size;
  int ranks = 1;
  std::vector<Pass> passes = {};
  /// What crosses after the last pass.
  std::vector<Crossing> crossings = {};
};

/// `sizes` are the values of `Program::sizes`. A filter counts at its capacity. With a profile, it plans for
/// such a GPU, and needs none.
GRIDFOLD_API SplitPlan plan_split(const Executable &executable, const std::string &size,
                                  const std::vector<std::int64_t> &sizes, int ranks = 1,
                                  const std::optional<DeviceProfile> &profile = std::nullopt);

GRIDFOLD_API std::ostream &operator<<(std::ostream &stream, const SplitPlan &plan);
GRIDFOLD_API std::string to_json(const SplitPlan &plan);

} // namespace gridfold
