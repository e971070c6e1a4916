/* gridfold's C API. docs/embedding.md is its guide, and docs/c-laboratory.md that of its laboratory.
 *
 * A function that can fail returns a status, and leaves its message for gf_last_error. It writes its results
 * only on success. Each handle that comes out is the caller's, to destroy in any order; destroying NULL does
 * nothing. Any thread may use any handle, but only one at a time a builder, an execution, or options, a sweep
 * or a tuning that is being changed. */
#ifndef GRIDFOLD_C_API_H
#define GRIDFOLD_C_API_H

#include <gridfold/support/backends.h>
#include <gridfold/support/export.h>
#include <gridfold/support/ranks.h>

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add statuses. */
typedef enum gf_status {
  GF_OK = 0,
  GF_INVALID_PROGRAM = 1,
  GF_INVALID_ARGUMENT = 2,
  GF_INVALID_SHAPE = 3,
  GF_FAULT = 4,
  GF_INVALID_LAUNCH = 5,
  GF_UNSUPPORTED = 6,
  GF_COMPILE = 7,
  GF_OUT_OF_MEMORY = 8,
  GF_DRIVER = 9,
  GF_INTERNAL = 10
} gf_status;

typedef struct gf_builder gf_builder;
typedef struct gf_program gf_program;
typedef struct gf_device gf_device;
typedef struct gf_stream gf_stream;
typedef struct gf_array gf_array;
typedef struct gf_options gf_options;
typedef struct gf_executable gf_executable;
typedef struct gf_execution gf_execution;
struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* As in "0.1.0". */
GRIDFOLD_API const char *gf_version(void);
/* The message of this thread's last failure. It is valid until its next one. */
GRIDFOLD_API const char *gf_last_error(void);
/* For each `char *` that comes out. */
GRIDFOLD_API void gf_string_destroy(char *text);

/* Building. Types are spelled as in the text format: "f32", "(i32, f64)". */

/* A scalar or an array, valid in the builder that made it. */
typedef int32_t gf_value;
#define GF_NO_VALUE (-1)

/* Later releases may add primitives. */
typedef enum gf_primitive {
  GF_BOOL = 0,
  GF_I8 = 1,
  GF_I16 = 2,
  GF_I32 = 3,
  GF_I64 = 4,
  GF_U8 = 5,
  GF_U16 = 6,
  GF_U32 = 7,
  GF_U64 = 8,
  GF_F16 = 9,
  GF_BF16 = 10,
  GF_F32 = 11,
  GF_F64 = 12
} gf_primitive;

/* A value's type and shape. Its pointers live as long as the builder. */
typedef struct gf_value_view {
  /* For an array, the type of its elements, as the functions here take it. */
  const char *type;
  /* The primitives in that type, left to right. */
  const gf_primitive *leaves;
  size_t leaf_count;
  /* 0 unless the type is a tuple. */
  size_t field_count;
  /* 0 for a scalar. */
  size_t rank;
  /* An "i64" scalar for each axis. Two extents that are the same gf_value are equal; others may still be. */
  const gf_value *extents;
  /* For each axis, its extent if that is a constant, and otherwise -1. */
  const int64_t *shape;
} gf_value_view;

/* Builds a function's body from its parameters. It is called once, before the call that takes it returns. */
typedef gf_status (*gf_function)(gf_builder *builder, const gf_value *parameters, size_t count, void *user,
                                 gf_value *result);

typedef enum gf_scan {
  GF_SCANL = 0,
  GF_SCANR = 1,
  GF_PRESCANL = 2,
  GF_PRESCANR = 3,
  GF_POSTSCANL = 4,
  GF_POSTSCANR = 5,
  GF_SCANL1 = 6,
  GF_SCANR1 = 7,
  GF_SCANL_TOTAL = 8,
  GF_SCANR_TOTAL = 9
} gf_scan;

GRIDFOLD_API gf_status gf_builder_create(gf_builder **out);
GRIDFOLD_API void gf_builder_destroy(gf_builder *builder);
GRIDFOLD_API gf_status gf_builder_finish(const gf_builder *builder, gf_program **out);
/* Of any value, a function's parameters included. */
GRIDFOLD_API gf_status gf_value_describe(gf_builder *builder, gf_value value, gf_value_view *out);

GRIDFOLD_API gf_status gf_build_size(gf_builder *builder, const char *name, gf_value *out);
GRIDFOLD_API gf_status gf_build_input(gf_builder *builder, const char *name, const char *type,
                                      const gf_value *extents, size_t rank, gf_value *out);
