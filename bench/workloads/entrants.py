"""Puts gridfold, each peer and the copy behind one interface, over the same arrays."""

import ctypes
import gc
import re
import sys
import time
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import suite
from suite import Array, Data, Function, Job, Module

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "examples" / "python"))
import gridfold_ctypes as binding  # noqa: E402

DLPACK_UINT, DLPACK_BFLOAT, DLPACK_DTYPE_OFFSET = 1, 4, 20

#: Gives an unversioned DLPack capsule.
Export = Callable[[], object]


@dataclass(frozen=True)
class Shared:
    """A finished tensor for any `from_dlpack`. It turns u16 into bf16 and bf16 into u16."""

    export: Export
    cuda: bool

    def __dlpack__(self, *_: object, **__: object) -> object:
        capsule = self.export()
        tensor = binding.capsule_pointer(capsule, binding.UNVERSIONED.name)
        dtype = (ctypes.c_uint8 * 2).from_address(tensor + DLPACK_DTYPE_OFFSET)
        if dtype[1] == 16:
            dtype[0] = {DLPACK_UINT: DLPACK_BFLOAT, DLPACK_BFLOAT: DLPACK_UINT}.get(dtype[0], dtype[0])
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return (binding.DLPACK_CUDA if self.cuda else binding.DLPACK_CPU, 0)


class Machine:
    """Where the arrays live, in CuPy on a GPU or in NumPy, and the peers that work on them."""

    def __init__(self, device: str, peers: Collection[str], small: bool) -> None:
        self.cuda, self.small = device == "cuda", small
        try:
            self.xp: Module = import_module("cupy") if self.cuda else np
        except ImportError:
            sys.exit("run.py: --device cuda needs CuPy")
        self.missing = suite.import_peers(peers)
        self.peers = [peer for peer in peers if peer not in self.missing]
        warnings.simplefilter("ignore", UserWarning)
        if suite.torch:
            suite.torch.set_float32_matmul_precision("highest")
            suite.torch.backends.cudnn.allow_tf32 = False
        if suite.jax:
            suite.jax.config.update("jax_enable_x64", True)
            suite.jax.config.update("jax_default_matmul_precision", "highest")
            suite.jax.config.update("jax_platforms", device)

    def wait(self, _: object = None) -> None:
        if self.cuda:
            self.xp.cuda.runtime.deviceSynchronize()

    def inputs(self, job: Job) -> list[Any]:
        inputs = [
            x if isinstance(x, int) else self.xp.asarray(x) for x in job.inputs(Data(self.xp, self.small))
        ]
        self.wait()
        return inputs

    def peers_of(self, job: Job) -> Iterator[tuple[str, Function]]:
        for names, function in job.peers.items():
            for name in names.split():
                if name.partition(":")[0] in self.peers:
                    yield name if self.cuda else name.replace("cupy", "numpy"), function

    def tidy(self) -> None:
        if suite.torch:
            suite.torch.compiler.reset()
        gc.collect()
        if self.cuda:
            self.xp.get_default_memory_pool().free_all_blocks()
            if suite.torch:
                suite.torch.cuda.empty_cache()


def as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def exports_of(result: Any) -> list[Export]:
    arrays: list[Any] = [np.array(y) if isinstance(y, np.generic) else y for y in as_tuple(result)]
    return [y.__dlpack__ for y in arrays]


@dataclass
class Entrant:
    """`call` enqueues the job. `wait` and `exports` take what it returned."""

    call: Callable[[], Any]
    wait: Callable[[Any], object]
    exports: Callable[[Any], list[Export]] = exports_of

    def finish(self, calls: int = 1) -> Any:
        for _ in range(calls):
            result = self.call()
        self.wait(result)
        return result

    def seconds(self, calls: int) -> float:
        start = time.perf_counter()
        self.finish(calls)
        return time.perf_counter() - start

    def first_call(self, machine: Machine, start: float) -> tuple[float, list[Array]]:
        """The milliseconds from `start` to a finished result, and that result in the machine's arrays."""
        result = self.finish()
        milliseconds = (time.perf_counter() - start) * 1e3
        return milliseconds, [machine.xp.from_dlpack(Shared(e, machine.cuda)) for e in self.exports(result)]


