"""Just enough of gridfold's C API to run a program on DLPack tensors, with no copy.

It takes anything that has `__dlpack__`, such as PyTorch tensors and NumPy arrays.
"""

import ctypes
import weakref
from collections.abc import Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p, py_object
from pathlib import Path
from typing import Protocol

BACKEND_CUDA = 1
BACKEND_INTERPRETER = 2

# A capsule keeps a pointer to its name, so this must never be freed.
USED_CAPSULE = b"used_dltensor"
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
        weakref.finalize(self, library[f"gf_{kind}_destroy"], pointer)


class Library:
    def __init__(self, path: Path) -> None:
        self._c = ctypes.CDLL(str(path))
        self._c.gf_last_error.restype = c_char_p

    def call(self, name: str, *arguments: object) -> None:
        if self._c[name](*arguments) != 0:
            raise GridfoldError(self._c.gf_last_error().decode(errors="replace"))

    def create(self, kind: str, name: str, *arguments: object) -> Handle:
        """Calls a function whose last argument receives a new `gf_<kind>`."""
        pointer = c_void_p()
        self.call(name, *arguments, byref(pointer))
        return Handle(self._c, kind, pointer)


class Program:
    """A program in the text format: on a GPU and a stream of the caller's, or else on the interpreter."""

    def __init__(self, library: Library, text: str, gpu: int | None = None, stream: int = 0) -> None:
        self._library = library
        self._stream: Handle | None = None
        # DLPack calls CUDA's default stream 1.
        self._dlpack_stream = None if gpu is None else stream or 1
        options = library.create("options", "gf_options_create")
        library.call("gf_options_set_backend", options, BACKEND_INTERPRETER if gpu is None else BACKEND_CUDA)
        if gpu is not None:
            device = library.create("device", "gf_device_open", gpu)
            library.call("gf_options_set_device", options, device)
            self._stream = library.create("stream", "gf_stream_borrow", device, c_void_p(stream))
        source = text.encode()
        program = library.create("program", "gf_program_parse", source, c_size_t(len(source)), None)
        self._executable = library.create("executable", "gf_compile", program, options)

    def _borrow(self, tensor: Tensor) -> Handle:
        capsule = tensor.__dlpack__(stream=self._dlpack_stream)
        pointer = c_void_p(capsule_pointer(capsule, b"dltensor"))
        array = self._library.create("array", "gf_array_from_dlpack", pointer, None)
        rename_capsule(capsule, USED_CAPSULE)
        return array

    def run(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        """Writes into `outputs`, and waits so that a fault is raised here."""
        groups = [[self._borrow(tensor) for tensor in group] for group in (inputs, outputs)]
        arguments: list[object] = []
        for arrays in groups:
            arguments += [
                (c_void_p * len(arrays))(*(a._as_parameter_ for a in arrays)),
                c_size_t(len(arrays)),
            ]
        execution = self._library.create("execution", "gf_bind", self._executable, *arguments, self._stream)
        self._library.call("gf_run", execution)
        self._library.call("gf_wait", execution)
