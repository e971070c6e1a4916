"""A traced function on PyTorch's tensors: called, writing into a tensor, and inside torch.compile.

It takes a GPU if there is one. Install gridfold with pip, or set PYTHONPATH=build/python.
"""

import gridfold as gf
import torch


@gf.jit
def drawdown(prices: gf.Tracer) -> tuple[gf.Tracer, gf.Tracer]:
    peak = gf.scanl1(prices, gf.maximum)
    fall = (peak - prices) / peak
    return fall, fall.max()


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    prices = (torch.randn(1_000_000, device=device) * 1e-3).cumsum(0).exp()
    peak = torch.cummax(prices, 0).values
    expected = (peak - prices) / peak

    fall, worst = map(torch.from_dlpack, drawdown(prices))
    assert torch.equal(fall, expected) and worst == expected.max()

    drawdown(prices.flip(0), out=(fall, worst))
    print(f"worst drawdown: {expected.max():.6f}, and {worst:.6f} backwards")

    operator = drawdown.torch_op()
    in_percent = torch.compile(lambda logs: 100 * operator(logs.exp())[1], fullgraph=True)
    print(f"under torch.compile: {in_percent(prices.log()):.4f}%")


if __name__ == "__main__":
    main()
