"""Points the library at the NVRTC in NVIDIA's wheels, which lie where no loader looks."""

import os
import sys

_LIBRARIES = ("nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")


def use_wheels() -> None:
    """The library reads the variable when it first compiles. A choice of the user's stands."""
    paths = (os.path.join(folder, library) for library in _LIBRARIES for folder in sys.path)
    if not os.environ.get("GRIDFOLD_NVRTC") and (found := next(filter(os.path.isfile, paths), None)):
        os.environ["GRIDFOLD_NVRTC"] = os.path.abspath(found)
