"""What the tests against NumPy share. Examples are the same on every run."""

import os

import gridfold as gf
import hypothesis.extra.numpy as hnp
import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

settings.register_profile(
    "gridfold",
    max_examples=int(os.environ.get("GRIDFOLD_EXAMPLES", "15")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("gridfold")

# Each example is a new program, which the interpreter need not compile. The C++ tests hold the others to it.
BACKEND = os.environ.get("GRIDFOLD_TEST_BACKEND", "interpreter")

SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = [*SIGNED, "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]
NUMBERS = INTEGERS + FLOATS
ALL = ["bool", *NUMBERS]


def shapes(least=0, most=3, shortest=0):
    return hnp.array_shapes(min_dims=least, max_dims=most, min_side=shortest, max_side=4)


@st.composite
def arrays(draw, dtypes=ALL, shape=None, small=False):
    """Small values are whole, so that their sums are exact in any order."""
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    elements = None
    if small and dtype.kind != "b":
        elements = st.integers(0 if dtype.kind == "u" else -3, 3)
    return draw(hnp.arrays(dtype, shapes() if shape is None else shape, elements=elements, fill=st.nothing()))


def run(f, *arguments, **options):
    return gf.jit(f, backend=BACKEND, **options)(*arguments)


def check(got, wanted, ulps=0):
    if isinstance(wanted, tuple | list):
        assert len(got) == len(wanted)
        for pair in zip(got, wanted, strict=True):
            check(*pair, ulps)
        return
    got, wanted = np.asarray(got), np.asarray(wanted)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    if ulps and wanted.dtype.kind == "f":
        info = np.finfo(wanted.dtype)
        got, wanted = got.astype("f8"), wanted.astype("f8")
        np.testing.assert_allclose(got, wanted, rtol=ulps * float(info.eps), atol=ulps * float(info.tiny))
    else:
        np.testing.assert_array_equal(got, wanted)


def agree(f, *arguments, ulps=0):
    """`f` takes a module first."""
    with np.errstate(all="ignore"):
        wanted = f(np, *arguments)
    check(run(lambda *xs: f(gf, *xs), *arguments), wanted, ulps)
