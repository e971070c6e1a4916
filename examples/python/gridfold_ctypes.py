"""Just enough of gridfold's C API to run a program on DLPack tensors, with no copy.

It takes anything that has `__dlpack__`, such as PyTorch tensors and NumPy arrays.
"""

import ctypes
import json
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from ctypes import byref, c_char_p, c_int64, c_size_t, c_void_p, py_object
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

BACKEND_CUDA = 1
BACKEND_CPU = 3
FORMAT_JSON = 1
DLPACK_CPU = 1
DLPACK_CUDA = 2
DLPACK_CUDA_MANAGED = 13
DLPACK_VERSION = (1, 0)

new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
is_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, py_object, c_char_p)(("PyCapsule_IsValid", ctypes.pythonapi))
rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, py_object, c_char_p)(("PyCapsule_SetName", ctypes.pythonapi))


@dataclass(frozen=True)
class Flavour:
    """One of DLPack's two kinds of tensor. A capsule points to its name, so these must never be freed."""

    name: bytes
    used_name: bytes
    suffix: str
    deleter_offset: int

    def delete(self, tensor: int) -> None:
        ctypes.CFUNCTYPE(None, c_void_p).from_address(tensor + self.deleter_offset)(tensor)


VERSIONED = Flavour(b"dltensor_versioned", b"used_dltensor_versioned", "_versioned", 16)
UNVERSIONED = Flavour(b"dltensor", b"used_dltensor", "", 56)


class Capsules:
    """Makes capsules. Each time, it deletes the tensors of earlier ones that were dropped unused.

    A destructor cannot do that: a consumer that refuses a capsule drops it while raising, and a ctypes
    callback would lose that exception.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._offered: list[tuple[object, Flavour]] = []

    def make(self, tensor: c_void_p, flavour: Flavour) -> object:
        with self._lock:
            made = new_capsule(tensor, flavour.name, None)
            earlier, self._offered = self._offered, [(made, flavour)]
            for offer in earlier:
                # The tuple has one reference, and the call another.
                if sys.getrefcount(offer[0]) > 2:
                    self._offered.append(offer)
                elif is_capsule(offer[0], offer[1].name):
                    offer[1].delete(capsule_pointer(offer[0], offer[1].name))
            return made


CAPSULES = Capsules()


class Tensor(Protocol):
    def __dlpack__(self, *arguments: Any, **options: Any) -> object: ...

    def __dlpack_device__(self) -> tuple[int, int]: ...


class Port(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("type", c_char_p), ("rank", c_size_t))


class GridfoldError(RuntimeError):
    pass


class Handle:
    """Owns one of the C API's handles. ctypes passes it as its `_as_parameter_`."""

    def __init__(self, library: ctypes.CDLL, kind: str, pointer: c_void_p) -> None:
        self._as_parameter_ = pointer
        weakref.finalize(self, getattr(library, f"gf_{kind}_destroy"), pointer)


class Library:
    def __init__(self, path: Path) -> None:
        self._c = ctypes.CDLL(str(path))
        self._c.gf_last_error.restype = c_char_p

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self._c, name)(*arguments) != 0:
            raise GridfoldError(self._c.gf_last_error().decode(errors="replace"))

    def create(self, kind: str, name: str, *arguments: object) -> Handle:
        """Calls a function whose last argument receives a new `gf_<kind>`."""
        pointer = c_void_p()
        self.call(name, *arguments, byref(pointer))
        return Handle(self._c, kind, pointer)

    def string(self, name: str, *arguments: object) -> str:
        """Calls a function whose last argument receives a new string."""
        text = c_char_p()
        self.call(name, *arguments, byref(text))
        value = text.value or b""
        self._c.gf_string_destroy(text)
        return value.decode()

    def borrow(self, tensor: Tensor, stream: int | None) -> Handle:
        """An array that shares the tensor's memory. `stream` is as DLPack numbers it."""
        if tensor.__dlpack_device__()[0] not in (DLPACK_CUDA, DLPACK_CUDA_MANAGED):
            stream = None
        try:
            capsule = tensor.__dlpack__(stream=stream, max_version=DLPACK_VERSION)
        except TypeError:  # The producer is older than DLPack 1.
            capsule = tensor.__dlpack__(stream=stream)
        flavour = VERSIONED if is_capsule(capsule, VERSIONED.name) else UNVERSIONED
        pointer = c_void_p(capsule_pointer(capsule, flavour.name))
        array = self.create("array", f"gf_array_from_dlpack{flavour.suffix}", pointer, None)
        rename_capsule(capsule, flavour.used_name)
        return array


