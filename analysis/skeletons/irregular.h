// What a kernel does beside streaming through straight code: its loops, and its loads from scattered places.
#pragma once

#include "analysis/skeletons/description.h"

namespace gridfold::analysis::irregular {

/// The instructions in all the rounds of an element's loops.
constexpr Setting loop_cost{"loop_cost"};
/// An element's calls of the maths functions whose code is several times as long as the others'.
constexpr Setting long_calls{"long_calls"};
/// Whether lanes may take different numbers of rounds.
constexpr Setting diverges = Setting::flag("diverges");
/// An element's accesses whose place the data decides; and its further ones to those arrays, with those whose
/// place follows from its own, but is a sector or more from its neighbour's.
constexpr Setting gathers{"gathered_loads"};
constexpr Setting strides{"strided_loads"};
/// The size of the arrays that those two range over.
constexpr Setting span_bytes{"scattered_bytes", 0, std::int64_t{1} << 48};
/// What an element takes of the arrays that it reads at less of a stride, with the gaps.
constexpr Setting spaced_bytes{"spaced_bytes"};

inline constexpr std::array settings{loop_cost, long_calls, diverges,    gathers,
                                     strides,   span_bytes, spaced_bytes};

/// Sets all but `span_bytes`, and returns the leaves that count towards that.
std::vector<Leaf> describe(const Kernel &kernel, KernelTraits &traits);

/// Counts one more array towards `span_bytes`.
void add_span(KernelTraits &traits, const Shape &shape, std::size_t element_bytes);

/// For a skeleton whose order of travel follows its loads.
void forget_strides(KernelTraits &traits);

} // namespace gridfold::analysis::irregular
