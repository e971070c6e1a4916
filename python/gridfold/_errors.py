"""The package's exceptions, and the places in the user's source that they name."""

import os
import re
import sys
from types import FrameType


class Error(Exception):
    """Every failure in gridfold."""

    __module__ = "gridfold"
    #: Whether the message already starts with a place in the user's source.
    is_located = False


class ProgramError(Error, TypeError):
    """The program is ill-typed or malformed."""


class ArgumentError(Error, ValueError):
    """An input, a size or an option is not what the call expects."""


class ShapeError(Error, ValueError):
    """Extents disagree, or are negative or too large."""


class IndexingError(Error, IndexError):
    """An index or an axis is wrong whatever the data."""


class Fault(Error, RuntimeError):
    """A run met bad data, such as a divisor of zero or an index out of range."""


class LaunchError(Error, RuntimeError):
    """A kernel fits no launch, or a policy chose an invalid one."""


class UnsupportedError(Error, RuntimeError):
    """The request is valid, but cannot be met here."""


class CompileError(Error, RuntimeError):
    """The compiler is missing, or refused a kernel."""


class OutOfMemoryError(Error, MemoryError):
    """The device or the host has too little free memory."""


class DriverError(Error, RuntimeError):
    """The CUDA driver is missing or broken, or a call to it failed."""


class InternalError(Error, RuntimeError):
    """A bug in gridfold."""


for _kind in Error.__subclasses__():
    _kind.__module__ = "gridfold"

#: In the order of the library's `ErrorKind`.
_KINDS = (
    ProgramError,
    ArgumentError,
    ShapeError,
    Fault,
    LaunchError,
    UnsupportedError,
    CompileError,
    OutOfMemoryError,
    DriverError,
    InternalError,
)

# A program holds only line numbers. Those of the traced function's own file are as they are, and each other
# file's follow a multiple of this.
_LINES_IN_A_FILE = 1_000_000
_MOST_FILES = 2000
_other_files: list[str] = []
_PACKAGE = os.path.dirname(__file__)
_LINE = re.compile(r"line (\d+): ")


def _is_ours(frame: FrameType) -> bool:
    return os.path.dirname(frame.f_code.co_filename) == _PACKAGE


def current_line(own_file: str) -> int:
    """The number for the user's line that is running, or 0."""
    frame: FrameType | None = sys._getframe(1)
    while frame and _is_ours(frame):
        frame = frame.f_back
    if not frame or frame.f_lineno >= _LINES_IN_A_FILE:
        return 0
    file = frame.f_code.co_filename
    if file == own_file:
        return frame.f_lineno
    if file not in _other_files:
        if len(_other_files) >= _MOST_FILES:
            return 0
        _other_files.append(file)
    return (_other_files.index(file) + 1) * _LINES_IN_A_FILE + frame.f_lineno


def _locate(error: Error, file: str, line: int, message: str) -> None:
    error.args = (f"{file}:{line}: {message}",)
    error.is_located = True


def locate_run(error: Error, own_file: str | None) -> None:
    """Turns the library's "line 3" into a file and a line, if the file is known."""
    if not (found := _LINE.match(str(error))):
        return
    index, line = divmod(int(found[1]), _LINES_IN_A_FILE)
    if file := _other_files[index - 1] if 0 < index <= len(_other_files) else own_file:
        _locate(error, file, line, str(error)[found.end() :])


def locate_trace(error: Error) -> None:
    """Starts the message with the user's innermost line."""
    place, step = None, error.__traceback__
    while step:
        if not _is_ours(step.tb_frame):
            place = step.tb_frame.f_code.co_filename, step.tb_lineno
        step = step.tb_next
    if place and not error.is_located:
        _locate(error, *place, str(error))


def error_of(kind: int, message: bytes) -> Error:
    """For the extension, which raises what this gives."""
    text = message.decode(errors="replace")
    if "NVRTC cannot be loaded" in text:
        text += ". With pip, install gridfold[cu12] or gridfold[cu13]"
    error = (_KINDS[kind] if kind < len(_KINDS) else Error)(text)
    locate_run(error, None)
    return error