class Gridfold:
    """The library, on the machine's GPU or on its CPU."""

    def __init__(self, path: Path, machine: Machine, policy: str | None) -> None:
        self.library, self.cuda, self.policy = binding.Library(path.resolve()), machine.cuda, policy
        # Held open, so that no first call pays for opening it.
        self.device = self.library.create("device", "gf_device_open", 0) if self.cuda else None

    def compile(self, text: str) -> binding.Program:
        return binding.Program(self.library, text, 0 if self.cuda else None, policy=self.policy)

    def enter(self, program: binding.Program, inputs: Sequence[Any]) -> Entrant:
        tensors: list[Any] = [np.array(x) if isinstance(x, int) else x for x in inputs]
        arrays = [self.library.borrow(Shared(x.__dlpack__, self.cuda), None) for x in tensors]
        return Entrant(
            partial(program.start, arrays), binding.Run.wait, lambda run: exports_of(run.outputs())
        )

    def load_compiler(self, machine: Machine) -> None:
        """So that the next program's first call does not pay for it. The policy may not suit this one."""
        text = "input x: f32[n]\ny = map(x, v => v + 1)\noutput y"
        program = binding.Program(self.library, text, 0 if self.cuda else None)
        self.enter(program, [machine.xp.zeros(64, np.float32)]).finish()
        # This leaves nothing to compile in the background.
        count_kernels(program, text, [np.zeros(64)])


def load_jax_compiler() -> None:
    suite.jax.jit(lambda x: x + 1)(np.zeros(64, np.float32)).block_until_ready()


def count_kernels(program: binding.Program, text: str, inputs: Sequence[Any]) -> int | None:
    """As the plan lists them, so a loop's count once. None if the back end has no plan.

    Planning also ends a quick start, so the calls after this have the tuned kernels.
    """
    sizes: dict[str, int] = {}
    declared = re.findall(r"^input (\w+): \w+(?:\[(.*)\])?", text, re.MULTILINE)
    for (name, extents), x in zip(declared, inputs, strict=True):
        sizes |= {name: x} if isinstance(x, int) else dict(zip(extents.split(", "), x.shape, strict=True))
    try:
        return len(program.plan(sizes)["kernels"])
    except binding.GridfoldError:
        return None


def enter_peer(name: str, function: Function, job: Job, inputs: Sequence[Any], machine: Machine) -> Entrant:
    torch, jax = suite.torch, suite.jax
    library = name.partition(":")[0]
    m: Module = {"jax": suite.jnp, "torch": torch, "torch.compile": torch}.get(library, machine.xp)
    if m is not machine.xp:
        inputs = [
            x if isinstance(x, int) else m.from_dlpack(Shared(x.__dlpack__, machine.cuda)) for x in inputs
        ]
    arguments = job.prepare(name, m, *inputs)
    machine.wait()
    if library == "jax":
        static = [i for i, x in enumerate(arguments) if isinstance(x, int)]
        jitted = jax.jit(partial(function, m), static_argnums=static)
        return Entrant(partial(jitted, *jax.block_until_ready(arguments)), jax.block_until_ready)
    if library == "torch.compile":
        function = torch.compile(function, dynamic=False)
    return Entrant(partial(function, m, *arguments), machine.wait)


def enter_copy(size: int, machine: Machine) -> Entrant:
    """A copy reads and writes, so one of half the bytes moves them all."""
    source, target = (machine.xp.ones(size // 2, np.uint8) for _ in range(2))
    if machine.cuda:
        return Entrant(partial(target.data.copy_from_device_async, source.data, source.nbytes), machine.wait)
    return Entrant(partial(np.copyto, target, source), machine.wait)
