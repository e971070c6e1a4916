/* The processes that share a run, as gridfold sees them: two collectives over host memory. <gridfold/mpi.h>
 * fills this in from a communicator, and any other library that has such collectives can do the same. */
#ifndef GRIDFOLD_SUPPORT_RANKS_H
#define GRIDFOLD_SUPPORT_RANKS_H

#include <stddef.h>

typedef struct gf_bytes {
  void *data;
  size_t size;
} gf_bytes;

/* Every rank makes the same calls in the same order, on the thread that called gridfold. Each returns 0 if it
 * succeeds. */
typedef struct gf_ranks {
  int rank;
  int size;
  void *user;
  /* `all` gets each rank's `mine`, in order. `bytes` is the same on all, and is not 0. */
  int (*all_gather)(void *user, const void *mine, void *all, size_t bytes);
  /* Rank r gets `sends[r]`, and `receives[r]` gets what rank r sends here. The two ends agree on each size.
   * Most are 0, and a rank's own always is. */
  int (*all_to_all)(void *user, const gf_bytes *sends, const gf_bytes *receives);
} gf_ranks;

#endif