GRIDFOLD_API gf_status gf_build_output(gf_builder *builder, const char *name, gf_value value);
GRIDFOLD_API gf_status gf_build_fast_math(gf_builder *builder);
/* Of any primitive type. A "bool" takes 0 or 1, and a "u64" the value's bits. */
GRIDFOLD_API gf_status gf_build_integer(gf_builder *builder, const char *type, int64_t value, gf_value *out);
GRIDFOLD_API gf_status gf_build_real(gf_builder *builder, const char *type, double value, gf_value *out);
/* `op` is a name from docs/semantics.md, such as "add", "lt", "select" or "sqrt". */
GRIDFOLD_API gf_status gf_build_apply(gf_builder *builder, const char *op, const gf_value *operands,
                                      size_t count, gf_value *out);
GRIDFOLD_API gf_status gf_build_cast(gf_builder *builder, const char *type, gf_value value, gf_value *out);
GRIDFOLD_API gf_status gf_build_bitcast(gf_builder *builder, const char *type, gf_value value, gf_value *out);
GRIDFOLD_API gf_status gf_build_tuple(gf_builder *builder, const gf_value *fields, size_t count,
                                      gf_value *out);
GRIDFOLD_API gf_status gf_build_field(gf_builder *builder, gf_value value, int index, gf_value *out);
GRIDFOLD_API gf_status gf_build_index(gf_builder *builder, gf_value array, const gf_value *indices,
                                      size_t count, gf_value *out);
GRIDFOLD_API gf_status gf_build_extent(gf_builder *builder, gf_value array, int axis, gf_value *out);
GRIDFOLD_API gf_status gf_build_generate(gf_builder *builder, const gf_value *extents, size_t rank,
                                         gf_function f, void *user, gf_value *out);
GRIDFOLD_API gf_status gf_build_map(gf_builder *builder, const gf_value *arrays, size_t count, gf_function f,
                                    void *user, gf_value *out);
/* With GF_NO_VALUE for a seed, this is fold1. A non-zero `commutes` promises that the operator does. */
GRIDFOLD_API gf_status gf_build_fold(gf_builder *builder, gf_value array, gf_value seed, gf_function f,
                                     void *user, int commutes, gf_value *out);
/* GF_SCANL1 and GF_SCANR1 take GF_NO_VALUE for a seed. Only the two with a total write `total`; for others it
 * may be NULL. */
GRIDFOLD_API gf_status gf_build_scan(gf_builder *builder, gf_scan scan, gf_value array, gf_value seed,
                                     gf_function f, void *user, gf_value *out, gf_value *total);
/* The same two along any axis, which counts from 0, or back from -1. */
GRIDFOLD_API gf_status gf_build_fold_axis(gf_builder *builder, gf_value array, gf_value seed, gf_function f,
                                          void *user, int commutes, int axis, gf_value *out);
GRIDFOLD_API gf_status gf_build_scan_axis(gf_builder *builder, gf_scan scan, gf_value array, gf_value seed,
                                          gf_function f, void *user, int axis, gf_value *out,
                                          gf_value *total);
/* A scalar loop. Each function takes one parameter. */
GRIDFOLD_API gf_status gf_build_loop(gf_builder *builder, gf_value initial, gf_function condition,
                                     gf_function step, void *user, gf_value *out);
/* A loop over `count` arrays. `step` writes that many results, and so does this. If it takes an extent from
 * the data, both functions are called again with that extent unknown. */
GRIDFOLD_API gf_status gf_build_while(gf_builder *builder, const gf_value *initial, size_t count,
                                      gf_function condition, gf_function step, void *user, gf_value *out);
GRIDFOLD_API gf_status gf_build_cond(gf_builder *builder, gf_value condition, gf_value taken,
                                     gf_value otherwise, gf_value *out);
/* `fallback`, unless the options give code of your own under that name. docs/foreign.md explains. */
GRIDFOLD_API gf_status gf_build_foreign(gf_builder *builder, const char *name, const gf_value *operands,
                                        size_t count, gf_value fallback, gf_value *out);
/* Any other array operation, by its name in docs/operations.md. The operands are in the text format's order,
 * with a list's items in its place. `out_count` must be the number of its results. */
GRIDFOLD_API gf_status gf_build_call(gf_builder *builder, const char *operation, const gf_value *operands,
                                     size_t operand_count, const gf_function *functions,
                                     size_t function_count, void *user, gf_value *out, size_t out_count);

/* Programs */

/* Its strings live as long as the program's handle. */
typedef struct gf_port {
  const char *name;
  const char *type;
  size_t rank;
} gf_port;

/* `file_name` is for messages, and may be NULL. */
GRIDFOLD_API gf_status gf_program_parse(const char *text, size_t length, const char *file_name,
                                        gf_program **out);
