"""Times a warm call on the host, beside a jitted JAX call, and times `import gridfold`.

The arrays are small, so the device keeps up. Entrants take turns, and each time is the median of its batches.
A batch ends when its last call returns, and the wait for the device comes after.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

sys.dont_write_bytecode = True
import entrants  # noqa: E402, F401  # It finds the checkout's build.
import gridfold as gf  # noqa: E402
from report import describe  # noqa: E402

BATCHES, CALLS, ELEMENTS = 15, 300, 1024
FRAMEWORKS = ("numpy", "torch", "cupy", "jax")


@dataclass
class Case:
    name: str
    call: Callable[[], Any]
    stream: Callable[[], AbstractContextManager[Any]] = nullcontext


def axpy(x: Any, y: Any) -> Any:
    return 2 * x + y


def cases_of(framework: str, cuda: bool) -> Iterator[Case]:
    m = import_module("jax.numpy" if framework == "jax" else framework)
    options = {"device": "cuda"} if cuda and framework == "torch" else {}
    x, y, z = (m.ones(ELEMENTS, dtype=m.float32, **options) for _ in range(3))
    ours = gf.jit(axpy)
    ours.prepare(x, y)
    yield Case(f"gridfold on {framework}", partial(ours, x, y))
    if framework == "jax":
        yield Case("jax.jit", partial(import_module("jax").jit(axpy), x, y))
        return
    yield Case(f"gridfold on {framework}, out=", partial(ours, x, y, out=z))
    if cuda:
        side = m.cuda.Stream()
        enter = partial(m.cuda.stream, side) if framework == "torch" else lambda: side
        yield Case(f"gridfold on {framework}, side stream", partial(ours, x, y), enter)


def batch_us(case: Case) -> float:
    with case.stream():
        call = case.call
        start = time.perf_counter()
        for _ in range(CALLS):
            result = call()
        elapsed = time.perf_counter() - start
        gf.asarray(result).wait()
    return elapsed / CALLS * 1e6


def import_ms() -> float:
    script = "import time; t = time.perf_counter(); import gridfold; print(time.perf_counter() - t)"
    package = os.path.dirname(os.path.dirname(gf.__file__))
    # As in an installed package, the bytecode is cached.
    environment = os.environ | {"PYTHONPATH": package, "PYTHONDONTWRITEBYTECODE": ""}
    runs = (subprocess.check_output([sys.executable, "-c", script], env=environment) for _ in range(5))
    return statistics.median(map(float, runs)) * 1e3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument(
        "--frameworks", nargs="+", choices=FRAMEWORKS, help="by default all that suit the device"
    )
    options = parser.parse_args()
    cuda = options.device == "cuda"
    os.environ.update(JAX_PLATFORMS=options.device, XLA_PYTHON_CLIENT_PREALLOCATE="false")

    cases: list[Case] = []
    for framework in options.frameworks or [f for f in FRAMEWORKS if f != ("numpy" if cuda else "cupy")]:
        try:
            ready = list(cases_of(framework, cuda))
            for case in ready:
                batch_us(case)
            cases += ready
        except Exception as error:
            print(f"{framework} is left out: {describe(error)}")
    turns = [[batch_us(case) for case in cases] for _ in range(BATCHES)]
    for case, times in zip(cases, zip(*turns, strict=True), strict=True):
        print(f"{case.name:34}{statistics.median(times):8.1f} us")
    print(f"{'import gridfold':34}{import_ms():8.1f} ms")
    return 0 if cases else 1


if __name__ == "__main__":
    sys.exit(main())
