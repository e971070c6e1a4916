"""Just enough of gridfold's C API to run a program on DLPack tensors, with no copy.

It takes anything that has `__dlpack__`, such as PyTorch tensors and NumPy arrays.
"""

import ctypes
import weakref
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p, py_object
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

BACKEND_CUDA = 1
BACKEND_INTERPRETER = 2
DLPACK_CPU = 1
DLPACK_CUDA = 2

# A capsule keeps a pointer to its name, so these must never be freed.
CAPSULE = b"dltensor"
USED_CAPSULE = b"used_dltensor"
new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", ctypes.pythonapi))
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, py_object, c_char_p)(("PyCapsule_SetName", ctypes.pythonapi))


class Tensor(Protocol):
    def __dlpack__(self, *, stream: int | None = None) -> object: ...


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

    def borrow(self, tensor: Tensor, stream: int | None) -> Handle:
        """An array that shares the tensor's memory. `stream` is as DLPack numbers it."""
        capsule = tensor.__dlpack__(stream=stream)
        pointer = c_void_p(capsule_pointer(capsule, CAPSULE))
        array = self.create("array", "gf_array_from_dlpack", pointer, None)
        rename_capsule(capsule, USED_CAPSULE)
        return array


@dataclass(frozen=True)
class Output:
    """A finished array of gridfold's, for any `from_dlpack` to take."""

    library: Library
    array: Handle
    device: tuple[int, int]

    def __dlpack__(self, **_: object) -> object:
        tensor = c_void_p()
        self.library.call("gf_array_to_dlpack", self.array, c_size_t(0), None, byref(tensor))
        return new_capsule(tensor, CAPSULE, None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device


@dataclass(frozen=True)
class Run:
    library: Library
    execution: Handle
    output_count: int
    device: tuple[int, int]

    def wait(self) -> None:
        self.library.call("gf_wait", self.execution)

    def outputs(self) -> list[Output]:
        self.wait()
        arrays = (
            self.library.create("array", "gf_execution_output", self.execution, c_size_t(i))
            for i in range(self.output_count)
        )
        return [Output(self.library, array, self.device) for array in arrays]


class Program:
    """A program in the text format: on a GPU and a stream of the caller's, or else on the interpreter."""

    def __init__(self, library: Library, text: str, gpu: int | None = None, stream: int = 0) -> None:
        self._library = library
        self._stream: Handle | None = None
        # DLPack calls CUDA's default stream 1.
        self._dlpack_stream = None if gpu is None else stream or 1
        self._device = (DLPACK_CPU, 0) if gpu is None else (DLPACK_CUDA, gpu)
        options = library.create("options", "gf_options_create")
        library.call("gf_options_set_backend", options, BACKEND_INTERPRETER if gpu is None else BACKEND_CUDA)
        if gpu is not None:
            device = library.create("device", "gf_device_open", gpu)
            library.call("gf_options_set_device", options, device)
            self._stream = library.create("stream", "gf_stream_borrow", device, c_void_p(stream))
        source = text.encode()
        program = library.create("program", "gf_program_parse", source, c_size_t(len(source)), None)
        self._executable = library.create("executable", "gf_compile", program, options)
        count = c_size_t()
        library.call("gf_program_outputs", program, byref(c_void_p()), byref(count))
        self._output_count = count.value

    def start(self, inputs: Sequence[Handle], outputs: Sequence[Handle] = ()) -> Run:
        """Enqueues a run on borrowed arrays. With no outputs, gridfold allocates them."""
        arguments: list[object] = []
        for arrays in (inputs, outputs):
            arguments += [
                (c_void_p * len(arrays))(*(a._as_parameter_ for a in arrays)),
                c_size_t(len(arrays)),
            ]
        execution = self._library.create("execution", "gf_bind", self._executable, *arguments, self._stream)
        self._library.call("gf_launch", execution)
        return Run(self._library, execution, self._output_count, self._device)

    def run(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        """Writes into `outputs`, and waits so that a fault is raised here."""
        groups = (
            [self._library.borrow(t, self._dlpack_stream) for t in group] for group in (inputs, outputs)
        )
        self.start(*groups).wait()