GRIDFOLD_API void gf_program_destroy(gf_program *program);
GRIDFOLD_API gf_status gf_program_print(const gf_program *program, char **out);
GRIDFOLD_API gf_status gf_program_inputs(const gf_program *program, const gf_port **ports, size_t *count);
GRIDFOLD_API gf_status gf_program_outputs(const gf_program *program, const gf_port **ports, size_t *count);
/* The run-time values that fix every extent, in the order that planning takes them. */
GRIDFOLD_API gf_status gf_program_sizes(const gf_program *program, const gf_port **ports, size_t *count);

/* Devices and streams. A NULL gf_stream means the default stream. */

/* `stream` is a CUstream. Memory is aligned to 16 bytes; NULL means that there is none. Released memory may
 * be reused once the work that is then on `stream` has finished. */
typedef void *(*gf_allocate)(size_t bytes, void *stream, void *user);
typedef void (*gf_release)(void *memory, size_t bytes, void *stream, void *user);

GRIDFOLD_API gf_status gf_device_count(int *count);
/* The device's primary context, which the CUDA runtime and PyTorch use too. */
GRIDFOLD_API gf_status gf_device_open(int ordinal, gf_device **out);
/* A CUcontext, or for NULL the current one. It must outlive all that is made with the result. */
GRIDFOLD_API gf_status gf_device_from_context(void *context, gf_device **out);
/* `user` must outlive all that is made with the result. An executable keeps scratch between runs. */
GRIDFOLD_API gf_status gf_device_with_allocator(const gf_device *device, gf_allocate allocate,
                                                gf_release release, void *user, gf_device **out);
GRIDFOLD_API gf_status gf_device_trim(const gf_device *device);
GRIDFOLD_API void gf_device_destroy(gf_device *device);

GRIDFOLD_API gf_status gf_stream_create(const gf_device *device, gf_stream **out);
/* The caller's CUstream or cudaStream_t. Keep the handle: scratch memory is reused for each one. */
GRIDFOLD_API gf_status gf_stream_borrow(const gf_device *device, void *stream, gf_stream **out);
GRIDFOLD_API void gf_stream_destroy(gf_stream *stream);

/* Arrays. One of tuples has a row-major run of memory for each primitive in its type, left to right. */

/* Its pointers live as long as the array's handle. */
typedef struct gf_array_view {
  const char *type;
  const int64_t *shape;
  size_t rank;
  void *const *leaves;
  size_t leaf_count;
  int on_device;
} gf_array_view;

/* The caller's memory: on `device`, or for NULL on the host. It must outlive the work that uses it. */
GRIDFOLD_API gf_status gf_array_borrow(const char *type, const int64_t *shape, size_t rank,
                                       void *const *leaves, size_t leaf_count, const gf_device *device,
                                       gf_array **out);
/* On success the array owns the tensor, and calls its deleter once no handle and no work of gridfold's uses
 * it. A read-only tensor cannot be an output. A NULL `device` means the primary context of the tensor's. */
GRIDFOLD_API gf_status gf_array_from_dlpack_versioned(struct DLManagedTensorVersioned *tensor,
                                                      const gf_device *device, gf_array **out);
/* The data is ready for work on `consumer`, which must exist until the tensor's deleter is called. */
GRIDFOLD_API gf_status gf_array_to_dlpack_versioned(const gf_array *array, size_t leaf,
                                                    const gf_stream *consumer,
                                                    struct DLManagedTensorVersioned **out);
/* The same for unversioned tensors. These have no flags, so a read-only array cannot become one. */
GRIDFOLD_API gf_status gf_array_from_dlpack(struct DLManagedTensor *tensor, const gf_device *device,
                                            gf_array **out);
GRIDFOLD_API gf_status gf_array_to_dlpack(const gf_array *array, size_t leaf, const gf_stream *consumer,
                                          struct DLManagedTensor **out);
/* A view of a row-major array, which can be an input. `strides` and `offset` count that array's elements. */
GRIDFOLD_API gf_status gf_array_strided(const gf_array *array, const int64_t *shape, const int64_t *strides,
                                        size_t rank, int64_t offset, gf_array **out);
/* Writes one for each axis, in elements. */
GRIDFOLD_API gf_status gf_array_strides(const gf_array *array, int64_t *strides);
/* The result is row-major. */
GRIDFOLD_API gf_status gf_array_to_host(const gf_array *array, const gf_stream *stream, gf_array **out);
/* To `stream`'s device. `device` is read only if `stream` is NULL, and gives its default stream. */
GRIDFOLD_API gf_status gf_array_to_device(const gf_array *array, const gf_device *device,
                                          const gf_stream *stream, gf_array **out);
