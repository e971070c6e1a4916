"""Tables, and pages for a notebook."""

from __future__ import annotations

import html
from typing import Any


def _cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e4 else str(value)


class Table(list[dict[str, Any]]):
    """A list of rows, each a dict. It prints as a table, and `pandas.DataFrame` takes it as it is."""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self for name in row))

    def to_pandas(self) -> Any:
        import pandas

        return pandas.DataFrame(self)

    def __repr__(self) -> str:
        columns = []
        for name in self.columns:
            cells = [name, *(_cell(row.get(name)) for row in self)]
            align = str.ljust if any(isinstance(row.get(name), str) for row in self) else str.rjust
            width = max(map(len, cells))
            columns.append([align(cell, width) for cell in cells])
        return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)) or "(no rows)"

    def _repr_html_(self) -> str:
        def line(tag: str, cells: list[Any]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(_cell(cell))}</{tag}>' for cell in cells)}</tr>"

        names = self.columns
        rows = "".join(line("td", [row.get(name) for name in names]) for row in self)
        return f"<table>{line('th', names)}{rows}</table>"


def framed(page: str, height: int) -> str:
    """A whole page, kept apart from the notebook's own styles."""
    style = f"width: 100%; height: {height}px; border: 0; background: #fff; resize: vertical"
    return f'<iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def describe_record(record: object) -> str:
    """The `repr` of the extension's structs."""
    names = [name for name, member in vars(type(record)).items() if isinstance(member, property)]
    return f"{type(record).__name__}({', '.join(f'{name}={getattr(record, name)!r}' for name in names)})"
