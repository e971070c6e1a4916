"""Shares a run among the processes of torch.distributed, in place of MPI's.

Try: torchrun --master-addr 127.0.0.1 --nproc-per-node 3 torch_ranks.py
"""

from collections.abc import Sequence

import gridfold
import numpy as np
import torch
import torch.distributed as dist

SMOOTHED_SUMS = """
input xs: f32[n]
sums = scanl1(stencil_clamp(xs, [1], (a, b, c) => (a + b + c) / 3), add)
output sums
"""


def tensor_of(view: memoryview) -> torch.Tensor:
    return torch.from_numpy(np.frombuffer(view, np.uint8))


class TorchRanks:
    """A `gridfold.Ranks`. The group must take tensors on the host, as gloo's does."""

    def __init__(self) -> None:
        self.rank: int = dist.get_rank()
        self.size: int = dist.get_world_size()

    def all_gather(self, mine: memoryview, everyones: memoryview) -> None:
        dist.all_gather(list(tensor_of(everyones).chunk(self.size)), tensor_of(mine))

    def all_to_all(self, sends: Sequence[memoryview], receives: Sequence[memoryview]) -> None:
        lengths = [len(view) for view in receives]
        received = torch.empty(sum(lengths), dtype=torch.uint8)
        sent = torch.cat([tensor_of(view) for view in sends])
        dist.all_to_all_single(received, sent, lengths, [len(view) for view in sends])
        for view, part in zip(receives, received.split(lengths), strict=True):
            tensor_of(view).copy_(part)


def main() -> None:
    dist.init_process_group("gloo")
    ranks = TorchRanks()
    program = gridfold.compile(SMOOTHED_SUMS)
    # Each process makes all the data here, only so that it can check its part.
    xs = np.random.default_rng(1).random(100_003, np.float32)
    own = np.array_split(xs, ranks.size)[ranks.rank]
    sums = np.asarray(program.split("n", ranks)(xs=own)["sums"])
    expected = np.array_split(np.asarray(program(xs=xs)["sums"]), ranks.size)[ranks.rank]
    print(f"rank {ranks.rank} has {'the same' if np.array_equal(sums, expected) else 'other'} bits")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