GRIDFOLD_API gf_status gf_array_describe(const gf_array *array, gf_array_view *out);
GRIDFOLD_API void gf_array_destroy(gf_array *array);

/* Launch policies. docs/planning.md explains the terms. */

/* A kernel on a device. It, and all that comes from it, lasts for one call of a policy. */
typedef struct gf_kernel_model gf_kernel_model;

/* Later releases may add members at the end. */
typedef struct gf_kernel_traits {
  const char *name;
  /* As in "map", "fold" or "scan". */
  const char *skeleton;
  int least_block;
  int max_items;
  int vector_width;
  size_t read_bytes;
  size_t written_bytes;
  size_t accumulator_bytes;
  int element_cost;
  int sm_count;
  /* The largest block that the device, the constraints and a user's own kernel allow. */
  int max_block;
} gf_kernel_traits;

/* Sets the launch over `n` elements. It may be called from several threads at once. */
typedef gf_status (*gf_policy)(const gf_kernel_model *kernel, const gf_kernel_traits *traits, int64_t n,
                               void *user, int *block, int *items_per_thread, int64_t *grid);

GRIDFOLD_API gf_status gf_kernel_layouts(const gf_kernel_model *kernel, int *out);
/* From here on, the traits that the policy was given, its questions and its answer are of that layout. */
GRIDFOLD_API gf_status gf_kernel_choose_layout(const gf_kernel_model *kernel, int index);
GRIDFOLD_API gf_status gf_kernel_tiles(const gf_kernel_model *kernel, int64_t n, int block, int items,
                                       int64_t *out);
/* On each SM. */
GRIDFOLD_API gf_status gf_kernel_active_blocks(const gf_kernel_model *kernel, int block, int items, int *out);
GRIDFOLD_API gf_status gf_kernel_dynamic_smem(const gf_kernel_model *kernel, int block, int items,
                                              size_t *out);
/* For each thread. */
GRIDFOLD_API gf_status gf_kernel_registers(const gf_kernel_model *kernel, int items, int *out);
/* The variable-smem query's block, or 0 if nothing fits. */
GRIDFOLD_API gf_status gf_kernel_best_block(const gf_kernel_model *kernel, int items, int *out);

/* Compiling, planning and running */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name. */
#define GRIDFOLD_ENUMERATOR(name, c_name, value, entry) , c_name = (value)
typedef enum gf_backend { GF_BACKEND_AUTO = 0 GRIDFOLD_BACKENDS(GRIDFOLD_ENUMERATOR) } gf_backend;
#undef GRIDFOLD_ENUMERATOR
typedef enum gf_format { GF_FORMAT_TEXT = 0, GF_FORMAT_JSON = 1 } gf_format;

GRIDFOLD_API gf_status gf_options_create(gf_options **out);
GRIDFOLD_API gf_status gf_options_set_backend(gf_options *options, gf_backend backend);
GRIDFOLD_API gf_status gf_options_set_device(gf_options *options, const gf_device *device);
/* The most that a kernel takes on the CPU back end. With 0, as many as the process's affinity and quota
 * allow. */
GRIDFOLD_API gf_status gf_options_set_threads(gf_options *options, int threads);
/* `policy` is spelled as on the command line, such as "accelerate", "fixed:block=256,items=4" or
 * "tuned:FILE". `kernel` is a kernel's name in the plan or its place there, from "0", or NULL for all that
 * have no other. */
GRIDFOLD_API gf_status gf_options_set_policy(gf_options *options, const char *kernel, const char *policy);
/* Your own. `user` must outlive all that is compiled with these options. */
GRIDFOLD_API gf_status gf_options_set_policy_function(gf_options *options, const char *kernel,
                                                      gf_policy policy, void *user);
/* For foreign calls on scalars: CUDA C++ that defines a function of that name. It is copied. */
GRIDFOLD_API gf_status gf_options_set_device_function(gf_options *options, const char *name,
                                                      const char *source);
/* Enqueues the work that fills `result`. All the arrays are on the device, and `native_stream` is the
 * CUstream of `stream`. The handles are lent for the call. gf_launch returns its status, if that is not
 * GF_OK. */
typedef gf_status (*gf_callback)(gf_array *const *operands, size_t count, gf_array *result,
                                 const gf_stream *stream, void *native_stream, void *user);
/* For foreign calls on arrays. `user` must outlive all that is compiled with these options. */
GRIDFOLD_API gf_status gf_options_set_callback(gf_options *options, const char *name, gf_callback callback,
                                               void *user);
GRIDFOLD_API void gf_options_destroy(gf_options *options);

