"""`gridfold.jit`: from a Python function to a program, once for each kind of arguments."""

from __future__ import annotations

import functools
import inspect
import operator
import types
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, overload

from . import _core
from ._compiled import Case, Compiled, Leaf, Lowered, Options, ordinal_in, remember
from ._core import Program
from ._dtypes import dtype_of, float32
from ._errors import ArgumentError, Error, ProgramError, locate_trace
from ._trace import Trace, current
from ._tracer import Tracer, traced, values_of
from ._trees import Tree, leaves_of, rebuilt, tree_map


class Spec:
    """Stands for an array in a plan or a sweep, and takes no memory."""

    def __init__(self, shape: Any, dtype: object = float32) -> None:
        extents = shape if isinstance(shape, tuple | list) else [shape]
        self.shape = tuple(int(n) if isinstance(n, float) and n.is_integer() else n for n in extents)
        self.dtype = dtype_of(dtype)
        if any(not hasattr(n, "__index__") or n < 0 for n in self.shape):
            raise ArgumentError(f"Spec: {shape!r} is not a shape")

    def __repr__(self) -> str:
        return f"Spec({self.shape}, {self.dtype})"


class _Static:
    """An argument that the function gets as it is."""

    __slots__ = ("_key", "value")

    def __init__(self, value: object) -> None:
        self.value, self._key = value, _key_of(value)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Static) and self._key == other._key


def _key_of(value: object) -> object:
    """It tells 1 from 1.0 and True, and 0.0 from -0.0."""
    if isinstance(value, tuple | list):
        return type(value), *map(_key_of, value)
    if isinstance(value, dict):
        return type(value), *map(_key_of, value.items())
    if isinstance(value, _Static | _Input):
        return value
    try:
        hash(value)
    except TypeError:
        raise ArgumentError(f"call: a {type(value).__name__} cannot be static, since it is not hashable") from None
    return type(value), value.hex() if isinstance(value, float) else value


@dataclass(frozen=True)
class _Input:
    """What a trace knows of an array."""

    dtype: str
    units: tuple[bool, ...]
    is_weak: bool


class Output(NamedTuple):
    dtype: str
    #: For each axis: a constant, the name of a size, "" if it is worked out from sizes, or None if only a run
    #: can tell.
    extents: list[int | str | None]


@dataclass
class _Traced(Lowered):
    #: For each array among the arguments: its input's name, and that of each size.
    names: list[tuple[str, list[str]]] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)


class _Slot:
    def __repr__(self) -> str:
        return "array"


def _abstracted(arguments: tuple[Any, ...], leaves: list[Leaf]) -> tuple[Tree, list[tuple[object, Any]]]:
    """The arguments with an `_Input` for each array; and each such object, with its array or its `Spec`."""
    waiting, found = leaves[::-1], []

    def is_next(node: object) -> bool:
        return bool(waiting) and node is waiting[-1][0]

    def abstract(node: object) -> object:
        array: Any = node
        is_weak = False
        if is_next(node):
            _, array, is_weak = waiting.pop()
        elif not isinstance(node, Spec):
            return node
        found.append((node, array))
        return _Input(array.dtype.name, tuple(bool(n == 1) for n in array.shape), is_weak)

    return tree_map(abstract, arguments, is_next), found


def _released(tree: Tree, array_for: Callable[[_Input], Tracer] | None = None) -> Tree:
    def release(node: object) -> object:
        if isinstance(node, _Static):
            return node.value
        return array_for(node) if array_for and isinstance(node, _Input) else node

    return tree_map(release, tree)


