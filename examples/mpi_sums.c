/* Running sums over a vector of which each rank has a part. Try: mpirun -n 3 mpi_sums */
#include <gridfold/c_api.h>
#include <gridfold/mpi.h>

#include <stdio.h>
#include <string.h>

static const char text[] = "input xs: i32[n]\nsums = scanl1(xs, add)\noutput sums";

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const gf_ranks ranks = gf_mpi_ranks(MPI_COMM_WORLD);

  /* Parts may have any lengths. Rank 0's is empty here. */
  int32_t ones[4] = {1, 1, 1, 1};
  void *leaves[1] = {ones};
  const int64_t length = ranks.rank % 5;

  gf_program *program = NULL;
  gf_executable *executable = NULL;
  gf_array *input = NULL;
  gf_array *sums = NULL;
  gf_array *host = NULL;
  gf_array_view view;
  int64_t first = 0;
  const int is_ready = gf_program_parse(text, strlen(text), NULL, &program) == GF_OK &&
                       gf_compile(program, NULL, &executable) == GF_OK &&
                       gf_array_borrow("i32", &length, 1, leaves, 1, NULL, &input) == GF_OK;
  /* Either call gives every rank the same status. */
  gf_status status = is_ready ? gf_run_split(executable, "n", &ranks, &input, 1, &sums, &first)
                              : gf_ranks_agree(&ranks, gf_last_error());
  if (status == GF_OK)
    status = gf_array_to_host(sums, NULL, &host);
  if (status == GF_OK)
    status = gf_array_describe(host, &view);
  if (status != GF_OK)
    fprintf(stderr, "%s\n", gf_last_error());
  else if (length > 0)
    printf("rank %d: sums[%d] is %d\n", ranks.rank, (int)first, *(const int32_t *)view.leaves[0]);

  gf_array_destroy(host);
  gf_array_destroy(sums);
  gf_array_destroy(input);
  gf_executable_destroy(executable);
  gf_program_destroy(program);
  MPI_Finalize();
  return status == GF_OK ? 0 : 1;
}
