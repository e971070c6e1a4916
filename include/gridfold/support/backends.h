/* The list of back ends, for C and C++ alike. */
#ifndef GRIDFOLD_BACKENDS_H
#define GRIDFOLD_BACKENDS_H

/* Each line gives a back end's name in `gridfold::Backend`, its name in `gf_backend`, their value, and its
 * `BackendEntry`. The automatic choice, whose value is 0, is the first that the machine can run. */
#define GRIDFOLD_BACKENDS(EACH)                                                                              \
  EACH(Cuda, GF_BACKEND_CUDA, 1, cuda_backend)                                                               \
  EACH(Cpu, GF_BACKEND_CPU, 3, cpu_backend)                                                                  \
  EACH(Interpreter, GF_BACKEND_INTERPRETER, 2, interpreter_backend)

#endif
