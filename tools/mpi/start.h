// The command's one call into MPI. It is in a module of its own, so the command runs where there is no MPI.
#pragma once

#include <gridfold/support/ranks.h>

namespace gridfold::tool {

struct Job {
  gf_ranks ranks;
  /// Among the ranks on this machine.
  int local_rank;
  int local_size;
};

} // namespace gridfold::tool

/// MPI is finalised as the process exits.
extern "C" void gridfold_start_mpi(gridfold::tool::Job *job);
