"""Draws programs and their sizes, for the default policy's constants to be fitted to.

It makes no sort and no fold over all pairs.

usage: python3 bench/fit_programs.py SEED FOLDER
"""

import math
import random
import sys
from collections.abc import Callable
from pathlib import Path

BYTES = {"u8": 1, "i16": 2, "f16": 2, "i32": 4, "f32": 4, "i64": 8, "f64": 8}
#: Each is a function of x, from cheap to costly.
FLOAT_STEPS = ("x", "x", "x * x + 1", "sqrt(x) / (x + 2)", "exp(-x) * x", "tanh(x) + log(x)",
               "sin(x) * cos(3 * x) + pow(x, 1.3)", "erf(x) * atan(x) + log1p(x) * sinh(x)")  # fmt: skip
INTEGER_STEPS = ("x", "x", "x * 3 + 1", "max(x, 9) - x % 7", "(x * x) / (x % 5 + 1)")
#: The element that each takes of a value v, and the operator.
OPERATORS = (
    ("v", "add"),
    ("v", "add"),
    ("v", "max"),
    ("(v, v)", "(a, b) => (min(a.0, b.0), max(a.1, b.1))"),
    ("(v, v * v)", "(a, b) => (a.0 + b.0, a.1 + b.1)"),
    ("(v, v)", "(a, b) => (a.0 * b.0, a.1 * b.0 + b.1)"),
)

#: Python keeps the sequence of `random()` alone from version to version.
fraction = random.random


def pick(*choices: str) -> str:
    return choices[int(fraction() * len(choices))]


def between(low: float, high: float) -> int:
    return round(low * math.pow(high / low, fraction()))


class Draft:
    """One program, whose input xs has a drawn type."""

    def __init__(self) -> None:
        self.type = pick("u8", "i16", "f16", "i32", "i32", "f32", "f32", "f32", "f32", "i64", "f64", "f64")
        self.wide = {"u8": "i32", "i16": "i32", "f16": "f32"}.get(self.type, self.type)
        step = pick(*(FLOAT_STEPS if "f" in self.type else INTEGER_STEPS))
        self.step = f"let x = {self.wide}(e) in {step}"
        element, self.operator = OPERATORS[int(fraction() * len(OPERATORS))]
        self.operands = f"map(xs, e => let v = ({self.step}) in {element})"
        #: One that waits mostly for latency, one of about the size of the L2 cache, and one beyond it.
        self.counts = [
            between(low, high) // BYTES[self.type] for low, high in ((5e5, 8e6), (8e6, 4e7), (4e7, 14e7))
        ]

    def vector(self, body: str, more: Callable[[int], str] = lambda _: "") -> str:
        sizes = "".join(f"# sweep at n={n}{more(n)}\n" for n in self.counts)
        return f"{sizes}input xs: {self.type}[n]\n{body}\noutput y\n"

    def matrix(self, body: str, narrowest: int, widest: int) -> str:
        sizes = ""
        for n in self.counts:
            cols = min(between(narrowest, widest), n // 16)
            cols = max(cols // 8, 1) * 8 if fraction() < 0.5 else cols
            sizes += f"# sweep at rows={n // cols} cols={cols}\n"
        return f"{sizes}input xs: {self.type}[rows, cols]\n{body}\noutput y\n"


def draw_map(d: Draft) -> str:
    read = pick("xs[i]", "xs[i] + xs[n - 1 - i]", "xs[i]", "max(xs[i], xs[min(i + 1, n - 1)])")
    return d.vector(f"y = generate([n], i => let e = {read} in {d.type}({d.step}))")


def draw_stride(d: Draft) -> str:
    stride = between(2, 12)
    return d.vector(f"y = generate([n / {stride}], i => xs[{stride} * i] + xs[{stride} * i + 1])")


def draw_loop(d: Draft) -> str:
    rounds = pick("i32(f32(e) * 977) % 32", "12 + i32(f32(e) * 977) % 5", "20")
    step = pick("v * 0.5 + 1", "sqrt(v + 3) * v / (v + 1)")
    d.counts = [n // 4 for n in d.counts]
    return d.vector(
        f"y = map(xs, e => loop((f32(e), i32(0)), ((_, k)) => k < {rounds}, ((v, k)) => ({step}, k + 1)).0)"
    )


def draw_chain(d: Draft) -> str:
    return d.matrix(
        f"vs = map(xs, e => {d.step})\ntotals = fold1(vs, {pick('add', 'max')})\n"
        f"y = map(vs, replicate(totals, cols, 1), (v, t) => {d.type}({pick('v - t', 'v * v / (t + 1)')}))",
        20,
        30000,
    )


def draw_segments(d: Draft) -> str:
    offsets = pick("i * n / m", "i * i / m * n / m")
    return d.vector(
        f"input m: i64\noffsets = generate([m + 1], i => {offsets})\n"
        f"y = {pick('fold_seg(VALUES, offsets, 0, add)', 'scanl1_seg(VALUES, offsets, add)')}".replace(
            "VALUES", f"map(xs, e => {d.step})"
        ),
        lambda n: f" m={n // between(4, 4000)}",
    )


def draw_stencil(d: Draft) -> str:
    cells = pick("max(b, d) - max(f, h) + c", "a + b + c + d + m + f + g + h + k")
    stencil = f"stencil_{pick('clamp', 'wrap')}(xs, [1, 1], (a, b, c, d, m, f, g, h, k) => {cells})"
    return d.matrix(f"y = {pick(stencil, stencil, 'transpose(xs)')}", 200, 12000)


def draw_histogram(d: Draft) -> str:
    bins = between(8, 20000)
    places = f"generate([n], i => (i64(f32(xs[i]) * 7919) + i * 31) % {bins})"
    return d.vector(f"y = permute(fill([{bins}], i32(0)), {places}, fill([n], i32(1)), add)")


#: How many there are of each.
KINDS: dict[str, tuple[int, Callable[[Draft], str]]] = {
    "map": (4, draw_map),
    "map_stride": (4, draw_stride),
    "map_loop": (4, draw_loop),
    "fold": (6, lambda d: d.vector(f"y = fold1({d.operands}, {d.operator})")),
    "scan": (12, lambda d: d.vector(f"y = scanl1({d.operands}, {d.operator})")),
    "scan_filter": (2, lambda d: d.vector(f"y = filter(xs, e => i32(f32(e) * 977) % {between(2, 9)} == 0)")),
    "rows_fold": (14, lambda d: d.matrix(f"y = fold1({d.operands}, {d.operator})", 3, 3000)),
    "rows_scan": (11, lambda d: d.matrix(f"y = scanl1({d.operands}, {d.operator})", 3, 3000)),
    "columns_fold": (6, lambda d: d.matrix(f"y = fold1({d.operands}, {d.operator}, 0)", 8, 20000)),
    "columns_scan": (5, lambda d: d.matrix(f"y = scanl1({d.operands}, {d.operator}, 0)", 8, 20000)),
    "chain": (10, draw_chain),
    "segments": (7, draw_segments),
    "tile": (6, draw_stencil),
    "permute": (2, draw_histogram),
}


def main() -> None:
    random.seed(int(sys.argv[1]))
    folder = Path(sys.argv[2])
    folder.mkdir(exist_ok=True)
    for name, (count, draw) in KINDS.items():
        for number in range(count):
            (folder / f"{name}_{number}.gf").write_text(draw(Draft()))


if __name__ == "__main__":
    main()
