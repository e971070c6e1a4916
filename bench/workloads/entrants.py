"""Puts gridfold, each peer and the copy behind one interface, over the same arrays."""

import gc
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

# The checkout's own build, unless a gridfold is installed or is on PYTHONPATH.
sys.path.append(str(Path(__file__).resolve().parents[2] / "build" / "python"))
import gridfold as gf  # noqa: E402

DLPACK_CPU, DLPACK_CUDA = 1, 2
SWAPS = {"uint16": gf.bfloat16, "bfloat16": gf.uint16}


@dataclass(frozen=True)
class Shared:
    """A finished tensor for any `from_dlpack`. It turns u16 into bf16 and bf16 into u16."""

    tensor: Any
    cuda: bool
    swaps: bool = True

    def __dlpack__(self, *_: object, **__: object) -> object:
        if self.swaps and (other := SWAPS.get(str(self.tensor.dtype).removeprefix("torch."))):
            return gf.asarray(Shared(self.tensor, self.cuda, swaps=False)).view(other).__dlpack__()
        return self.tensor.__dlpack__()

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DLPACK_CUDA if self.cuda else DLPACK_CPU, 0)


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
    if isinstance(result, dict):
        return tuple(result.values())
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def tensors_of(result: Any) -> list[Any]:
    return [np.array(y) if isinstance(y, np.generic) else y for y in as_tuple(result)]


@dataclass
class Entrant:
    """`call` enqueues the job. `wait` and `tensors` take what it returned."""

    call: Callable[[], Any]
    wait: Callable[[Any], object]
    tensors: Callable[[Any], list[Any]] = tensors_of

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
        return milliseconds, [machine.xp.from_dlpack(Shared(y, machine.cuda)) for y in self.tensors(result)]


class Gridfold:
    """The package, on the machine's GPU or on its CPU."""

    def __init__(self, machine: Machine, policy: str | None) -> None:
        self.cuda = machine.cuda
        self.options = {"backend": "cuda" if self.cuda else "cpu"} | ({"policy": policy} if policy else {})
        if self.cuda:
            # So that no first call pays for opening the device.
            gf.device_profile()

    def compile(self, text: str) -> gf.Executable:
        return gf.compile(text, **self.options)

    def arguments_of(self, inputs: Sequence[Any]) -> list[Any]:
        return [x if isinstance(x, int) else gf.asarray(Shared(x, self.cuda)) for x in inputs]

    def enter(self, program: gf.Executable | gf.Function, inputs: Sequence[Any]) -> Entrant:
        """Like a peer's, a call only enqueues. Any fault is raised by the wait."""
        call = partial(program.start, *self.arguments_of(inputs))
        return Entrant(call, gf.Run.wait, lambda run: tensors_of(run.outputs()))

    def count_kernels(self, program: gf.Executable | gf.Function, inputs: Sequence[Any]) -> int:
        """As the plan lists them, so a loop's count once.

        Planning also ends a quick start, so the calls after this have the tuned kernels.
        """
        return len(program.plan(*self.arguments_of(inputs)).kernels)

    def load_compiler(self, machine: Machine) -> None:
        """So that the next program's first call does not pay for it. The policy may not suit this one."""
        program = gf.compile(
            "input x: f32[n]\ny = map(x, v => v + 1)\noutput y", backend=self.options["backend"]
        )
        inputs = [machine.xp.zeros(64, np.float32)]
        self.enter(program, inputs).finish()
        # This leaves nothing to compile in the background.
        self.count_kernels(program, inputs)


def load_jax_compiler() -> None:
    suite.jax.jit(lambda x: x + 1)(np.zeros(64, np.float32)).block_until_ready()


def enter_peer(name: str, function: Function, job: Job, inputs: Sequence[Any], machine: Machine) -> Entrant:
    torch, jax = suite.torch, suite.jax
    library = name.partition(":")[0]
    m: Module = {"jax": suite.jnp, "torch": torch, "torch.compile": torch}.get(library, machine.xp)
    if m is not machine.xp:
        inputs = [x if isinstance(x, int) else m.from_dlpack(Shared(x, machine.cuda)) for x in inputs]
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