/* `options` may be NULL. Kernels are compiled when a size first needs them. */
GRIDFOLD_API gf_status gf_compile(const gf_program *program, const gf_options *options, gf_executable **out);
GRIDFOLD_API void gf_executable_destroy(gf_executable *executable);
GRIDFOLD_API gf_status gf_executable_backend(const gf_executable *executable, gf_backend *out);
GRIDFOLD_API gf_status gf_executable_can_capture(const gf_executable *executable, int *out);
/* For a profile such as "h100", or the path of one, with no GPU; or for NULL, on the executable's own
 * device, which also prepares it. */
GRIDFOLD_API gf_status gf_executable_plan(const gf_executable *executable, const char *profile,
                                          const int64_t *sizes, size_t count, gf_format format, char **out);
/* `shape` has room for the output's rank. */
GRIDFOLD_API gf_status gf_executable_output_shape(const gf_executable *executable, const int64_t *sizes,
                                                  size_t count, size_t output, int64_t *shape);

/* With no outputs, gridfold allocates them. One may be the very array that an input is. Host inputs are
 * copied now. */
GRIDFOLD_API gf_status gf_bind(const gf_executable *executable, gf_array *const *inputs, size_t input_count,
                               gf_array *const *outputs, size_t output_count, const gf_stream *stream,
                               gf_execution **out);
/* Binds and launches. The CPU back end reads host inputs where they are, so such a run cannot be launched
 * again. */
GRIDFOLD_API gf_status gf_run(const gf_executable *executable, gf_array *const *inputs, size_t input_count,
                              gf_array *const *outputs, size_t output_count, const gf_stream *stream,
                              gf_execution **out);
/* Enqueues the program, any number of times. This neither allocates nor waits, unless the host must take
 * the program through its stages. A launch that changes kernels, after a quick start or under `autotune`,
 * takes new scratch, and may wait for the compiler. */
GRIDFOLD_API gf_status gf_launch(gf_execution *execution);
/* Waits for the stream. GF_FAULT reports a fault from any launch or replay since the last wait. */
GRIDFOLD_API gf_status gf_wait(gf_execution *execution);
/* If the program can fault or counts a length, this waits first. */
GRIDFOLD_API gf_status gf_execution_output(gf_execution *execution, size_t index, gf_array **out);
GRIDFOLD_API void gf_execution_destroy(gf_execution *execution);
/* Runs the program twice on its GPU or on the CPU, and gives each kernel's time as `gridfold run --profile`
 * does. */
GRIDFOLD_API gf_status gf_profile_run(const gf_executable *executable, gf_array *const *inputs,
                                      size_t input_count, const gf_stream *stream, gf_format format,
                                      char **out);

/* Runs in pieces, as docs/splitting.md has them */

/* The most that a run may take on its device, or 0 for all that is free. gf_run streams to keep within it. */
GRIDFOLD_API gf_status gf_options_set_device_memory(gf_options *options, size_t bytes);
/* For each input and each output, the axis that `size` splits, or -1 if it is whole on every rank. */
GRIDFOLD_API gf_status gf_split_axes(const gf_executable *executable, const char *size, int *inputs,
                                     int *outputs);
/* Every rank calls this with its own parts, and all get the same status. With NULL for `ranks`, it streams.
 * `outputs` has room for this rank's part of each output, and `firsts`, unless it is NULL, for where each
 * starts. */
GRIDFOLD_API gf_status gf_run_split(const gf_executable *executable, const char *size, const gf_ranks *ranks,
                                    gf_array *const *inputs, size_t input_count, gf_array **outputs,
                                    int64_t *firsts);
/* Fails on every rank if any has a complaint that is not NULL. A rank that has failed to get ready calls this
 * in place of gf_run_split, which then fails on the others. */
GRIDFOLD_API gf_status gf_ranks_agree(const gf_ranks *ranks, const char *complaint);

/* Device profiles, as the JSON of docs/profiles.md */

/* The built-in profiles' names, each followed by a newline. */
GRIDFOLD_API gf_status gf_profile_names(char **out);
/* Of a name such as "h100", or the path of a file. */
GRIDFOLD_API gf_status gf_profile_describe(const char *profile, char **out);
GRIDFOLD_API gf_status gf_device_describe(const gf_device *device, char **out);

/* Occupancy and launches for any kernel. docs/any-kernel.md explains the terms. */

typedef struct gf_cuda_kernel gf_cuda_kernel;
typedef struct gf_bounds gf_bounds;

/* A kernel in a cubin, PTX or CUDA source file. */
typedef struct gf_kernel_file {
  const char *path;
  /* NULL for the file's only kernel. */
  const char *name;
  /* NVRTC's. */
  const char *const *options;
  size_t option_count;
} gf_kernel_file;

