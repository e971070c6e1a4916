"""Fused map, fold and scan kernels for NumPy, PyTorch, CuPy and JAX arrays, with planned launches.

`jit` traces a function, and `compile` takes a program's text.
"""

# ruff: noqa: I001
# fmt: off
from math import e, inf, nan, pi

from . import _core, _nvrtc, random
from ._collectives import (
    Window, backpermute, compact, compute, expand, filter, fold, fold1, foreign, gather, histogram, map,
    partition, permute, postscanl, postscanr, prescanl, prescanr, reduce_by_key, scanl, scanl1, scanl_total,
    scanr, scanr1, scanr_total, scatter, stencil,
)
from ._compiled import Options
from ._control import cond, fori_loop, while_loop
from ._core import (
    Array, Builder, CudaKernel, DeviceProfile, KernelModel, Launch, LaunchConstraints, Policy, Program,
    Resources, Run, Value, cache_info, clear_cache, gpu_count, memory_usage, parse, trim,
)
from ._creation import (
    arange, asarray, empty, empty_like, eye, from_dlpack, full, full_like, generate, linspace, ones,
    ones_like, tril, triu, zeros, zeros_like,
)
from ._dtypes import (
    DType, bfloat16, can_cast, finfo, float16, float32, float64, iinfo, int8, int16, int32, int64, isdtype,
    uint8, uint16, uint32, uint64,
)
from ._dtypes import bool_ as bool
from ._elementwise import (
    abs, acos, acosh, add, asin, asinh, atan, atan2, atanh, bitcast, bitwise_and, bitwise_invert,
    bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor, cbrt, ceil, clip, clz, copysign, cos,
    cosh, ctz, divide, equal, erf, erfc, erfinv, exp, exp2, expm1, floor, floor_divide, fma, fmod, greater,
    greater_equal, hypot, isfinite, isinf, isnan, less, less_equal, lgamma, log, log1p, log2, log10,
    logaddexp, logical_and, logical_not, logical_or, logical_xor, maximum, minimum, mulhi, multiply,
    negative, nextafter, not_equal, popcount, positive, pow, quot, reciprocal, remainder, round, rsqrt,
    sign, signbit, sin, sinh, sqrt, square, subtract, tan, tanh, trunc, where,
)
from ._errors import (
    ArgumentError, CompileError, DriverError, Error, Fault, IndexingError, InternalError, LaunchError,
    OutOfMemoryError, ProgramError, ShapeError, UnsupportedError,
)
from ._indexing import nonzero, take, take_along_axis
from ._jit import Function, Spec, jit
from ._kernels import device_profile, kernel
from ._manipulation import (
    broadcast_arrays, broadcast_shapes, broadcast_to, concat, expand_dims, flip, matrix_transpose, meshgrid,
    moveaxis, pad, permute_dims, ravel, repeat, reshape, roll, squeeze, stack, swapaxes, tile, unstack,
)
from ._order import (
    argsort, isin, merge, searchsorted, sort, sort_by, top_k, unique, unique_all, unique_counts,
    unique_inverse, unique_values,
)
from ._plans import Plan, Profile
from ._programs import Executable, compile
from ._ranks import Ranks
from ._reductions import (
    all, any, argmax, argmin, count_nonzero, cumprod, cumsum, cumulative_prod, cumulative_sum, diff, matmul,
    max, mean, min, prod, std, sum, tensordot, var, vecdot,
)
from ._sweeps import OwnKernel, Score, Sweep
from ._tables import Table
from ._tracer import Tracer, astype, result_type

__all__ = [
    "ArgumentError", "Array", "Builder", "CompileError", "CudaKernel", "DType", "DeviceProfile",
    "DriverError", "Error", "Executable", "Fault", "Function", "IndexingError", "InternalError",
    "KernelModel", "Launch", "LaunchConstraints", "LaunchError", "Options", "OutOfMemoryError", "OwnKernel",
    "Plan", "Policy", "Profile", "Program", "ProgramError", "Ranks", "Resources", "Run", "Score",
    "ShapeError", "Spec", "Sweep", "Table", "Tracer", "UnsupportedError", "Value", "Window",
    "abs", "acos", "acosh",
    "add", "all", "any", "arange", "argmax", "argmin", "argsort", "asarray", "asin", "asinh", "astype",
    "atan", "atan2", "atanh", "backpermute", "bfloat16", "bitcast", "bitwise_and", "bitwise_invert",
    "bitwise_left_shift", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "bool", "broadcast_arrays",
    "broadcast_shapes", "broadcast_to", "cache_info", "can_cast", "cbrt", "ceil", "clear_cache", "clip",
    "clz", "compact", "compile", "compute", "concat", "concatenate", "cond", "copysign", "cos", "cosh",
    "count_nonzero", "ctz", "cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "device_profile",
    "diff", "divide", "e", "empty", "empty_like", "equal", "erf", "erfc", "erfinv", "exp", "exp2", "expand",
    "expand_dims", "expm1", "eye", "filter", "finfo", "flip", "float16", "float32", "float64", "floor",
    "floor_divide", "fma", "fmod", "fold", "fold1", "foreign", "fori_loop", "from_dlpack", "full",
    "full_like", "gather", "generate", "gpu_count", "greater", "greater_equal", "histogram", "hypot",
    "iinfo", "inf", "int16", "int32", "int64", "int8", "isdtype", "isfinite", "isin", "isinf", "isnan",
    "jit", "kernel", "less", "less_equal", "lgamma", "linspace", "log", "log10", "log1p", "log2",
    "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor", "map", "matmul",
    "matrix_transpose", "max", "maximum", "mean", "memory_usage", "merge", "meshgrid", "min", "minimum",
    "moveaxis", "mulhi", "multiply", "nan", "negative", "newaxis", "nextafter", "nonzero", "not_equal",
    "ones", "ones_like", "pad", "parse", "partition", "permute", "permute_dims", "pi", "popcount",
    "positive", "postscanl", "postscanr", "pow", "prescanl", "prescanr", "prod", "quot", "random", "ravel",
    "reciprocal", "reduce_by_key", "remainder", "repeat", "reshape", "result_type", "roll", "round",
    "rsqrt", "scanl", "scanl1", "scanl_total", "scanr", "scanr1", "scanr_total", "scatter", "searchsorted",
    "sign", "signbit", "sin", "sinh", "sort", "sort_by", "sqrt", "square", "squeeze", "stack", "std",
    "stencil", "subtract", "sum", "swapaxes", "take", "take_along_axis", "tan", "tanh", "tensordot", "tile",
    "top_k", "tril", "trim", "triu", "trunc", "uint16", "uint32", "uint64", "uint8", "unique", "unique_all",
    "unique_counts", "unique_inverse", "unique_values", "unstack", "var", "vecdot", "where", "while_loop",
    "zeros", "zeros_like",
]
# fmt: on

__version__ = _core.version
newaxis = None
concatenate = concat

_nvrtc.use_wheels()
