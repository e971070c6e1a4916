#include "tools/mpi/start.h"

#include <gridfold/mpi.h>

#include <cstdlib>

// MPI ends the job if one of these fails.
void gridfold_start_mpi(gridfold::tool::Job *job) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  std::atexit([] { MPI_Finalize(); });
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  job->ranks = gf_mpi_ranks(MPI_COMM_WORLD);
  MPI_Comm_rank(machine, &job->local_rank);
  MPI_Comm_size(machine, &job->local_size);
  MPI_Comm_free(&machine);
}
