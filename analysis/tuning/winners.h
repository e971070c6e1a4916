// What the runtime needs of tuning files, to keep what it has timed by itself.
#pragma once

#include <gridfold/analysis/tuning.h>

#include <optional>

namespace gridfold::analysis {

/// The nearest power of two, as its exponent.
long size_class(std::int64_t n);

/// From what `to_json` writes. `source` names it in errors.
Tuning parse_tuning(const std::string &text, const std::string &source);

/// The winner's launch at another size of its class: the same cap on the grid, or for a scan the same lag. It
/// is empty if that does not fit.
std::optional<Launch> carry_over(const Tuning::Winner &winner, const KernelModel &whole,
                                 const DeviceProfile &device, std::int64_t n,
                                 const LaunchConstraints &constraints);

} // namespace gridfold::analysis
