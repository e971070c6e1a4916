import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PREFIX = Path(os.environ.get("GRIDFOLD_PREFIX", ROOT / "build"))
# Any number of ranks, which talk through shared memory and the loopback interface alone.
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}

# The build's Python package, for the tests and for the processes that they start.
sys.path.insert(0, str(PREFIX / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.environ.get("PYTHONPATH")]))


class Command:
    """The gridfold command, in a scratch folder that has drawdown.gf and a cache of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "cache"
        self.write("drawdown.gf", (ROOT / "examples/drawdown.gf").read_text())

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def start(self, *arguments, stdout=subprocess.PIPE, preexec_fn=None, **variables):
        environment = {**os.environ, "GRIDFOLD_CACHE_DIR": str(self.cache), **variables}
        command = [PREFIX / "bin/gridfold", *arguments]
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=environment,
            stdout=stdout,
            stderr=subprocess.PIPE,
            preexec_fn=preexec_fn,
        )

    def __call__(self, *arguments, status=0, **options):
        """Returns standard output as bytes, and standard error as text."""
        process = self.start(*arguments, **options)
        out, errors = process.communicate()
        assert process.returncode == status, errors
        return out, errors.decode()

    def json(self, *arguments, **variables):
        return json.loads(self(*arguments, "--json", **variables)[0])

    def fails(self, *arguments, saying, status=1):
        out, errors = self(*arguments, status=status)
        assert out == b""
        for part in saying:
            assert part in errors


@pytest.fixture
def gridfold(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def library_path():
    return PREFIX / "lib/libgridfold.so"