class Function(Compiled):
    """A traced function. See `gridfold.jit`."""

    def __init__(self, f: Callable[..., Any], static: Sequence[str], fast_math: bool, options: Options) -> None:
        functools.update_wrapper(self, f, updated=())
        self._f, self._static, self._fast_math = f, frozenset(static), fast_math
        self._signature = inspect.signature(f)
        parameters = self._signature.parameters.values()
        code = getattr(inspect.unwrap(f), "__code__", None)
        name = getattr(f, "__name__", "function")
        super().__init__(name, code and code.co_filename, [each.name for each in parameters], options)
        if unknown := self._static - set(self._names):
            raise ArgumentError(f"jit: {name} has no parameter {min(unknown)}")
        self._defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        self._is_plain = all(each.kind is each.POSITIONAL_OR_KEYWORD for each in parameters)
        if self._static or not self._is_plain:
            self._arity = -1

    def _reset(self, options: Options) -> None:
        super()._reset(options)
        self._traces: dict[object, _Traced] = {}

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<gridfold function {self._name}{self._signature}>"

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        rest, given = self._names[len(args) :], self._defaults | kwargs
        if self._is_plain and len(args) <= len(self._names) and kwargs.keys() <= set(rest) <= given.keys():
            values = (*args, *map(given.__getitem__, rest))
        else:
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            values = tuple(bound.arguments.values())
        if not self._static:
            return values
        return tuple(_Static(v) if name in self._static else v for name, v in zip(self._names, values, strict=True))

    def _apply(self, arguments: Sequence[Any]) -> Any:
        bound = self._signature.bind_partial()
        bound.arguments.update(zip(self._names, arguments, strict=True))
        return self._f(*bound.args, **bound.kwargs)

    def _inline(self, arguments: tuple[Any, ...], out: Tree) -> Any:
        if out is not None:
            raise ProgramError("out: a function that is called while another is traced cannot take it")
        if self._fast_math and not current().fast_math:
            raise ProgramError(f"{self._name} has fast_math, which holds for a whole program; give its caller that")
        found = [leaf for leaf, _, is_weak in _core.leaves_of(arguments) if not is_weak]

        def is_array(node: object) -> bool:
            return any(node is leaf for leaf in found)

        return self._apply(_released(tree_map(lambda node: traced(node) if is_array(node) else node, arguments, is_array)))

    def _lower(self, arguments: tuple[Any, ...], leaves: list[Leaf]) -> _Traced:
        return self._traced(_abstracted(arguments, leaves)[0])

    def _traced(self, abstract: Tree) -> _Traced:
        key = _key_of(abstract)
        with self._lock:
            if key not in self._traces:
                trace = Trace(self._file or "", self._fast_math)
                try:
                    with trace.active():
                        remember(self._traces, key, self._record(trace, abstract))
                except Error as error:
                    locate_trace(error)
                    raise
            return self._traces[key]

    def _record(self, trace: Trace, abstract: Tree) -> _Traced:
        names: list[tuple[str, list[str]]] = []
        sizes: dict[int, str] = {}

        def declare(stem: str, kind: _Input) -> Tracer:
            name = trace.fresh_name(stem)
            own = ["" if unit else trace.fresh_name(f"{name}_n{axis}") for axis, unit in enumerate(kind.units)]
            extents = [trace.builder.size(size) if size else values_of([1])[0] for size in own]
            sizes.update((extent.identity, size) for extent, size in zip(extents, own, strict=True))
            names.append((name, own))
            return Tracer(trace.builder.input(name, kind.dtype, extents), is_weak=kind.is_weak)

        pairs = zip(self._names, abstract, strict=True)
        result = self._apply([_released(tree, functools.partial(declare, name)) for name, tree in pairs])
        outputs = [traced(leaf) for leaf in leaves_of(result) if leaf is not None]
        if not outputs:
            raise ProgramError(f"{self._name} must return an array, or a tuple or a dict of them")
        for output in outputs:
            trace.builder.output(trace.fresh_name("result"), output.full)

        def describe(extent: Any) -> int | str | None:
            if isinstance(extent, int):
                return extent
            return None if extent.dense.depends_on_data else sizes.get(extent.dense.identity, "")

        results = tree_map(lambda leaf: None if leaf is None else _Slot(), result)
        return _Traced(
            trace.builder.finish(),
            results,
            _rebuilder(results),
            tuple(passed for _, passed, _ in trace.captured.values()),
            names=names,
            outputs=[Output(x.dtype.name, [describe(extent) for extent in x.shape]) for x in outputs],
        )

    def _sized(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[_Traced, dict[str, Any], dict[str, Any]]:
        """The trace, the value of each size that the arguments have, and the real arrays, by name."""
        arguments = self._bind(args, kwargs)
        abstract, found = _abstracted(arguments, _core.leaves_of(arguments))
        lowered = self._traced(abstract)
        sizes, inputs = {}, {}
        for (name, own), (given, array) in zip(lowered.names, found, strict=True):
            sizes |= dict(zip(own, array.shape, strict=True))
            if not isinstance(given, Spec):
                inputs[name] = given
        ports = lowered.program.inputs[len(lowered.names) :]
        inputs |= {port.name: array for port, array in zip(ports, lowered.captured, strict=True)}
        return lowered, sizes, inputs

    def _case(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Case:
        lowered, sizes, inputs = self._sized(args, kwargs)
        arrays = [inputs[name] for name, _ in lowered.names if name in inputs]
        return Case(lowered, list(size_values(lowered.program, sizes | inputs)), inputs, ordinal_in(arrays))

    def trace(self, /, *args: Any, **kwargs: Any) -> Program:
        """The program for such arguments. `str` gives it as a `.gf` file."""
        return self._sized(args, kwargs)[0].program

    def torch_op(self, name: str | None = None) -> Callable[..., Any]:
        """Registers it with PyTorch as "namespace::name". The result takes and gives PyTorch's tensors."""
        from ._torch import register

        return register(self, name)


def size_values(program: Program, known: dict[str, Any]) -> Iterator[int]:
    for name in program.sizes:
        if name not in known:
            raise ArgumentError(f"an extent depends on the value of {name}, so pass a number for it")
        yield operator.index(known[name])


def _rebuilder(results: Tree) -> Callable[[list[Any]], Any] | None:
    if isinstance(results, _Slot):
        return None
    if type(results) is tuple and all(isinstance(item, _Slot) for item in results):
        return tuple
    return functools.partial(rebuilt, results)


@overload
def jit(
    f: Callable[..., Any], /, *, static_argnames: str | Sequence[str] = (), fast_math: bool = False, **options: Any
) -> Function: ...
@overload
def jit(
    *, static_argnames: str | Sequence[str] = (), fast_math: bool = False, **options: Any
) -> Callable[[Callable[..., Any]], Function]: ...
def jit(
    f: Callable[..., Any] | None = None,
    /,
    *,
    static_argnames: str | Sequence[str] = (),
    fast_math: bool = False,
    **options: Any,
) -> Any:
    """Compiles a function of arrays, which then takes those of NumPy, PyTorch, CuPy or JAX.

    It is traced once for each combination of dtypes, ranks, extents of 1 and static arguments. The other
    keywords are the fields of `Options`.
    """
    static = [static_argnames] if isinstance(static_argnames, str) else static_argnames
    settings = Options(**options)

    def decorate(f: Callable[..., Any]) -> Function:
        return Function(f, static, fast_math, settings)

    return decorate if f is None else decorate(f)
