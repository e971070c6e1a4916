"""Short chains of maps, folds and scans that fuse into one kernel."""

from collections.abc import Callable
from functools import partial

from suite import ALL, Array, Data, Function, Job, length


def centred(d: Data, cols: int | None = None) -> list[Array]:
    shape = d.size((2**26 // cols, cols), (5, cols)) if cols else length(d)
    return [d.uniform(shape, -0.5, 0.5)]


def pipeline(name: str, function: Function, inputs: Callable[[Data], list[Array]] = centred) -> Job:
    """Sums of signed terms cancel, so the tolerance is wide."""
    return Job(name, "pipelines", inputs, function, {ALL: function}, tolerance=1e-3)


MAP_SCAN_MAP = pipeline("map-scan-map", lambda m, x: m.sqrt(m.cumsum(x * x, 0)))
PIPELINES = [
    pipeline("dot", lambda m, x, y: (x * y).sum(), lambda d: centred(d) + centred(d)),
    pipeline("stats4", lambda m, x: (x.sum(), (x * x).sum(), x.min(), x.max())),
    MAP_SCAN_MAP,
    pipeline("scan-fold", lambda m, x: m.cumsum(x, 0).max()),
    pipeline("rows32-sum", lambda m, x: x.sum(1), partial(centred, cols=32)),
    pipeline("rows1024-scan", lambda m, x: m.cumsum(x, 1), partial(centred, cols=1024)),
]
