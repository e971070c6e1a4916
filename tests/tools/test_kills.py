"""A command that is killed in the middle of a write damages nothing."""

import resource
import signal
from pathlib import Path

import pytest

SWEEP = Path(__file__).resolve().parents[1] / "compatibility" / "sweep-1.json"


def kill_while_writing(gridfold, *arguments, after):
    """The kernel kills a process whose file grows beyond its limit, part of the way through that write."""

    def limit():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (after, after))

    process = gridfold.start(*arguments, preexec_fn=limit)
    process.communicate()
    assert process.returncode == -signal.SIGXFSZ


def test_the_cache(gridfold):
    plan = ("plan", "drawdown.gf", "--device", "h100", "--size", "n=9")
    kill_while_writing(gridfold, *plan, after=1000)
    assert [file.stat().st_size for file in gridfold.cache.iterdir()] == [1000]
    assert gridfold.json("cache")["entries"] == 0
    assert gridfold.json(*plan) == gridfold.json(*plan, GRIDFOLD_CACHE_MAX_MB="0")
    gridfold("cache", "clear")
    assert not list(gridfold.cache.iterdir())


@pytest.mark.parametrize(
    "command",
    [("tune", SWEEP, "--output"), ("devices", "--export", "h100", "--output"), ("sweep", SWEEP, "--html")],
)
def test_a_file_that_is_being_replaced(gridfold, command):
    gridfold(*command, "kept")
    before = (gridfold.folder / "kept").read_bytes()
    kill_while_writing(gridfold, *command, "kept", after=100)
    assert (gridfold.folder / "kept").read_bytes() == before
    gridfold(*command, "kept")


def test_a_run_that_is_interrupted_leaves_no_file(gridfold):
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))

    program = gridfold.write("endless.gf", "y = loop(1, i => i > 0, i => i)\noutput y")
    process = gridfold.start("run", program, "--backend=interpreter", "--output", "y=y.npy", preexec_fn=limit)
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert {file.name for file in gridfold.folder.iterdir()} == {"drawdown.gf", program}


def test_a_sweep_that_is_being_added_to(gridfold):
    if not gridfold.json("devices")["devices"]:
        pytest.skip("this machine has no GPU")
    sweep = ("sweep", "drawdown.gf", "--blocks", "128", "--items", "4", "--output", "s.json", "--size")
    gridfold(*sweep, "n=1000")
    gridfold(
        "sweep", "drawdown.gf", "--blocks", "128", "--items", "4", "--output", "warm.json", "--size", "n=2000"
    )
    before = (gridfold.folder / "s.json").read_bytes()
    kill_while_writing(gridfold, *sweep, "n=2000", after=len(before))
    assert (gridfold.folder / "s.json").read_bytes() == before
    assert len(gridfold.json(*sweep, "n=2000")["kernels"]) >= 1
