"""The command when it is stopped, has no room, may write nowhere, or must share the cores."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import fatekit as fk
from fatekit_spec import DataError

FATEKIT = Path(sys.executable).with_name("fatekit")

SIGNALLED_WHILE_WRITING = """
import os, sys
import fatekit.cli, fatekit.storage.folder
number = int(sys.argv.pop(1))
fatekit.storage.folder.write_csv = lambda *_: os.kill(os.getpid(), number)
fatekit.cli.main()
"""

COUNTS_THREADS = """
import sys, threadpoolctl
import fatekit.cli, fatekit.storage.folder
from fatekit.numerics.compiled import thread_count
def report(*_, **__):
    print({thread_count(), *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())})
fatekit.storage.folder.save = report
fatekit.cli.main()
"""


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, **options
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture(scope="module")
def first_output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    fk.Pipeline.load("fates").run(fk.demo_data(seed=1)).save(folder, report=False)
    return folder


@pytest.fixture
def output(first_output, tmp_path):
    return shutil.copytree(first_output, tmp_path / "out")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_earlier_results_and_the_next_tidies_up(number, output):
    before, command = contents(output), ["demo", "-o", output, "--no-report"]
    done = run(
        *(sys.executable, "-c", SIGNALLED_WHILE_WRITING, int(number), *command),
        # A job in the background inherits a shell's deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert done.returncode != 0
    assert "writing ..." in done.stderr
    assert "Traceback" not in done.stderr
    assert contents(output) == before

    assert run(FATEKIT, *command).returncode == 0
    assert all(step.cached for step in fk.read(output).record.steps)
    assert {path.name for path in output.iterdir()} == before.keys()


def test_no_room_is_one_message_and_leaves_earlier_results(output):
    before = contents(output)
    done = run(
        *(FATEKIT, "demo", "-o", output, "--quiet", "--set", "seed=5"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2 * 10**6, 2 * 10**6)),
    )
    assert done.returncode == 1
    assert done.stderr.startswith("Error: There is no room for")
    assert len(done.stderr.splitlines()) == 1
    assert contents(output) == before
    assert len(list(output.iterdir())) == len(before)


def test_a_full_disk_is_named(output, monkeypatch):
    result, usage = fk.read(output), shutil.disk_usage(output)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10**6))
    with pytest.raises(DataError, match="only 1 MB are free"):
        result.save(output)


def test_loops_compile_and_steps_run_where_nothing_can_be_cached(tmp_path):
    """Files stand where the folders would be, which stops root too."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    (tmp_path / "loops.py").write_text(
        "from fatekit.numerics.compiled import jit\n@jit\ndef double(x): return 2 * x\n"
    )
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "FATEKIT_CACHE"), str(tmp_path / "home"))
    env = os.environ | nowhere
    code = "import loops; print(loops.double(21))"
    done = run(sys.executable, "-c", code, cwd=tmp_path, env=env | {"NUMBA_CACHE_DIR": ""})
    assert done.stdout == "42\n", done.stderr
    assert run(FATEKIT, "demo", "-o", tmp_path / "out", "--no-report", env=env).returncode == 0


def test_the_thread_count_holds_for_every_library(tmp_path):
    many = dict.fromkeys(("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "2")
    command = ["demo", "-o", tmp_path, "--threads", 1, "--no-cache"]
    done = run(sys.executable, "-c", COUNTS_THREADS, *command, env=os.environ | many)
    assert done.stdout.splitlines()[0] == "{1}", done.stderr
