// Which steps a kernel has, and the LLVM module that holds them.
#pragma once

#include "analysis/fusion/kernel.h"
#include "codegen/cpu/assembly.h"
#include "codegen/cpu/processor.h"

namespace gridfold::codegen::cpu {

/// What a kernel's Measure step works out: its size if the host may not know that, the extents of its
/// coordinates, the count of its rows, its segments or the elements that it updates, and the length of a row.
/// Each is left out if there is none.
analysis::Code measures_of(const analysis::Kernel &kernel);

/// Whether a scan only places the elements that filters keep. Its columns then hold flags in place of counts.
bool is_filter(const analysis::ScanBody &body);

/// What a kernel's code depends on, of the way that it goes through its space.
struct Course {
  /// The axis that its strips lie along, unless that is the last. Rows with no coordinates count as a matrix.
  std::optional<unsigned> lane_axis;
  /// For a map: the other axis of its tiles, if it transposes; and the arrays that it is to fetch ahead.
  std::optional<unsigned> tile_axis;
  std::vector<analysis::Leaf> fetched;
  /// Whether it has so many elements that the longest steps are worth compiling.
  bool is_long;
  /// For a fold that has coordinates and writes only its totals: whether it may take rows in bands.
  bool has_bands;
};

class ModuleWriter {
public:
  explicit ModuleWriter(const Processor &processor) : processor_(processor) {}

  /// Adds a kernel that is no chain, as a symbol of its name that holds its Steps. Returns how many elements
  /// its code takes at once.
  int add(const analysis::Kernel &kernel, const Course &course);

  std::string text() const;

private:
  const Processor &processor_;
  Declarations declarations_;
  std::string definitions_;
};

} // namespace gridfold::codegen::cpu
