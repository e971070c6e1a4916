/* A program against the C API of version 0.1. It runs on a GPU if there is one. */
#include <gridfold/c_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect_at(int holds, int line) {
  if (!holds) {
    fprintf(stderr, "the check on line %d failed; the last error was: %s\n", line, gf_last_error());
    exit(1);
  }
}
#define EXPECT(holds) expect_at(holds, __LINE__)
#define OK(call) EXPECT((call) == GF_OK)

/* Other languages hold these as numbers. */
_Static_assert(GF_OK == 0 && GF_INVALID_PROGRAM == 1 && GF_FAULT == 4 && GF_INTERNAL == 10, "statuses");
_Static_assert(GF_SCANL == 0 && GF_SCANL1 == 6 && GF_SCANR_TOTAL == 9, "scans");
_Static_assert(GF_BACKEND_CUDA == 1 && GF_BACKEND_INTERPRETER == 2 && GF_FORMAT_JSON == 1, "options");

static gf_status apply(gf_builder *builder, const gf_value *parameters, size_t count, void *name,
                       gf_value *result) {
  return gf_build_apply(builder, name, parameters, count, result);
}

static gf_status one_warp_more(const gf_kernel_model *kernel, const gf_kernel_traits *traits, int64_t n,
                               void *user, int *block, int *items, int64_t *grid) {
  (void)user;
  *block = traits->least_block + 32;
  *items = 1;
  return gf_kernel_tiles(kernel, n, *block, *items, grid);
}

/* The running sum of xs / ys, backwards. */
static gf_program *build(void) {
  gf_builder *builder;
  gf_value n, arrays[2], shares, seed, sums, total, backwards;
  gf_program *program;
  OK(gf_builder_create(&builder));
  OK(gf_build_size(builder, "n", &n));
  OK(gf_build_input(builder, "xs", "i32", &n, 1, &arrays[0]));
  OK(gf_build_input(builder, "ys", "i32", &n, 1, &arrays[1]));
  OK(gf_build_map(builder, arrays, 2, apply, "quot", &shares));
  OK(gf_build_integer(builder, "i32", 100, &seed));
  OK(gf_build_scan(builder, GF_SCANL_TOTAL, shares, seed, apply, "add", &sums, &total));
  OK(gf_build_call(builder, "reverse", &sums, 1, NULL, 0, NULL, &backwards, 1));
  OK(gf_build_output(builder, "backwards", backwards));
  OK(gf_builder_finish(builder, &program));
  gf_builder_destroy(builder);
  return program;
}

static gf_status run(const gf_executable *executable, int32_t divisor, int32_t *first) {
  int32_t values[2][3] = {{6, 12, 18}, {2, divisor, 9}};
  const int64_t n = 3;
  gf_array *inputs[2], *output, *on_host;
  gf_execution *execution;
  for (int i = 0; i < 2; ++i) {
    void *leaf = values[i];
    OK(gf_array_borrow("i32", &n, 1, &leaf, 1, NULL, &inputs[i]));
  }
  OK(gf_bind(executable, inputs, 2, NULL, 0, NULL, &execution));
  OK(gf_launch(execution));
  const gf_status status = gf_wait(execution);
  if (status == GF_OK) {
    gf_array_view view;
    OK(gf_execution_output(execution, 0, &output));
    OK(gf_array_to_host(output, NULL, &on_host));
    OK(gf_array_describe(on_host, &view));
    EXPECT(strcmp(view.type, "i32") == 0 && view.rank == 1 && view.shape[0] == 3 && !view.on_device);
    *first = *(const int32_t *)view.leaves[0];
    gf_array_destroy(on_host);
    gf_array_destroy(output);
  }
  gf_execution_destroy(execution);
  gf_array_destroy(inputs[0]);
  gf_array_destroy(inputs[1]);
  return status;
}

static void *no_memory(size_t bytes, void *stream, void *user) {
  (void)bytes, (void)stream, (void)user;
  return NULL;
}

static void never_called(void *memory, size_t bytes, void *stream, void *user) {
  (void)memory, (void)bytes, (void)stream, (void)user;
  EXPECT(0);
}

static void use_a_gpu(void) {
  int32_t value = 7;
  void *leaf = &value;
  gf_device *device, *starved;
  gf_stream *stream;
  gf_array *scalar, *there, *back;
  gf_array_view view;
  OK(gf_device_open(0, &device));
  OK(gf_stream_create(device, &stream));
  OK(gf_array_borrow("i32", NULL, 0, &leaf, 1, NULL, &scalar));
  OK(gf_device_with_allocator(device, no_memory, never_called, NULL, &starved));
  EXPECT(gf_array_to_device(scalar, starved, NULL, &there) == GF_OUT_OF_MEMORY);
  OK(gf_array_to_device(scalar, NULL, stream, &there));
  OK(gf_array_describe(there, &view));
  EXPECT(view.on_device);
  OK(gf_array_to_host(there, stream, &back));
  OK(gf_array_describe(back, &view));
  EXPECT(*(const int32_t *)view.leaves[0] == 7);
  gf_array_destroy(back);
  gf_array_destroy(there);
  gf_array_destroy(scalar);
  OK(gf_device_trim(device));
  gf_stream_destroy(stream);
  gf_device_destroy(starved);
  gf_device_destroy(device);
}

int main(void) {
  int gpus;
  gf_device *current;
  EXPECT(strchr(gf_version(), '.') != NULL);
  OK(gf_device_count(&gpus));
  /* This thread has no context. */
  EXPECT(gf_device_from_context(NULL, &current) != GF_OK);
  if (gpus > 0)
    use_a_gpu();

  gf_program *built = build(), *program;
  char *text;
  OK(gf_program_print(built, &text));
  OK(gf_program_parse(text, strlen(text), NULL, &program));
  EXPECT(gf_program_parse("output", 6, "bad.gf", &program) == GF_INVALID_PROGRAM &&
         strstr(gf_last_error(), "bad.gf"));
  gf_string_destroy(text);
  const gf_port *ports;
  size_t count;
  OK(gf_program_inputs(program, &ports, &count));
  EXPECT(count == 2 && strcmp(ports[1].name, "ys") == 0 && ports[1].rank == 1);
  OK(gf_program_sizes(program, &ports, &count));
  EXPECT(count == 1 && strcmp(ports[0].name, "n") == 0);

  gf_options *options;
  gf_executable *executable;
  OK(gf_options_create(&options));
  OK(gf_options_set_backend(options, GF_BACKEND_AUTO));
  OK(gf_options_set_policy(options, NULL, "accelerate"));
  OK(gf_options_set_policy_function(options, "0", one_warp_more, NULL));
  OK(gf_compile(program, options, &executable));
  gf_backend backend;
  int can_capture;
  OK(gf_executable_backend(executable, &backend));
  OK(gf_executable_can_capture(executable, &can_capture));
  EXPECT(backend == (gpus > 0 ? GF_BACKEND_CUDA : GF_BACKEND_CPU) && can_capture == (gpus > 0));
  const int64_t n = 1000;
  OK(gf_executable_plan(executable, "profile-1.json", &n, 1, GF_FORMAT_JSON, &text));
  EXPECT(strstr(text, "\"items_per_thread\"") != NULL);
  gf_string_destroy(text);

  int32_t first = 0;
  EXPECT(run(executable, 0, &first) == GF_FAULT);
  EXPECT(run(executable, 3, &first) == GF_OK && first == 107);
  gf_executable_destroy(executable);
  gf_options_destroy(options);
  gf_program_destroy(program);
  gf_program_destroy(built);
  return 0;
}