typedef struct gf_resources {
  int registers;
  size_t static_smem;
  size_t local_bytes;
  int barriers;
} gf_resources;

typedef enum gf_cache_preference {
  GF_PREFER_NONE = 0,
  GF_PREFER_SHARED = 1,
  GF_PREFER_L1 = 2,
  GF_PREFER_EQUAL = 3
} gf_cache_preference;

typedef struct gf_kernel_attributes {
  gf_resources resources;
  size_t constant_bytes;
  int max_threads;
  int required_threads;
  int ptx_version;
  int binary_version;
  int cache_mode_ca;
  size_t max_dynamic_smem;
  int carve_out;
  gf_cache_preference cache_preference;
} gf_kernel_attributes;

/* Later releases may add limiters, below GF_MAX_LIMITERS. */
typedef enum gf_limiter {
  GF_LIMIT_WARPS = 0,
  GF_LIMIT_REGISTERS = 1,
  GF_LIMIT_SHARED_MEMORY = 2,
  GF_LIMIT_BLOCKS = 3,
  GF_LIMIT_BARRIERS = 4,
  GF_LIMIT_BLOCK_SIZE = 5
} gf_limiter;
#define GF_MAX_LIMITERS 16

typedef struct gf_margin {
  int registers;
  size_t smem;
} gf_margin;

typedef struct gf_residency {
  /* On an SM, and on the whole device. */
  int active_blocks;
  int device_blocks;
  double occupancy;
  /* Bit i is set if gf_limiter i binds. */
  unsigned limiters;
  /* The blocks that each gf_limiter alone would allow, or -1 if the kernel does not use it. */
  int limits[GF_MAX_LIMITERS];
  int registers_per_block;
  size_t smem_per_block;
  gf_margin headroom;
  /* All 0 if no saving would fit another block. */
  gf_margin next_step;
} gf_residency;

/* A block's dynamic shared bytes. */
typedef size_t (*gf_smem_function)(int block, void *user);

/* In this and the next, a limit of 0 is none. */
typedef struct gf_kernel_constraints {
  int min_block;
  int max_block;
  double smem_per_thread;
  size_t smem_per_block;
  size_t max_dynamic_smem;
} gf_kernel_constraints;

typedef struct gf_launch_wishes {
  /* With 0, `ratio` picks among the preferred sizes. */
  int block;
  double ratio;
  int64_t max_blocks;
  int max_waves;
} gf_launch_wishes;

typedef struct gf_kernel_launch {
  int block;
  int grid;
  size_t dynamic_smem;
  size_t total_smem;
  int64_t desired_blocks;
  int concurrent_blocks;
} gf_kernel_launch;

/* `profile` is a name such as "h100", or the path of one. These two need no GPU. */
GRIDFOLD_API gf_status gf_cuda_kernel_from_resources(const gf_resources *resources, const char *profile,
                                                     gf_cuda_kernel **out);
GRIDFOLD_API gf_status gf_cuda_kernel_from_file(const gf_kernel_file *file, const char *profile,
                                                gf_cuda_kernel **out);
GRIDFOLD_API gf_status gf_cuda_kernel_load(const gf_kernel_file *file, const gf_device *device,
                                           gf_cuda_kernel **out);
/* A CUfunction in that device's context. It must outlive the result. */
GRIDFOLD_API gf_status gf_cuda_kernel_from_function(void *function, const gf_device *device,
                                                    gf_cuda_kernel **out);
GRIDFOLD_API void gf_cuda_kernel_destroy(gf_cuda_kernel *kernel);
/* The CUfunction, or NULL on a profile. Keep the handle until your launches have finished. */
GRIDFOLD_API gf_status gf_cuda_kernel_native(const gf_cuda_kernel *kernel, void **out);
GRIDFOLD_API gf_status gf_cuda_kernel_attributes(const gf_cuda_kernel *kernel, gf_kernel_attributes *out);
GRIDFOLD_API gf_status gf_cuda_kernel_set_max_dynamic_smem(gf_cuda_kernel *kernel, size_t bytes);
GRIDFOLD_API gf_status gf_cuda_kernel_set_carve_out(gf_cuda_kernel *kernel, int percent);
GRIDFOLD_API gf_status gf_cuda_kernel_set_cache_preference(gf_cuda_kernel *kernel,
                                                           gf_cache_preference preference);
/* `why_not` may be NULL. It gets a sentence if no block fits, and otherwise an empty string. */
GRIDFOLD_API gf_status gf_cuda_kernel_residency(const gf_cuda_kernel *kernel, int block, size_t dynamic_smem,
                                                gf_residency *out, char **why_not);
/* The optimal-block-size query. Both results are 0 if nothing fits. `smem` may be NULL, and `block_limit` 0.
 */
