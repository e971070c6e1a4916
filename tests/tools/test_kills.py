"""A command that is killed in the middle of a write damages nothing."""

import os
import resource
import signal
import time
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


def has_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


def test_the_cache(gridfold):
    plan = ("plan", "drawdown.gf", "--device", "h100", "--size", "n=9")
    kill_while_writing(gridfold, *plan, after=1000)
    assert not list(gridfold.cache.iterdir()) or not has_unnamed_files(gridfold.cache)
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
    assert sorted(os.listdir(gridfold.folder)) == ["drawdown.gf", "kept"]
    gridfold(*command, "kept")


def test_a_run_that_is_interrupted_leaves_no_file(gridfold):
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (2, 2))

    program = gridfold.write("endless.gf", "y = loop(1, i => i > 0, i => i)\noutput y")
    process = gridfold.start("run", program, "--backend=interpreter", "--output", "y=y.npy", preexec_fn=limit)
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    assert {file.name for file in gridfold.folder.iterdir()} == {"drawdown.gf", program}


def start_writing(gridfold, how, disposition=signal.SIG_DFL):
    """Once its FIFO can be read, the command has written `a`, and cannot finish until all of `b` is read."""
    program = gridfold.write("p.gf", "a = 1\nb = generate([100000], i => i)\noutput a, b")
    gridfold.write("a.npy", "precious")
    os.mkfifo(gridfold.folder / "fifo")
    run = ("run", program, "--backend=interpreter", "--output", "a=a.npy", "b=fifo")
    return gridfold.start(*run, preexec_fn=lambda: signal.signal(how, disposition))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE])
def test_an_interrupt_between_two_outputs_leaves_nothing(gridfold, how):
    process = start_writing(gridfold, how)
    with open(gridfold.folder / "fifo", "rb", buffering=0) as fifo:
        fifo.read(200)
        if how != signal.SIGPIPE:
            process.send_signal(how)
            fifo.read()
    process.communicate()
    assert process.returncode == -how
    assert sorted(os.listdir(gridfold.folder)) == ["a.npy", "drawdown.gf", "fifo", "p.gf"]
    assert (gridfold.folder / "a.npy").read_text() == "precious"


def test_an_ignored_signal_stays_ignored(gridfold):
    process = start_writing(gridfold, signal.SIGHUP, signal.SIG_IGN)
    with open(gridfold.folder / "fifo", "rb") as fifo:
        process.send_signal(signal.SIGHUP)
        assert len(fifo.read()) > 400_000
    process.communicate()
    assert process.returncode == 0


def test_an_interrupt_while_ptxas_runs_leaves_nothing(gridfold):
    scratch = gridfold.folder / "tmp"
    scratch.mkdir()
    kernels = "".join(f".visible .entry k{i}() {{ ret; }}\n" for i in range(200))
    ptx = gridfold.write("k.ptx", ".version 8.0\n.target sm_75\n.address_size 64\n" + kernels)
    arguments = ("occupancy", ptx, "--kernel=k0", "--device=h100")
    process = gridfold.start(*arguments, TMPDIR=str(scratch))
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    if not children.exists():
        process.communicate()
        pytest.skip("this kernel does not list a process's children")
    while process.poll() is None and not children.read_text():
        time.sleep(0.001)
    process.terminate()
    process.communicate()
    assert not list(scratch.iterdir())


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
