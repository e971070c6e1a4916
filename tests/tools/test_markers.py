"""Where a page's markers are, by their coordinates."""

import itertools
import json
import math
import re
from xml.etree import ElementTree

import pytest
from conftest import ROOT


def numbers(element, *names):
    return [float(element.get(name)) for name in names]


def markers(chart):
    """The centre and radius of each, which all lie in the picture and clear of one another."""
    found = {
        group.find("text").text: numbers(group.find("circle"), "cx", "cy", "r")
        for group in chart.findall("g[@class='pick']")
    }
    _, _, width, height = map(float, chart.get("viewBox").split())
    assert all(r <= x <= width - r and r <= y <= height - r for x, y, r in found.values())
    assert all(math.dist(a[:2], b[:2]) >= a[2] + b[2] for a, b in itertools.combinations(found.values(), 2))
    return found


def box(chart, title):
    """The left, top, right and bottom of a bar or a cell."""
    (group,) = (g for g in chart.findall("g[title]") if g.find("title").text.startswith(title))
    stripes = [numbers(rect, "x", "y", "width", "height") for rect in group.findall("rect")]
    (left, top, _, height), (x, _, width, _) = stripes[0], stripes[-1]
    return left, top, x + width, top + height


@pytest.fixture(params=["as shipped", "crowded"])
def page(gridfold, request):
    """The three charts of a scan, and each pick's block, items and occupancy from the table under them."""
    sweep = json.loads((ROOT / "sweeps/h100-fit.json").read_text())
    (kernel,) = (k for k in sweep["kernels"] if k["program"] == "scan_sum_f32" and k["elements"] == 2**28)
    if request.param == "crowded":
        kernel["timings"] = [[block, 4, 9, 5.0] for block in range(64, 1025, 32)]
        kernel["picks"] += [
            {**kernel["picks"][0], "policy": f"p{i}", "block": 1024, "items_per_thread": 1 + i % 2}
            for i in range(9)
        ]
    gridfold("sweep", gridfold.write("s.json", json.dumps({**sweep, "kernels": [kernel]})), "--html=p.html")
    text = (gridfold.folder / "p.html").read_text()
    rows = re.findall(r"<tr><th>(\w)</th>.*?>(\d+) × (\d+)<.*?>(\d+)%<", text)
    assert len(rows) >= 4
    charts = [ElementTree.fromstring(svg) for svg in re.findall(r"<svg.*?</svg>", text, re.DOTALL)]
    return charts, {letter: tuple(map(int, figures)) for letter, *figures in rows}


def test_markers_are_centred_inside_their_cells(page):
    (_, _, heat_map), picks = page
    found = markers(heat_map)
    assert found.keys() == picks.keys()
    for letter, (block, items, _) in picks.items():
        left, top, right, bottom = box(heat_map, f"block {block}, {items} items")
        x, y, r = found[letter]
        assert left <= x - r and x + r <= right and top <= y - r and y + r <= bottom
        line = [across for across, down, _ in found.values() if down == y and left < across < right]
        assert sum(line) / len(line) == pytest.approx((left + right) / 2, abs=0.2)


def test_markers_stand_on_a_bar_in_their_blocks_column(page):
    charts, picks = page
    for chart in charts[:2]:
        found = markers(chart)
        assert found.keys() == picks.keys()
        outlines = iter(chart.findall("rect[@class='own']"))
        rules = [float(re.search(r" (.*)H", rule.get("d"))[1]) for rule in chart.findall("path")]
        for letter, (block, items, percent) in picks.items():
            left, top, right, _ = box(chart, f"block {block}:")
            if items != picks["A"][1]:
                outline_left, top = numbers(next(outlines), "x", "y")
                assert outline_left == left
            if chart is charts[0]:
                assert 100 * (rules[0] - top) / (rules[0] - rules[-1]) == pytest.approx(percent, abs=0.6)
            x, y, r = found[letter]
            assert x == pytest.approx((left + right) / 2, abs=0.2)
            supports = [top] + [down - r for across, down, _ in found.values() if across == x]
            assert y + r <= top and any(0 <= support - (y + r) < 1.5 for support in supports)