GRIDFOLD_API gf_status gf_cuda_kernel_best_block(const gf_cuda_kernel *kernel, gf_smem_function smem,
                                                 void *user, int block_limit, int *block, int *min_grid);
/* `constraints` may be NULL. */
GRIDFOLD_API gf_status gf_cuda_kernel_bounds(const gf_cuda_kernel *kernel,
                                             const gf_kernel_constraints *constraints, gf_bounds **out);
GRIDFOLD_API void gf_bounds_destroy(gf_bounds *bounds);
GRIDFOLD_API gf_status gf_bounds_range(const gf_bounds *bounds, int *min_block, int *max_block);
/* The sizes live as long as the handle. */
GRIDFOLD_API gf_status gf_bounds_preferred(const gf_bounds *bounds, const int **blocks, size_t *count);
/* NULL wishes are a ratio of 0.5. */
GRIDFOLD_API gf_status gf_bounds_launch(const gf_bounds *bounds, int64_t n, const gf_launch_wishes *wishes,
                                        gf_kernel_launch *out);

/* Sweeps, scores and tuning. docs/sweeps.md explains the terms. */

typedef struct gf_sweep gf_sweep;
typedef struct gf_sweep_options gf_sweep_options;
typedef struct gf_own_kernel gf_own_kernel;
typedef struct gf_score gf_score;
typedef struct gf_tuning gf_tuning;

typedef struct gf_timing {
  int block;
  int items_per_thread;
  int64_t grid;
  double microseconds;
  int layout;
} gf_timing;

/* One kernel at one size. Its strings last until the sweep changes. */
typedef struct gf_swept_kernel {
  const char *program;
  const char *name;
  int64_t elements;
  size_t launches;
  size_t wrong;
  int complete;
  /* All 0 if no launch was right. */
  gf_timing best;
  /* Whether it is the fastest variant of a user's kernel at its sizes. It is 0 in a report of progress. */
  int fastest_variant;
} gf_swept_kernel;

/* Called after each of a kernel's steps. It may read or save the sweep, and returns 0 to stop it. */
typedef int (*gf_progress)(const gf_swept_kernel *kernel, size_t done, size_t total, void *user);

GRIDFOLD_API gf_status gf_sweep_options_create(gf_sweep_options **out);
GRIDFOLD_API void gf_sweep_options_destroy(gf_sweep_options *options);
/* The name under which the sweep keeps the kernels. */
GRIDFOLD_API gf_status gf_sweep_options_set_program(gf_sweep_options *options, const char *name);
/* What to try. A count of 0 stands for the defaults. */
GRIDFOLD_API gf_status gf_sweep_options_set_blocks(gf_sweep_options *options, const int *blocks,
                                                   size_t count);
GRIDFOLD_API gf_status gf_sweep_options_set_items(gf_sweep_options *options, const int *items_per_thread,
                                                  size_t count);
GRIDFOLD_API gf_status gf_sweep_options_set_grids(gf_sweep_options *options, const int64_t *grids,
                                                  size_t count);
/* More policies whose picks to time. Here and below, `user` must outlive the uses of the handle. */
GRIDFOLD_API gf_status gf_sweep_options_add_policy(gf_sweep_options *options, const char *policy);
GRIDFOLD_API gf_status gf_sweep_options_add_policy_function(gf_sweep_options *options, const char *name,
                                                            gf_policy policy, void *user);
/* The other inputs are random. */
GRIDFOLD_API gf_status gf_sweep_options_set_input(gf_sweep_options *options, const char *name,
                                                  const gf_array *array);
GRIDFOLD_API gf_status gf_sweep_options_set_repeats(gf_sweep_options *options, int repeats);
GRIDFOLD_API gf_status gf_sweep_options_set_prune(gf_sweep_options *options, double factor);
/* For the floats of a user's own kernel. */
GRIDFOLD_API gf_status gf_sweep_options_set_tolerance(gf_sweep_options *options, double relative,
                                                      double absolute);
GRIDFOLD_API gf_status gf_sweep_options_set_progress(gf_sweep_options *options, gf_progress progress,
                                                     void *user);

/* A user's own kernel, as in docs/own-sweeps.md. All strings are copied. */

typedef enum gf_own_expression { GF_OWN_ELEMENTS = 0, GF_OWN_SMEM = 1, GF_OWN_WHERE = 2 } gf_own_expression;
/* Returns non-zero if a launch's outputs are right. The arrays are on the host, and lent for the call. */
typedef int (*gf_check)(gf_array *const *outputs, gf_array *const *expected, size_t count, void *user);

