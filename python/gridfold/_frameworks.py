"""What differs between NumPy, PyTorch, CuPy, JAX and the rest. It imports none that is not in use already."""

from __future__ import annotations

import array
import re
import sys
from collections.abc import Callable
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from ._dtypes import bfloat16, dtype_of, uint16
from ._errors import ArgumentError

if TYPE_CHECKING:
    from ._core import Array

#: In place of a GPU's number.
HOST = -1
_DLPACK_VERSION = (1, 0)
_DLPACK_ON_A_GPU = (2, 13)


class Kind(IntEnum):
    """The extension has the same list."""

    #: No array. It is given to the traced function as it is, and is part of the trace's key.
    STATIC = 0
    TRACED = 1
    #: The extension tries its buffer, and then `share(object, is_output)`.
    BUFFER = 2
    #: `share(object, is_output)` orders nothing, and `current_stream(gpu)` says where the data is ready.
    STREAMED = 3
    #: `share(object, is_output, stream)` makes the data ready on that stream.
    PLAIN = 4


class Producer(NamedTuple):
    """How the objects of one type hand their memory over. `share` gives a DLPack capsule."""

    kind: Kind
    share: Callable[..., object] | None = None
    current_stream: Callable[[int], object] | None = None


def _share_through_numpy(x: Any, is_output: bool) -> object:
    """For lists, pandas and buffers that cannot be read as they lie."""
    import numpy

    from ._core import leaves_of

    if isinstance(x, numpy.ma.MaskedArray):
        raise ArgumentError("call: a masked array would lose its mask; pass x.filled(value)")
    try:
        values = numpy.asarray(x)
    except ValueError as error:
        raise ArgumentError(f"call: a {type(x).__name__} is not an array of numbers ({error})") from None
    if values.dtype.kind not in "biuf" and values.dtype.name != "bfloat16" or values.dtype.itemsize > 8:
        raise ArgumentError(f"call: gridfold has no element type for {values.dtype}")
    dtype = dtype_of(values.dtype.name)
    is_plain = values.dtype.isnative and values.flags.aligned
    if is_output and not (is_plain and isinstance(x, numpy.ndarray)):
        raise ArgumentError(f"out: this {type(x).__name__} cannot be written in place")
    if not is_plain or any(stride % values.itemsize for stride in values.strides):
        values = values.astype(values.dtype.newbyteorder("="), order="C")
    ((_, bits, _),) = leaves_of(values.view(f"u{values.itemsize}"))
    return bits.view(dtype).__dlpack__(max_version=_DLPACK_VERSION)


def _share_by_protocol(x: Any, is_output: bool, stream: int) -> object:
    consumer = stream if x.__dlpack_device__()[0] in _DLPACK_ON_A_GPU else None
    try:
        return x.__dlpack__(stream=consumer, max_version=_DLPACK_VERSION)
    except TypeError:  # The producer is older than DLPack 1.
        return x.__dlpack__(stream=consumer)


def _share_from_jax(x: Any, is_output: bool, stream: int) -> object:
    if is_output:
        raise ArgumentError("out: a JAX array cannot be written; take the result with jax.numpy.from_dlpack")
    return _share_by_protocol(x, is_output, stream)


def _producer_for_torch(torch: Any) -> Producer:
    to_dlpack, note_write = torch.utils.dlpack.to_dlpack, torch.autograd.graph.increment_version

    def share(x: Any, is_output: bool) -> object:
        if x.requires_grad and torch.is_grad_enabled():
            raise ArgumentError("call: gridfold gives no gradients, and a tensor requires one; pass x.detach()")
        if x.is_neg():
            raise ArgumentError("call: a tensor is lazily negated; pass x.resolve_neg()")
        if is_output:
            note_write(x)
        return to_dlpack(x)

    # This is what PyTorch's own compiler calls. `torch.cuda.current_stream` takes many times as long.
    return Producer(Kind.STREAMED, share, getattr(torch._C, "_cuda_getCurrentRawStream", None))


