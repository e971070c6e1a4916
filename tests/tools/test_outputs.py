"""No command loses data by what it writes."""

import io
import json
import os
import stat
import subprocess

import numpy as np
import pytest
from conftest import PREFIX, ROOT

SWEEP = ROOT / "tests/compatibility/sweep-1.json"
RUN = "run drawdown.gf --backend=interpreter"
PLAN = "plan drawdown.gf --size=n=8"
WRITERS = {
    "run": f"{RUN} --input=prices=[4,3] --output=worst=",
    "emit": "emit drawdown.gf --as=ir --json --output=",
    "devices": "devices --export=t4 --output=",
    "tune": "tune sweep.json --output=",
    "page": "sweep sweep.json --html=",
}


def shell(gridfold, script, status=0):
    variables = {"PATH": f"{PREFIX}/bin:{os.environ['PATH']}", "GRIDFOLD_CACHE_DIR": str(gridfold.cache)}
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=gridfold.folder,
        env=os.environ | variables,
        capture_output=True,
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    return done


@pytest.fixture(params=WRITERS)
def writer(gridfold, request):
    """A command line that lacks only its path, and the bytes that it writes."""
    gridfold.write("sweep.json", SWEEP.read_text())
    line = f"gridfold {WRITERS[request.param]}"
    shell(gridfold, f"{line}plain")
    return line, (gridfold.folder / "plain").read_bytes()


@pytest.mark.parametrize(
    "ending",
    [
        "/dev/stdout >> log",
        "/dev/stderr 2>> log",
        "/dev/fd/7 7>> log",
        "/proc/self/fd/7 7>> log",
        "link >> log",
        "/proc/$$/fd/8",
        "/dev/stdout | cat >> log",
    ],
)
def test_a_descriptor_is_added_to_and_gets_the_file_alone(gridfold, writer, ending):
    line, written = writer
    shell(
        gridfold, f"ln -s /dev/stdout link; echo before > log; exec 8>> log; {line}{ending}; echo after >&8"
    )
    assert (gridfold.folder / "log").read_bytes() == b"before\n" + written + b"after\n"


def test_a_descriptor_shares_its_offset_with_the_shell(gridfold, writer):
    line, written = writer
    shell(gridfold, f"{{ echo before; {line}/dev/stdout; echo after; }} > log")
    assert (gridfold.folder / "log").read_bytes() == b"before\n" + written + b"after\n"


def test_a_fifo_is_written_and_stays(gridfold, writer):
    line, written = writer
    assert shell(gridfold, f"mkfifo fifo; {line}fifo >&2 & cat fifo; wait $!").stdout == written
    assert (gridfold.folder / "fifo").is_fifo()


def test_dangling_links_are_followed(gridfold, writer):
    line, written = writer
    shell(gridfold, f"mkdir sub; ln -s sub/second first; ln -s ../sub/new sub/second; {line}first")
    assert (gridfold.folder / "first").is_symlink() and (gridfold.folder / "sub/second").is_symlink()
    assert (gridfold.folder / "sub/new").read_bytes() == written


def test_a_replaced_file_keeps_its_mode_and_a_new_one_follows_the_umask(gridfold, writer):
    line, written = writer
    shell(gridfold, f"touch old; chmod 664 old; ln -s old link; umask 027; {line}link; {line}new")
    for name, mode in [("old", 0o664), ("new", 0o640)]:
        path = gridfold.folder / name
        assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (mode, written)


def test_the_file_that_is_printed_to_is_not_replaced(gridfold, writer):
    line, written = writer
    assert b"prints to" in shell(gridfold, f"{line}plain >> plain", status=2).stderr
    assert (gridfold.folder / "plain").read_bytes() == written


