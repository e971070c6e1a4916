// `gridfold run`, in pieces: on one process, or on each rank of a job.
#pragma once

#include "tools/files.h"
#include "tools/world.h"

namespace gridfold::tool {

struct PartedRun {
  const Executable &executable;
  const World &world;
  std::string size;
  int sharers;
  /// Each is whole. A rank takes its own part.
  const std::vector<Source> &inputs;
  const std::vector<std::optional<std::string>> &paths;
  /// Only rank 0 has these.
  const std::vector<std::unique_ptr<OutputFile>> &files;
};

/// Each output, whole on the host; or with no array if its file has been filled, and is yet to be committed.
std::vector<Part> run_in_parts(const PartedRun &run);

} // namespace gridfold::tool
