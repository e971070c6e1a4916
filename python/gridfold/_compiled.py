"""What traced functions and programs from text have in common: calls, plans, profiles and sweeps."""

from __future__ import annotations

import copy
import dataclasses
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from . import _core
from ._core import Array, DeviceProfile, LaunchConstraints, Manner, Program, Run
from ._errors import ArgumentError, Error, locate_run
from ._frameworks import HOST, ordinal_of
from ._kernels import DeviceLike, device_profile, place_of
from ._plans import Plan, Profile
from ._sweeps import Path, PolicyLike, Progress, Request, Sweep, show_progress
from ._trees import Tree, leaves_of, outline_of

#: An argument's object, an array of it, and whether it is a number of Python's.
Leaf = tuple[object, Array, bool]
_Self = TypeVar("_Self", bound="Compiled")
# Looking a member up would slow each call.
_CALL = Manner.CALL

#: A function that is called with ever new static values must not grow for good.
MOST_KEPT = 1024


@dataclass(frozen=True)
class Options:
    """None of these changes a result."""

    #: "cpu", "cuda", "cuda:1" or "interpreter". By default, a call runs where its arrays are.
    backend: str | None = None
    policy: PolicyLike = "throughput"
    #: Policies for single kernels, each by its name or its place in the plan.
    kernel_policies: Mapping[str | int, PolicyLike] = field(default_factory=dict)
    constraints: LaunchConstraints = field(default_factory=LaunchConstraints)
    #: Whether a first call may use slower kernels, while the tuned ones compile in the background.
    quick_start: bool = True
    #: The most that the CPU back end takes; with 0, all that the process may.
    threads: int = 0
    #: The most bytes that a call may take on its device; with 0, all that is free. More is streamed.
    device_memory: int = 0
    #: For foreign calls on scalars: CUDA C++ that defines a function of that name.
    device_functions: Mapping[str, str] = field(default_factory=dict)
    #: For foreign calls on arrays: a function of the operands, the result to fill, and the stream's address.
    callbacks: Mapping[str, Callable[[list[Array], Any, int], object]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.ordinal()
        if not isinstance(self.device_memory, int) or not 0 <= self.device_memory < 2**63:
            raise ArgumentError(
                f"device_memory: must be a whole number of bytes, but is {self.device_memory!r}"
            )
        if isinstance(self.policy, str):
            _core.Policy(self.policy)

    def ordinal(self) -> int | None:
        """The GPU that it asks for, or `HOST`."""
        if self.backend is None:
            return None
        return HOST if self.backend == "interpreter" else ordinal_of(self.backend)


def remember(cache: dict[Any, Any], key: object, value: object) -> None:
    if len(cache) >= MOST_KEPT:
        del cache[next(iter(cache))]
    cache[key] = value


@dataclass
class Lowered:
    """A program, with what it takes to call it."""

    program: Program
    #: The structure of what a call returns.
    results: Tree
    #: From a list of the outputs' leaves to that; or None, for a lone array.
    rebuild: Callable[[list[Any]], Any] | None
    #: The arrays that follow the arguments.
    captured: tuple[object, ...] = ()
    executables: dict[int, _core.Executable] = field(default_factory=dict)


class Case(NamedTuple):
    """A program at the sizes of some arguments."""

    lowered: Lowered
    sizes: list[int]
    #: By name, the inputs for which there are real arrays.
    inputs: dict[str, object]
    #: Where those are, or None if there are none.
    ordinal: int | None


def ordinal_in(arrays: Sequence[object]) -> int | None:
    places = [ordinal_of(array.device) for _, array, is_weak in _core.leaves_of(tuple(arrays)) if not is_weak]
    return max(places, default=None)


class Compiled:
    """A program that takes any framework's arrays. Any number of threads may call one at once."""

    def __init__(self, name: str, file: str | None, names: Sequence[str], options: Options) -> None:
        self._name, self._file, self._names = name, file, tuple(names)
        #: The number of positional arguments that need no binding, or -1.
        self._arity = len(self._names)
        self._reset(options)

    def _reset(self, options: Options) -> None:
        self.options = options
        self._gpu = HOST if (ordinal := options.ordinal()) is None else ordinal
        self._variants: dict[object, _core.Variant] = {}
        self._lock = threading.RLock()

    def with_options(self: _Self, **changes: Any) -> _Self:
        """The same program, with other `Options`."""
        other = copy.copy(self)
        other._reset(dataclasses.replace(self.options, **changes))
        return other

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """An argument for each name."""
        raise NotImplementedError

    def _lower(self, arguments: tuple[Any, ...], leaves: list[Leaf]) -> Lowered:
        raise NotImplementedError

    def _case(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Case:
        raise NotImplementedError

    def _inline(self, arguments: tuple[Any, ...], out: Tree) -> Any:
        """The extension calls this in place of a launch, if an argument is being traced."""
        raise NotImplementedError

    def _arranged(self, out: Tree) -> Tree:
        return out

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any], manner: Manner) -> Any:
        out = stream = None
        if kwargs:
            if "out" in kwargs and "out" not in self._names:
                out = self._arranged(kwargs.pop("out"))
            if "stream" in kwargs and "stream" not in self._names:
                stream = kwargs.pop("stream")
        if kwargs or len(args) != self._arity:
            args = self._bind(args, kwargs)
        try:
            return _core.call(self, self._variants, args, out, stream, self._gpu, manner)
        except Error as error:
            locate_run(error, self._file)
            raise

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs where the arrays are, on their framework's current stream or on `stream=`.

        `out=` takes arrays to write into, in the structure of the result. If the program can fault, the call
        waits, so that none is missed.
        """
        return self._call(args, kwargs, _CALL)

    def start(self, /, *args: Any, **kwargs: Any) -> Run:
        """Launches a call, and leaves any fault for the run's `wait` or `outputs` to raise."""
        run: Run = self._call(args, kwargs, Manner.START)
        return run

    def _executable(self, lowered: Lowered, ordinal: int) -> _core.Executable:
        with self._lock:
            if ordinal not in lowered.executables:
                on_host = "interpreter" if self.options.backend == "interpreter" else "cpu"
                backend = on_host if ordinal == HOST else "cuda"
                lowered.executables[ordinal] = _core.Executable(
                    lowered.program, self.options, backend, ordinal
                )
            return lowered.executables[ordinal]

    def _place(self, lowered: Lowered, ordinal: int | None) -> int:
        """Where a call runs, if its arrays are there."""
        if (wanted := self.options.ordinal()) is not None:
            return wanted
        return max(HOST if each is None else each for each in (ordinal, ordinal_in(lowered.captured)))

    def _specialise(
        self, key: object, arguments: tuple[Any, ...], out: Tree, leaves: list[Leaf], ordinal: int
    ) -> _core.Variant:
        """The extension calls this for a key that it has not seen."""
        with self._lock:
            lowered = self._lower(arguments, leaves)
            if out is not None and outline_of(out) != outline_of(self._arranged(lowered.results)):
                raise ArgumentError(f"out: must have the structure of the result, {lowered.results!r}")
            if strays := [x for x in leaves_of(out) if x is not None and not _core.leaves_of(x)]:
                raise ArgumentError(f"out: takes arrays, but got {type(strays[0]).__name__}")
            place = self._place(lowered, ordinal)
            variant = _core.Variant(
                self._executable(lowered, place), place, _on(place, lowered), lowered.rebuild
            )
            remember(self._variants, key, variant)
            return variant

    def _located(self, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except Error as error:
            locate_run(error, self._file)
            raise

    def _own_place(self, case: Case) -> int:
        """With no real array to go by, that is the first GPU if there is one."""
        return self._place(
            case.lowered, (0 if _core.gpu_count() else HOST) if case.ordinal is None else case.ordinal
        )

    def _for_profiles(self, lowered: Lowered) -> _core.Executable:
        return _core.Executable(lowered.program, self.options, "interpreter", HOST)

    def plan(
        self,
        /,
        *args: Any,
        device: DeviceLike = None,
        policy: PolicyLike | None = None,
        sweeps: Sequence[Sweep] = (),
        **kwargs: Any,
    ) -> Plan:
        """The launches for these arguments, on `device` or else where a call would run.

        A `Spec` can stand for an array. The charts show the times that `sweeps` have of these kernels.
        """
        if policy is not None:
            return self.with_options(policy=policy).plan(*args, device=device, sweeps=sweeps, **kwargs)
        case = self._case(args, kwargs)
        place = self._own_place(case) if device is None else place_of(device)
        if isinstance(place, DeviceProfile):
            plan = self._located(lambda: self._for_profiles(case.lowered).plan(case.sizes, place))
        else:
            plan = self._located(lambda: self._executable(case.lowered, place).plan(case.sizes, None))

        def page() -> str:
            profile = DeviceProfile.of_gpu(place) if isinstance(place, int) else place
            measured = [sweep._sweep for sweep in sweeps]
            return _core.page_of(
                plan, case.lowered.program, self.options, profile, case.sizes, self._name, measured
            )

        return Plan(plan, None if place == HOST else page)

    def prepare(self, /, *args: Any, **kwargs: Any) -> None:
        """Compiles the tuned kernels for such arguments, so that no call waits for them."""
        case = self._case(args, kwargs)
        self._located(lambda: self._executable(case.lowered, self._own_place(case)).prepare(case.sizes))

    def precompile(self, /, *args: Any, device: DeviceLike, **kwargs: Any) -> None:
        """Fills the disk cache with the kernels that a GPU needs for such arguments, at any size."""
        self._for_profiles(self._case(args, kwargs).lowered).precompile(device_profile(device))

    def emit(self, stage: str, /, *args: Any, device: DeviceLike = "h100", **kwargs: Any) -> Any:
        """The program as "ir", "fused", "cuda", "ptx", "llvm" or "asm"; or as the bytes of a "cubin"."""
        case = self._case(args, kwargs)
        code = self._for_profiles(case.lowered).emit(stage, device_profile(device), case.sizes)
        return code if stage == "cubin" else code.decode()

    def profile(self, /, *args: Any, **kwargs: Any) -> Profile:
        """Runs twice, and times each kernel of the second run."""
        case = self._case(args, kwargs)
        if missing := [port.name for port in case.lowered.program.inputs if port.name not in case.inputs]:
            raise ArgumentError(f"profile: needs a real array for {missing[0]}")
        executable = self._executable(case.lowered, self._place(case.lowered, case.ordinal))
        return Profile(self._located(lambda: executable.profile(tuple(case.inputs.values()))), self._name)

    def sweep(
        self,
        /,
        *args: Any,
        into: Sweep | Path | None = None,
        progress: Progress | None = show_progress,
        **kwargs: Any,
    ) -> Sweep:
        """Times and checks many launches of each kernel, on a GPU. An input that is no real array is random.

        `into` is a sweep or a file to add to, and what that has already is not measured again. It also takes
        `name`, `blocks`, `items`, `grids`, `policies` and `repeats`; and `kernel`, an `OwnKernel` for which
        this is the reference, with `tolerance` and `absolute_tolerance`.
        """
        settings = [
            each.name for each in dataclasses.fields(Request) if each.name not in (*self._names, "inputs")
        ]
        given: dict[str, Any] = {"name": self._name}
        given |= {name: kwargs.pop(name) for name in settings if name in kwargs}
        case = self._case(args, kwargs)
        executable = self._executable(case.lowered, max(self._place(case.lowered, case.ordinal), 0))
        path = None if isinstance(into, Sweep) else into
        sweep = (
            into
            if isinstance(into, Sweep)
            else Sweep.load(into)
            if into and os.path.exists(into)
            else Sweep()
        )
        request = Request(inputs=case.inputs, **given)
        self._located(lambda: sweep._measure(executable, case.sizes, request, progress, path))
        return sweep


def _on(ordinal: int, lowered: Lowered) -> tuple[object, ...]:
    """The constants from the host go to each GPU once."""
    if ordinal == HOST:
        return lowered.captured
    return tuple(x.to_device(f"cuda:{ordinal}") if isinstance(x, Array) else x for x in lowered.captured)
