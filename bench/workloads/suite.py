"""What a set of jobs is written with: the description of a job, its data, and loops for any array module."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

Array = Any
#: torch, jax.numpy, cupy or numpy.
Module = Any
#: Of a module and the inputs, to an array or a tuple of them.
Function = Callable[..., Any]
State = tuple[Any, ...]

PEERS = ("torch", "torch.compile", "jax", "cupy")
ALL = " ".join(PEERS)
#: For jobs that are library calls, to which torch.compile adds nothing.
LIBRARIES = "torch jax cupy"

#: None until `import_peers` has imported them, so that must come before the import of any job.
torch: Module = None
jax: Module = None
jnp: Module = None


def import_peers(peers: Collection[str]) -> dict[str, Exception]:
    """Imports only what these peers need, which takes seconds. Returns those that failed."""
    global torch, jax, jnp
    # JAX would take three quarters of the GPU's memory.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    failures = {}
    for peer in peers:
        try:
            if peer == "jax":
                jax, jnp = import_module("jax"), import_module("jax.numpy")
            elif peer != "cupy":
                torch = import_module("torch")
        except Exception as error:
            failures[peer] = error
    return failures


class Data:
    """Makes a job's inputs where they will be used, with NumPy or CuPy, the same every time."""

    def __init__(self, xp: Module, small: bool) -> None:
        self.xp, self.small = xp, small
        self._random = xp.random.default_rng(1)

    def size(self, full: Any, small: Any) -> Any:
        return small if self.small else full

    def integers(self, shape: Any, low: int, high: int, dtype: Any = np.int32) -> Array:
        """From 60 random bits. They are drawn as integers, since even an f64 of CuPy's may have only 24."""
        values = self._random.integers(2**30, size=shape, dtype=np.int64)
        values <<= 30
        values |= self._random.integers(2**30, size=shape, dtype=np.int64)
        values %= high - low
        values += low
        return values.astype(dtype, copy=False)

    def uniform(self, shape: Any, low: float = 0, high: float = 1, dtype: Any = np.float32) -> Array:
        """Before scaling, a float is a multiple of 2^-24 or 2^-53 with either module, and is below 1."""
        steps = 2 ** (int(np.finfo(dtype).nmant) + 1)
        values = self.integers(shape, 0, steps, dtype)
        values *= (high - low) / steps
        values += low
        return values

    def normal(self, n: int) -> Array:
        return self._random.standard_normal(n, dtype=np.float32)

    def bf16(self, shape: Any, low: float, high: float) -> Array:
        """NumPy has no bf16, so throughout the suite a u16 array stands for one."""
        return (self.uniform(shape, low, high).view(np.uint32) >> 16).astype(np.uint16)


def length(d: Data) -> Any:
    return d.size(2**26, 3001)


def square(d: Data) -> list[Array]:
    return [d.uniform(d.size((8192, 8192), (45, 67)))]


@dataclass(frozen=True)
class Job:
    name: str
    group: str
    #: Arrays and Python integers, in the order of the program's inputs.
    inputs: Callable[[Data], Sequence[Any]]
    #: Runs on NumPy or CuPy, with every float widened to f64.
    reference: Function
    #: A key lists peers, of torch, torch.compile, jax and cupy. Another spelling is named as in "jax:csr".
    #: On a CPU, NumPy stands in for CuPy.
    peers: Mapping[str, Function]
    #: The stem of its file in programs/, if it is not the name.
    program: str = ""
    #: For each float, of its own size plus the output's root mean square. Integers must be exact.
    tolerance: float = 1e-4
    #: Untimed, from a peer's name (or "reference"), its module and the inputs, to its function's arguments.
    prepare: Callable[..., Sequence[Any]] = lambda who, m, *inputs: inputs


def cast(m: Module, x: Array, dtype: str) -> Array:
    return x.to(getattr(m, dtype)) if m is torch else x.astype(dtype)


def pad_with_zeros(m: Module, x: Array, width: int = 1) -> Array:
    return m.nn.functional.pad(x, (width, width) * x.ndim) if m is torch else m.pad(x, width)


def repeat(m: Module, rounds: int, step: Callable[..., State], *state: Any) -> State:
    if m is jnp:
        return tuple(jax.lax.fori_loop(0, rounds, lambda _, s: step(*s), state))
    for _ in range(rounds):
        state = step(*state)
    return state


def converge(m: Module, step: Callable[..., State], *state: Any) -> State:
    """`step` returns the next state, followed by whether to go on."""
    if m is jnp:
        return tuple(jax.lax.while_loop(lambda s: s[-1], lambda s: step(*s[:-1]), (*state, True))[:-1])
    going = True
    while going:
        result = step(*state)
        state, going = result[:-1], result[-1]
    return state