def producer_of(kind: type) -> Producer:
    """The extension asks once for each type."""
    from ._tracer import Tracer

    def is_a(module: str, name: str) -> bool:
        found = getattr(sys.modules.get(module), name, None)
        return isinstance(found, type) and issubclass(kind, found)

    if issubclass(kind, Tracer):
        return Producer(Kind.TRACED)
    if is_a("torch", "Tensor"):
        return _producer_for_torch(sys.modules["torch"])
    if is_a("cupy", "ndarray"):
        current = sys.modules["cupy"].cuda.get_current_stream
        return Producer(Kind.STREAMED, lambda x, _: x.__dlpack__(stream=-1), current)
    if kind.__module__.startswith(("jax.", "jaxlib.")) and hasattr(kind, "__dlpack__"):
        return Producer(Kind.PLAIN, _share_from_jax)
    if is_a("numpy.ma", "MaskedArray"):
        return Producer(Kind.PLAIN, lambda x, is_output, _: _share_through_numpy(x, is_output))
    if is_a("numpy", "ndarray") or is_a("numpy", "generic"):
        return Producer(Kind.BUFFER, _share_through_numpy)
    if hasattr(kind, "__dlpack__"):
        return Producer(Kind.PLAIN, _share_by_protocol)
    if issubclass(kind, list | array.array | memoryview | bytearray) or hasattr(kind, "__array__"):
        return Producer(Kind.BUFFER, _share_through_numpy)
    return Producer(Kind.STATIC)


def address_of_stream(stream: Any) -> object:
    for name in ("ptr", "cuda_stream"):
        if (address := getattr(stream, name, None)) is not None:
            return address
    if hasattr(stream, "__cuda_stream__"):
        return stream.__cuda_stream__()[1]
    raise ArgumentError(f"stream: {stream!r} is neither a CUDA stream nor the address of one")


def stream_object(address: object, gpu: int) -> object:
    """What keeps a DLPack consumer's stream alive, or else its address. Only CuPy's are ever destroyed."""
    if cupy := sys.modules.get("cupy"):
        stream = cupy.cuda.get_current_stream(gpu)
        if stream.ptr == address:
            return stream
    return address


def ordinal_of(device: object) -> int:
    """From "cpu", "cuda", "cuda:1", or PyTorch's name for one of those."""
    if str(device) == "cpu":
        return HOST
    if found := re.fullmatch(r"cuda(?::(\d{1,4}))?", str(device)):
        return int(found[1] or 0)
    raise ArgumentError(f"device: {device!r} is not 'cpu', 'cuda' or of the form 'cuda:1'")


class _OnHost:
    def __init__(self, x: Array) -> None:
        self.array = x._on_host()
        self.__array_interface__ = self.array._interface()


def to_numpy(x: Array, dtype: object = None, copy: bool | None = None) -> Any:
    import numpy

    if copy is False and x.device != "cpu":
        raise ArgumentError(f"asarray: the array is on {x.device}, so NumPy needs a copy")
    if x.size == 0:
        values = numpy.empty(x.shape, "f4" if x.dtype is bfloat16 else x.dtype.name)
    elif x.dtype is not bfloat16:
        values = numpy.asarray(_OnHost(x))
    elif "ml_dtypes" in sys.modules:
        values = numpy.asarray(_OnHost(x.view(uint16))).view(bfloat16.dtype)
    else:
        values = (numpy.asarray(_OnHost(x.view(uint16))).astype("u4") << 16).view("f4")
    return values.astype(values.dtype if dtype is None else dtype, copy=bool(copy))


def describe_array(x: Array) -> str:
    import numpy

    text = numpy.array2string(to_numpy(x), separator=", ", prefix="Array(")
    return f"Array({text}, dtype={x.dtype}{'' if x.device == 'cpu' else f', device={x.device!r}'})"
