"""A traced function as a custom operator of PyTorch's, which torch.compile keeps whole."""

from __future__ import annotations

import functools
import inspect
import itertools
import re
from collections.abc import Callable
from typing import Any

import torch

from ._compiled import MOST_KEPT
from ._errors import ArgumentError
from ._jit import Function, Spec, size_values
from ._trees import leaves_of

_SCALARS = {"bool": "bool", "int": "SymInt", "float": "float", "str": "str"}
_serials = itertools.count()

#: Each output's dtype, and its shape, in which None is an extent that only a run can tell.
Layout = list[tuple[Any, list[Any]]]


def _declaration(parameter: inspect.Parameter) -> str:
    """A parameter is a tensor, unless its annotation or its default makes it a scalar."""
    if parameter.kind not in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD):
        raise ArgumentError(f"torch_op: the parameter {parameter} must be a plain positional one")
    has_default = parameter.default is not parameter.empty
    annotation = getattr(parameter.annotation, "__name__", parameter.annotation)
    kind = _SCALARS.get(annotation) or _SCALARS.get(type(parameter.default).__name__, "Tensor")
    optional = "?" if parameter.default is None else ""
    return f"{kind}{optional} {parameter.name}{f'={parameter.default!r}' if has_default else ''}"


def _layout_of(function: Function, arguments: tuple[Any, ...]) -> Layout:
    """The arguments' extents may be symbolic. They stay so where an output has one of them as it is."""
    lowered, sizes, inputs = function._sized(arguments, {})
    shapes: list[list[Any]] = [
        [sizes.get(n, n) if n and isinstance(n, str) else n for n in output.extents] for output in lowered.outputs
    ]
    if any(isinstance(n, str) for shape in shapes for n in shape):
        values = list(size_values(lowered.program, sizes | inputs))
        worked_out = function._for_profiles(lowered).output_shapes(values)
        for shape, known in zip(shapes, worked_out, strict=True):
            shape[:] = [k if isinstance(n, str) else n for n, k in zip(shape, known, strict=True)]
    return [(getattr(torch, output.dtype), shape) for output, shape in zip(lowered.outputs, shapes, strict=True)]


def _device_of(arguments: tuple[Any, ...]) -> Any:
    devices = [x.device for x in arguments if isinstance(x, torch.Tensor)]
    return next((device for device in devices if device.type != "cpu"), torch.device("cpu"))


def register(function: Function, name: str | None) -> Callable[..., Any]:
    name = name or f"gridfold::{re.sub('[^0-9A-Za-z_]', '', function._name)}_{next(_serials)}"
    schema = f"({', '.join(map(_declaration, function._signature.parameters.values()))}) -> Tensor[]"

    @functools.lru_cache(MOST_KEPT)
    def known_layout(*kinds: Any) -> tuple[Layout, Callable[[list[Any]], Any] | None]:
        arguments = tuple(Spec(*kind) if isinstance(kind, tuple) else kind for kind in kinds)
        return _layout_of(function, arguments), function._sized(arguments, {})[0].rebuild

    def run(*arguments: Any) -> list[Any]:
        given = tuple(x.detach() if isinstance(x, torch.Tensor) and x.requires_grad else x for x in arguments)
        layout, rebuild = known_layout(*[(x.shape, x.dtype) if isinstance(x, torch.Tensor) else x for x in given])
        if any(None in shape for _, shape in layout):
            return [torch.from_dlpack(y) for y in leaves_of(function(*given)) if y is not None]
        # Memory from PyTorch's own allocator suits its streams and its graphs.
        device = _device_of(given)
        outputs = [torch.empty(shape, dtype=dtype, device=device) for dtype, shape in layout]
        function(*given, out=rebuild(outputs) if rebuild else outputs[0])
        return outputs

    def imagine(*arguments: Any) -> list[Any]:
        def abstract(x: Any) -> Any:
            if isinstance(x, torch.Tensor):
                return Spec(x.shape, x.dtype)
            return int(x) if isinstance(x, torch.SymInt) else float(x) if isinstance(x, torch.SymFloat) else x

        device, context = _device_of(arguments), torch.library.get_ctx()
        return [
            torch.empty([context.new_dynamic_size() if n is None else n for n in shape], dtype=dtype, device=device)
            for dtype, shape in _layout_of(function, tuple(map(abstract, arguments)))
        ]

    operator = torch.library.custom_op(name, run, mutates_args=(), schema=schema)
    operator.register_fake(imagine)

    def call(*args: Any, **kwargs: Any) -> Any:
        outputs = operator(*args, **kwargs)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    call.__name__, call.__doc__ = function._name, function.__doc__
    return call
