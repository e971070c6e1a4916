/* gridfold's ranks, from an MPI communicator, for C and C++. It is all inline, so it works with whichever MPI
 * your program uses, and the library links none. */
#ifndef GRIDFOLD_MPI_H
#define GRIDFOLD_MPI_H

#include <gridfold/support/ranks.h>

#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>

/* NOLINTBEGIN(modernize-use-nullptr, performance-no-int-to-ptr): this is C. */

/* MPI counts in `int`, so a run of memory travels as one value of a type that spans it. */
static inline MPI_Datatype gf_mpi_span(MPI_Aint start, size_t bytes) {
  const size_t unit = (size_t)1 << 30;
  const int counts[2] = {(int)(bytes / unit), (int)(bytes % unit)};
  const MPI_Aint places[2] = {start, start + (MPI_Aint)(bytes / unit * unit)};
  MPI_Datatype parts[2] = {MPI_BYTE, MPI_BYTE};
  MPI_Datatype span = MPI_DATATYPE_NULL;
  MPI_Type_contiguous((int)unit, MPI_BYTE, &parts[0]);
  MPI_Type_create_struct(2, counts, places, parts, &span);
  MPI_Type_commit(&span);
  MPI_Type_free(&parts[0]);
  return span;
}

static inline int gf_mpi_all_gather(void *user, const void *mine, void *all, size_t bytes) {
  MPI_Comm communicator = MPI_Comm_f2c((MPI_Fint)(intptr_t)user);
  if (bytes <= INT32_MAX)
    return MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, communicator);
  MPI_Datatype span = gf_mpi_span(0, bytes);
  const int status = MPI_Allgather(mine, 1, span, all, 1, span, communicator);
  MPI_Type_free(&span);
  return status;
}

static inline int gf_mpi_all_to_all(void *user, const gf_bytes *sends, const gf_bytes *receives) {
  MPI_Comm communicator = MPI_Comm_f2c((MPI_Fint)(intptr_t)user);
  int size = 0;
  MPI_Comm_size(communicator, &size);
  /* Those of the sends, those of the receives, and the displacements, which are all 0. */
  int *counts = (int *)calloc(3 * (size_t)size, sizeof(int));
  MPI_Datatype *types = (MPI_Datatype *)calloc(2 * (size_t)size, sizeof(MPI_Datatype));
  int status = MPI_ERR_NO_MEM;
  if (counts && types) {
    for (int i = 0; i < 2 * size; ++i) {
      const gf_bytes run = i < size ? sends[i] : receives[i - size];
      MPI_Aint start = 0;
      MPI_Get_address(run.data, &start);
      counts[i] = run.size > 0 ? 1 : 0;
      types[i] = run.size > 0 ? gf_mpi_span(start, run.size) : MPI_BYTE;
    }
    status = MPI_Alltoallw(MPI_BOTTOM, counts, counts + (2 * size), types, MPI_BOTTOM, counts + size,
                           counts + (2 * size), types + size, communicator);
    for (int i = 0; i < 2 * size; ++i)
      if (counts[i] > 0)
        MPI_Type_free(&types[i]);
  }
  free(counts);
  free((void *)types);
  return status;
}

/* gridfold makes only collective calls on the communicator, so it meets none of your messages. */
static inline gf_ranks gf_mpi_ranks(MPI_Comm communicator) {
  gf_ranks ranks = {0, 1, (void *)(intptr_t)MPI_Comm_c2f(communicator), gf_mpi_all_gather, gf_mpi_all_to_all};
  MPI_Comm_rank(communicator, &ranks.rank);
  MPI_Comm_size(communicator, &ranks.size);
  return ranks;
}

/* NOLINTEND(modernize-use-nullptr, performance-no-int-to-ptr) */

#endif
