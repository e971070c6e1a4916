"""A plan's marks, in each of its forms."""

STAGED = """input xs: i64[n]
grown = while([xs], v => v[0] < 9, v => [map(v, x => x + 1)])
ys = cond(grown[1] > 2, iota(grown[0]), iota(1))
output ys, grown
"""


def test_text_json_and_the_page_mark_the_same_kernels(gridfold):
    plan = ("plan", gridfold.write("p.gf", STAGED), "--device", "h100", "--size", "n=1000")
    text = gridfold(*plan, "--html", "plan.html")[0].decode()
    page = (gridfold.folder / "plan.html").read_text()
    answer = gridfold.json(*plan)
    for shown in (text, page):
        assert "1000 elements, in each round of a while" in shown
        assert "1000 elements, if a cond holds, at a guessed size" in shown
        assert f"moves a guessed {answer['bytes_moved']} B" in shown
        assert f"{answer['bytes_per_round']} B per round" in shown
        assert f"{answer['bytes_conditional']} B conditionally" in shown
        assert all(kernel["name"] in shown for kernel in answer["kernels"])
    rounds = [kernel["bytes_moved"] for kernel in answer["kernels"] if kernel["per_round"]]
    assert sum(rounds) == answer["bytes_per_round"] >= 16_000
    guessed = [kernel for kernel in answer["kernels"] if kernel["elements_accuracy"] == "guess"]
    assert [(kernel["operations"], kernel["conditional"]) for kernel in guessed] == [("iota", True)]
