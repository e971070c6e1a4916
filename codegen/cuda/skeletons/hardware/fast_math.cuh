// The `f32` functions of a program with fast math: the hardware's approximations, which hide the built-in
// ones.
//
// NVRTC's own option is not used. It would let the optimiser fuse, flush and fold as each kernel happens to
// allow, so that one value had several sets of bits. An instruction in `asm` is the same everywhere.
#pragma once

#include "platform.cuh"

namespace gridfold::device {

#define GF_APPROXIMATE(name, instruction)                                                                    \
  GF_INLINE f32 name(f32 x) {                                                                                \
    f32 result;                                                                                              \
    asm(instruction ".f32 %0, %1;" : "=f"(result) : "f"(x));                                                 \
    return result;                                                                                           \
  }
GF_APPROXIMATE(root, "sqrt.approx.ftz")
GF_APPROXIMATE(rsqrtf, "rsqrt.approx.ftz")
GF_APPROXIMATE(exp2f, "ex2.approx.ftz")
GF_APPROXIMATE(log2f, "lg2.approx.ftz")
GF_APPROXIMATE(sinf, "sin.approx.ftz")
GF_APPROXIMATE(cosf, "cos.approx.ftz")
GF_APPROXIMATE(reciprocal, "rcp.approx.ftz")
#if __CUDA_ARCH__ >= 750
GF_APPROXIMATE(tanhf, "tanh.approx")
#endif
#undef GF_APPROXIMATE

GF_INLINE f32 op_quot(f32 a, f32 b) { return a * reciprocal(unknown(b)); }
GF_INLINE f32 sqrtf(f32 x) { return root(unknown(x)); }
GF_INLINE f32 expf(f32 x) { return exp2f(x * 1.44269504F); }
GF_INLINE f32 logf(f32 x) { return log2f(x) * 0.693147181F; }
GF_INLINE f32 log10f(f32 x) { return log2f(x) * 0.301029996F; }
GF_INLINE f32 powf(f32 x, f32 y) { return exp2f(y * log2f(x)); }
GF_INLINE f32 tanf(f32 x) { return op_quot(sinf(x), cosf(x)); }

} // namespace gridfold::device