GRIDFOLD_API gf_status gf_own_kernel_create(const gf_kernel_file *file, const char *const *arguments,
                                            size_t count, gf_own_kernel **out);
GRIDFOLD_API void gf_own_kernel_destroy(gf_own_kernel *kernel);
GRIDFOLD_API gf_status gf_own_kernel_set_parameter(gf_own_kernel *kernel, const char *macro,
                                                   const char *const *values, size_t count);
GRIDFOLD_API gf_status gf_own_kernel_set_items_macro(gf_own_kernel *kernel, const char *macro, int max_items);
GRIDFOLD_API gf_status gf_own_kernel_set_block_macro(gf_own_kernel *kernel, const char *macro);
GRIDFOLD_API gf_status gf_own_kernel_set_strides(gf_own_kernel *kernel, int strides);
GRIDFOLD_API gf_status gf_own_kernel_set_expression(gf_own_kernel *kernel, gf_own_expression which,
                                                    const char *expression);
GRIDFOLD_API gf_status gf_own_kernel_set_check(gf_own_kernel *kernel, gf_check check, void *user);

typedef enum gf_export { GF_EXPORT_JSON = 0, GF_EXPORT_CSV = 1, GF_EXPORT_T4 = 2 } gf_export;

GRIDFOLD_API gf_status gf_sweep_create(gf_sweep **out);
GRIDFOLD_API gf_status gf_sweep_load(const char *path, gf_sweep **out);
/* The file appears whole or not at all. It replaces nothing but a sweep. */
GRIDFOLD_API gf_status gf_sweep_save(const gf_sweep *sweep, const char *path);
/* The JSON is what gf_sweep_save writes, and has every timing. */
GRIDFOLD_API gf_status gf_sweep_export(const gf_sweep *sweep, gf_export format, char **out);
GRIDFOLD_API void gf_sweep_destroy(gf_sweep *sweep);
GRIDFOLD_API gf_status gf_sweep_kernel_count(const gf_sweep *sweep, size_t *out);
GRIDFOLD_API gf_status gf_sweep_kernel(const gf_sweep *sweep, size_t index, gf_swept_kernel *out);
/* Adds what the sweep lacks of a program's kernels, and keeps that even on failure. `options` may be NULL.
 * `finished` gets 0 if the sweep was stopped, and may be NULL too. */
GRIDFOLD_API gf_status gf_sweep_measure(gf_sweep *sweep, const gf_executable *executable,
                                        const int64_t *sizes, size_t count, const gf_sweep_options *options,
                                        int *finished);
GRIDFOLD_API gf_status gf_sweep_measure_own(gf_sweep *sweep, const gf_own_kernel *kernel,
                                            const gf_executable *reference, const int64_t *sizes,
                                            size_t count, const gf_sweep_options *options, int *finished);

typedef struct gf_score_summary {
  /* Of the regrets, and 0 if no case has one. */
  double geometric_mean;
  double worst;
  size_t measured;
  size_t estimated;
  size_t unmeasured;
} gf_score_summary;

/* These need no GPU. With a non-zero `estimate`, a launch that was not measured gets an estimated regret. */
GRIDFOLD_API gf_status gf_sweep_score(const gf_sweep *sweep, const char *policy, int estimate,
                                      gf_score **out);
GRIDFOLD_API gf_status gf_sweep_score_function(const gf_sweep *sweep, gf_policy policy, void *user,
                                               int estimate, gf_score **out);
GRIDFOLD_API gf_status gf_score_summarise(const gf_score *score, gf_score_summary *out);
/* With every case, as `gridfold score --json` has it. */
GRIDFOLD_API gf_status gf_score_to_json(const gf_score *score, char **out);
GRIDFOLD_API void gf_score_destroy(gf_score *score);

GRIDFOLD_API gf_status gf_tuning_create(gf_tuning **out);
GRIDFOLD_API gf_status gf_tuning_load(const char *path, gf_tuning **out);
/* Takes the winner of each of the sweep's complete kernels. `added` may be NULL. */
GRIDFOLD_API gf_status gf_tuning_add(gf_tuning *tuning, const gf_sweep *sweep, size_t *added);
/* As gf_sweep_save. The policy "tuned:FILE" reads it. */
GRIDFOLD_API gf_status gf_tuning_save(const gf_tuning *tuning, const char *path);
GRIDFOLD_API gf_status gf_tuning_to_json(const gf_tuning *tuning, char **out);
/* Gives all kernels that have no other policy the tuned one, from a copy. */
GRIDFOLD_API gf_status gf_options_set_tuning(gf_options *options, const gf_tuning *tuning);
GRIDFOLD_API void gf_tuning_destroy(gf_tuning *tuning);

#ifdef __cplusplus
}
#endif

#endif
