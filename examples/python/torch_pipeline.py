"""Runs a pipeline on PyTorch tensors in place, on PyTorch's stream, and checks it against PyTorch.

Usage: python3 torch_pipeline.py build/lib/libgridfold.so
"""

import argparse
import sys
from pathlib import Path

import torch
from gridfold_ctypes import Library, Program

DRAWDOWN = """
input prices: f32[n]
fall  = map(scanl1(prices, max), prices, (peak, x) => (peak - x) / peak)
worst = fold(fall, 0.0, max)
output fall, worst
"""


def drawdown(prices: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    peak = torch.cummax(prices, 0).values
    fall = (peak - prices) / peak
    return fall, fall.max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="the path of libgridfold.so")
    path = parser.parse_args().library.resolve()
    if not torch.cuda.is_available():
        sys.exit("this example needs a GPU")

    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        # The slice starts 4 bytes past a 16-byte boundary, which gridfold takes as it is.
        prices = (torch.randn(4_000_001, device="cuda") * 1e-3).cumsum(0).exp()[1:]
        # torch.compile brings Triton, and so a second LLVM, into the process.
        compiled = torch.compile(drawdown)(prices)

        program = Program(Library(path), DRAWDOWN, torch.cuda.current_device(), stream.cuda_stream)
        fall, worst = torch.empty_like(prices), prices.new_empty(())
        program.run([prices], [fall, worst])

        torch.testing.assert_close((fall, worst), drawdown(prices), rtol=0, atol=0)
        torch.testing.assert_close((fall, worst), compiled)
        print(f"worst drawdown {worst.item():.6f}, the same as PyTorch's")
        print(f"Triton loaded: {'triton' in sys.modules}")


if __name__ == "__main__":
    main()