@pytest.mark.parametrize(
    ("ending", "saying"),
    [
        ("cycle", "Too many levels"),
        ("lost", "No such file"),
        (".", "Is a directory"),
        ("/dev/fd/9 9>&-", "Bad file descriptor"),
        ("/dev/stdin < kept", "Bad file descriptor"),
    ],
)
def test_what_cannot_be_written_is_refused(gridfold, ending, saying):
    script = f"echo kept > kept; ln -s cycle cycle; ln -s no/such lost; gridfold {WRITERS['emit']}{ending}"
    assert saying in shell(gridfold, script, status=1).stderr.decode()
    assert (gridfold.folder / "kept").read_text() == "kept\n"
    assert (gridfold.folder / "cycle").is_symlink() and (gridfold.folder / "lost").is_symlink()


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("drawdown.gf", WRITERS["emit"]),
        ("drawdown.gf", f"{PLAN} --html="),
        ("drawdown.gf", "sweep drawdown.gf --size=n=8 --output="),
        ("p.json", "emit drawdown.gf --as=ir --device=p.json --output="),
        ("p.json", f"{PLAN} --device=p.json --html="),
        ("p.json", "devices --export=p.json --output="),
        ("t.json", "emit drawdown.gf --as=ir --policy=0=tuned:t.json --output="),
        ("t.json", f"{RUN} --input=prices=[1] --policy=tuned:t.json --output=worst="),
        ("s.json", f"{PLAN} --sweep=s.json --html="),
        ("x.npy", f"{RUN} --input=prices=x.npy --output=worst="),
        ("x.csv", f"{RUN} --input=prices=x.csv:price --output=worst="),
        ("x.csv", "sweep drawdown.gf --size=n=2 --input=prices=x.csv:price --html="),
    ],
)
def test_an_input_is_never_an_output(gridfold, name, line):
    gridfold.write("p.json", (ROOT / "analysis/device/profiles/h100.json").read_text())
    gridfold.write("t.json", SWEEP.with_name("tuning-1.json").read_text())
    gridfold.write("s.json", SWEEP.read_text())
    gridfold.write("x.csv", "price\n4\n3\n")
    np.save(gridfold.folder / "x.npy", np.float32([4, 3]))
    before = (gridfold.folder / name).read_bytes()
    shell(gridfold, f"mkdir sub; ln -s {name} soft; ln {name} hard")
    for spelling in [name, f"$PWD/sub/../{name}", "soft", "hard", f"/dev/stdout >> {name}"]:
        assert b"would replace" in shell(gridfold, f"gridfold {line}{spelling}", status=2).stderr
    assert (gridfold.folder / name).read_bytes() == before


def test_a_built_in_profile_is_no_file(gridfold):
    gridfold.write("h100", "old")
    gridfold("devices", "--export=h100", "--output=h100")
    assert json.loads((gridfold.folder / "h100").read_text())["name"] == "h100"


def test_two_outputs_need_two_files(gridfold):
    gridfold.write("p.gf", "a = 1\nb = 2\noutput a, b")
    shell(gridfold, "echo old > old; ln old hard; ln -s new dangling; mkfifo one two")
    run = "gridfold run p.gf --backend=interpreter --output"
    for paths in ["a=old b=hard", "a=new b=dangling", "a=/dev/stdout b=/dev/fd/1", "a=one b=./one"]:
        assert b"two outputs" in shell(gridfold, f"{run} {paths}", status=2).stderr
    sweep = "gridfold sweep drawdown.gf --size=n=8 --output=new --html=dangling"
    assert b"two outputs" in shell(gridfold, sweep, status=2).stderr
    assert b"written to /dev/null" in shell(gridfold, f"{run} a=/dev/null b=/dev/null").stdout
    both = io.BytesIO(shell(gridfold, f"{run} a=one b=two >&2 & cat one two; wait $!").stdout)
    assert [np.load(both), np.load(both)] == [1, 2]


def test_a_stream_gets_a_sweep_once_on_a_gpu(gridfold):
    if not gridfold.json("devices")["devices"]:
        pytest.skip("this machine has no GPU")
    sweep = "gridfold sweep drawdown.gf --size=n=1000,2000 --blocks=128 --items=4 --output=fifo"
    saved = json.loads(shell(gridfold, f"mkfifo fifo; {sweep} >&2 & cat fifo; wait $!").stdout)
    assert [kernel["elements"] for kernel in saved["kernels"]] == [1000, 2000]
