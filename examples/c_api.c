/* Builds a scan through the C API, prints its plan, and runs it. */
#include <gridfold/c_api.h>

#include <stdio.h>
#include <stdlib.h>

static void check(gf_status status) {
  if (status != GF_OK) {
    fprintf(stderr, "%s\n", gf_last_error());
    exit(1);
  }
}

static gf_status larger(gf_builder *builder, const gf_value *parameters, size_t count, void *user,
                        gf_value *result) {
  (void)user;
  return gf_build_apply(builder, "max", parameters, count, result);
}

/* gf_program_parse would make the same program from text. */
static gf_program *running_maximum(void) {
  gf_builder *builder;
  gf_value n, xs, peaks;
  gf_program *program;
  check(gf_builder_create(&builder));
  check(gf_build_size(builder, "n", &n));
  check(gf_build_input(builder, "xs", "i32", &n, 1, &xs));
  check(gf_build_scan(builder, GF_SCANL1, xs, GF_NO_VALUE, larger, NULL, &peaks, NULL));

  gf_value_view view;
  check(gf_value_describe(builder, peaks, &view));
  if (view.leaves[0] == GF_I32 && view.rank == 1 && view.extents[0] == n)
    printf("peaks: %s[n]\n", view.type);

  check(gf_build_output(builder, "peaks", peaks));
  check(gf_builder_finish(builder, &program));
  gf_builder_destroy(builder);
  return program;
}

int main(void) {
  int32_t values[] = {3, 1, 4, 1, 5};
  const int64_t n = sizeof values / sizeof values[0];
  void *leaves[] = {values};

  gf_program *program = running_maximum();
  gf_executable *executable;
  check(gf_compile(program, NULL, &executable));

  char *plan;
  check(gf_executable_plan(executable, "h100", &n, 1, GF_FORMAT_TEXT, &plan));
  fputs(plan, stdout);
  gf_string_destroy(plan);

  gf_array *input, *output, *on_host;
  gf_execution *execution;
  check(gf_array_borrow("i32", &n, 1, leaves, 1, NULL, &input));
  check(gf_bind(executable, &input, 1, NULL, 0, NULL, &execution));
  check(gf_launch(execution));
  check(gf_wait(execution));
  check(gf_execution_output(execution, 0, &output));
  check(gf_array_to_host(output, NULL, &on_host));

  gf_array_view view;
  check(gf_array_describe(on_host, &view));
  printf("running maximum:");
  for (int64_t i = 0; i < view.shape[0]; ++i)
    printf(" %d", ((const int32_t *)view.leaves[0])[i]);
  printf("\n");

  gf_array_destroy(on_host);
  gf_array_destroy(output);
  gf_array_destroy(input);
  gf_execution_destroy(execution);
  gf_executable_destroy(executable);
  gf_program_destroy(program);
  return 0;
}
