"""Charts bandwidth against size, from what `gridfold-bench --log2-size ... --json` prints to it."""

import argparse
import json
import sys
from collections.abc import Sequence
from typing import Any

LINES: dict[str, dict[str, object]] = {
    "ours_us": {"label": "gridfold", "color": "#0072b2", "marker": "o"},
    "peer_us": {"label": "CUB", "color": "#d55e00", "marker": "s", "fillstyle": "none"},
    "copy_us": {"label": "a copy of as many bytes", "color": "#666666", "linestyle": "--", "zorder": 1},
}


def draw_case(axes: Any, case: str, rows: Sequence[dict[str, Any]]) -> None:
    sizes = [row["log2_size"] for row in rows]
    for key, style in LINES.items():
        axes.plot(sizes, [row["bytes"] / row[key] / 1000 for row in rows], **style)
    axes.set_xticks(sizes[::2], [f"$2^{{{size}}}$" for size in sizes[::2]])
    axes.set(title=case, xlabel="elements")
    axes.grid(color="#e5e5e5")
    axes.spines[["top", "right"]].set_visible(False)


def draw(rows: Sequence[dict[str, Any]], path: str) -> None:
    from matplotlib.figure import Figure

    cases = list(dict.fromkeys(row["case"] for row in rows))
    figure = Figure(figsize=(4.5 * len(cases), 3.5), dpi=110, layout="constrained")
    (panels,) = figure.subplots(1, len(cases), sharey=True, squeeze=False)
    for axes, case in zip(panels, cases, strict=True):
        draw_case(axes, case, sorted((r for r in rows if r["case"] == case), key=lambda r: r["log2_size"]))
    panels[0].set(ylabel="GB/s", ylim=(0, None))
    panels[0].legend(frameon=False, loc="upper left")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", help="a .png, .svg or .pdf file")
    path = parser.parse_args().output
    try:
        # The host's cases have no size.
        rows = [row for row in json.load(sys.stdin) if "log2_size" in row]
    except (ValueError, TypeError):
        rows = []
    if not rows:
        sys.exit("chart.py: its input is not gridfold-bench's JSON, with a case that has a size")
    try:
        draw(rows, path)
    except (ModuleNotFoundError, OSError, ValueError) as error:
        sys.exit(f"chart.py: {error}")


if __name__ == "__main__":
    main()
