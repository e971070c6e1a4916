"""Devices, and the occupancy of any CUDA kernel."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from ._core import CudaKernel, DeviceProfile, Resources
from ._errors import ArgumentError
from ._frameworks import HOST, ordinal_of
from ._tables import Table

#: "cpu", "cuda", "cuda:1", a built-in profile's name such as "h100", a profile's path, or a profile.
DeviceLike: TypeAlias = Any
_WARP = 32


def place_of(device: DeviceLike) -> int | DeviceProfile:
    """A GPU's number, `HOST`, or a profile."""
    if isinstance(device, DeviceProfile):
        return device
    name = os.fspath(device) if isinstance(device, os.PathLike) else str(device)
    return ordinal_of(name) if name.partition(":")[0] in ("cpu", "cuda") else DeviceProfile.find(name)


def device_profile(device: DeviceLike = "cuda") -> DeviceProfile:
    """What the planner knows of a GPU of this machine, or of one such as "h100"."""
    place = place_of(device)
    if place == HOST:
        raise ArgumentError("device: this is about GPUs, so name one, such as 'cuda' or 'h100'")
    return DeviceProfile.of_gpu(place) if isinstance(place, int) else place


def kernel(source: Any, device: DeviceLike = None, *, name: str = "", options: Sequence[str] = ()) -> CudaKernel:
    """Any CUDA kernel, to ask about its occupancy.

    `source` is `Resources`; the path of a cubin, PTX or CUDA file, with the kernel's `name` and NVRTC's
    `options`; a CuPy `RawKernel`, or a function of a `RawModule`; or the address of a `CUfunction`.
    """
    if isinstance(source, Resources):
        return CudaKernel._from_resources(source, device_profile(device or "cuda"))
    place = None if device is None else place_of(device)
    if isinstance(source, str | os.PathLike):
        profile = None if isinstance(place, int) and place != HOST or place is None else device_profile(device)
        return CudaKernel._from_file(os.fspath(source), name, options, profile, place if isinstance(place, int) else 0)
    # A RawKernel compiles itself when it is first asked for this.
    function = getattr(source, "kernel", source)
    address = getattr(function, "ptr", function)
    if not isinstance(address, int) or address <= 0:
        raise ArgumentError(f"kernel: {source!r} is not Resources, a path, a CuPy kernel or a CUfunction")
    if isinstance(place, int) and place != HOST:
        return CudaKernel._from_function(address, place, function)
    loaded = CudaKernel._from_function(address, _current_gpu(source), function)
    return loaded if place is None else kernel(loaded.attributes.resources, device)


def _current_gpu(source: object) -> int:
    if not type(source).__module__.startswith("cupy"):
        return 0
    import cupy

    return int(cupy.cuda.runtime.getDevice())


def smem_function(smem: Any) -> Callable[[int], int]:
    def bytes_for(block: int) -> int:
        size = smem(block) if callable(smem) else smem
        if not 0 <= size < 2**62:
            raise ArgumentError(f"smem: a block of {block} cannot have {size} bytes")
        return int(math.ceil(size))

    return bytes_for


def occupancy_table(kernel: CudaKernel, smem: Any) -> Table:
    bytes_for = smem_function(smem)
    table = Table()
    for block in range(_WARP, kernel.device.max_threads_per_block + 1, _WARP):
        residency = kernel.residency(block, size := bytes_for(block))
        table.append(
            {
                "block": block,
                "dynamic_smem": size,
                "active_blocks": residency.occupancy.active_blocks,
                "occupancy": residency.occupancy.fraction,
                "limiters": ", ".join(residency.occupancy.limiters),
            }
        )
    return table
