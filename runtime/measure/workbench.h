#pragma once

#include "runtime/compilation.h"
#include "runtime/cuda/gpu.h"
#include "runtime/cuda/timer.h"

#include <gridfold/runtime/measure.h>

namespace gridfold::runtime {

/// How far a float may be from the one that is wanted: so much of that one's size, and so much more.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

/// A program's data at some sizes, and the means to time and check a kernel on it. Making data, comparing it
/// and displacing the L2 cache are done by helpers that are gridfold programs too. All work is on one stream.
class Workbench {
public:
  /// This is a large number in every type.
  static constexpr unsigned char nonsense = 0x7b;

  Workbench(Compilation &compilation, const ir::Sizes &sizes, const SweepOptions &options);

  Compilation &compilation() const { return compilation_; }
  const Signature &signature() const { return *signature_; }
  const SweepOptions &options() const { return options_; }
  const Stream &stream() const { return stream_; }
  Gpu &gpu() const { return *detail::Access::impl(device_); }
  const DeviceProfile &profile() const { return device_.profile(); }
  const std::string &digest_of_given_inputs() const { return inputs_digest_; }

  /// The program's, which are made only when there is something to measure. Scalars are on the host.
  const std::vector<Array> &inputs();
  /// Launches it, and waits for its outputs. A fault is blamed on the inputs.
  static std::vector<Array> outputs_of(Run &run);

  /// Empties the L2 cache. That also keeps the device busy while what follows is enqueued, so the host's time
  /// is not counted.
  void displace_cache();
  // The context must be current for these two.
  void start_timer() const;
  void stop_timer() const;
  /// Waits for the timer to stop.
  double microseconds() const;

  void fill(const Array &array, unsigned char byte) const;
  /// Whether an array starts with all that another holds. All NaNs are alike.
  bool starts_with(const Array &array, const Array &wanted,
                   const std::function<Tolerance(Primitive)> &tolerance = nullptr);

private:
  Array make_input(std::size_t index);
  Array random_array(const Type &type, const Shape &shape);
  Array leaf_of(const Array &array, std::size_t leaf, std::int64_t count) const;
  const Executable &helper(const std::string &text);

  Compilation &compilation_;
  const SweepOptions &options_;
  std::shared_ptr<const Signature> signature_;
  Device device_;
  Stream stream_;
  std::string inputs_digest_;
  std::map<std::string, Executable> helpers_;
  std::uint64_t seed_ = 1;
  std::optional<std::vector<Array>> inputs_;
  std::optional<Execution> displacer_;
  Timer start_;
  Timer stop_;
};

} // namespace gridfold::runtime