@dataclass(frozen=True)
class Stream:
    handle: Handle
    number: int
    """As DLPack numbers it."""


@dataclass(frozen=True)
class Output:
    """A finished array of gridfold's, for any `from_dlpack` to take.

    Its memory is reused behind the consumer's work on the program's stream, which must then outlive the
    consumer's tensor, or else on the default stream. Keep the tensor until work on any other has finished.
    """

    library: Library
    array: Handle
    device: tuple[int, int]
    stream: Stream | None = None

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.device):
            raise BufferError("an output is shared where it is; copy or move the tensor that you get")
        flavour = VERSIONED if max_version and max_version[0] >= DLPACK_VERSION[0] else UNVERSIONED
        consumer = self.stream.handle if self.stream and self.stream.number == stream else None
        tensor = c_void_p()
        function = f"gf_array_to_dlpack{flavour.suffix}"
        self.library.call(function, self.array, c_size_t(0), consumer, byref(tensor))
        return CAPSULES.make(tensor, flavour)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device


@dataclass(frozen=True)
class Run:
    library: Library
    execution: Handle
    output_count: int
    device: tuple[int, int]
    stream: Stream | None = None

    def wait(self) -> None:
        self.library.call("gf_wait", self.execution)

    def outputs(self) -> list[Output]:
        self.wait()
        arrays = (
            self.library.create("array", "gf_execution_output", self.execution, c_size_t(i))
            for i in range(self.output_count)
        )
        return [Output(self.library, array, self.device, self.stream) for array in arrays]


class Program:
    """A program in the text format: on a GPU and a stream of the caller's, or else on the CPU.

    `policy` is spelled as on the command line.
    """

    def __init__(
        self, library: Library, text: str, gpu: int | None = None, stream: int = 0, policy: str | None = None
    ) -> None:
        self._library = library
        self._stream: Stream | None = None
        self._device = (DLPACK_CPU, 0) if gpu is None else (DLPACK_CUDA, gpu)
        options = library.create("options", "gf_options_create")
        library.call("gf_options_set_backend", options, BACKEND_CPU if gpu is None else BACKEND_CUDA)
        if policy is not None:
            library.call("gf_options_set_policy", options, None, policy.encode())
        if gpu is not None:
            device = library.create("device", "gf_device_open", gpu)
            library.call("gf_options_set_device", options, device)
            borrowed = library.create("stream", "gf_stream_borrow", device, c_void_p(stream))
            # DLPack calls CUDA's default stream 1.
            self._stream = Stream(borrowed, stream or 1)
        source = text.encode()
        self._program = library.create("program", "gf_program_parse", source, c_size_t(len(source)), None)
        self._executable = library.create("executable", "gf_compile", self._program, options)
        self._output_count = len(self._names("outputs"))

    def _names(self, kind: str) -> list[str]:
        ports, count = ctypes.POINTER(Port)(), c_size_t()
        self._library.call(f"gf_program_{kind}", self._program, byref(ports), byref(count))
        return [ports[i].name.decode() for i in range(count.value)]

    def plan(self, sizes: Mapping[str, int], profile: str | None = None) -> Any:
        """What `gridfold plan --json` gives: for a profile such as "h100", or else for where it runs."""
        values = [sizes[name] for name in self._names("sizes")]
        arguments = (c_int64 * len(values))(*values), c_size_t(len(values)), FORMAT_JSON
        target = profile.encode() if profile else None
        return json.loads(self._library.string("gf_executable_plan", self._executable, target, *arguments))

    def start(self, inputs: Sequence[Handle], outputs: Sequence[Handle] = ()) -> Run:
        """Enqueues a run on borrowed arrays. With no outputs, gridfold allocates them."""
        arguments: list[object] = []
        for arrays in (inputs, outputs):
            arguments += [
                (c_void_p * len(arrays))(*(a._as_parameter_ for a in arrays)),
                c_size_t(len(arrays)),
            ]
        stream = self._stream.handle if self._stream else None
        execution = self._library.create("execution", "gf_run", self._executable, *arguments, stream)
        return Run(self._library, execution, self._output_count, self._device, self._stream)

    def run(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        """Writes into `outputs`, and waits so that a fault is raised here."""
        stream = self._stream.number if self._stream else None
        groups = ([self._library.borrow(t, stream) for t in group] for group in (inputs, outputs))
        self.start(*groups).wait()
