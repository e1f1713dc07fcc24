"""What the speed comparisons share: inputs, the peers' environments, and a stopwatch.

Inputs and environments are made once, in the folder that FATEKIT_BENCH names.
"""

import hashlib
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import platformdirs

SHARED = Path(os.environ.get("FATEKIT_SHARED", Path(__file__).parents[3] / "shared")).resolve()
YARDSTICK = SHARED / "yardstick"
FATEKIT = Path(sys.executable).with_name("fatekit")
PEERS = Path(__file__).parent / "peers"
WORK = Path(os.environ.get("FATEKIT_BENCH") or platformdirs.user_cache_dir("fatekit-bench"))


@dataclass(frozen=True)
class Row:
    """One measurement beside the peer's. `target` is the least ratio of the peer's to ours."""

    work: str
    ours: float
    peer: float | None = None
    target: float | None = None
    unit: str = "s"


def seconds(work, repeats=3):
    """The best of a few calls, so that compilation is not counted."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*command, env=None):
    """Run a command. Return its seconds, its peak GiB and what it printed."""
    start = time.perf_counter()
    with subprocess.Popen(
        [str(part) for part in command], stdout=subprocess.PIPE, text=True, env=env
    ) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed:\n{output}")
    return time.perf_counter() - start, usage.ru_maxrss / 2**20, output


def peer_python(peer="cellrank"):
    return process(YARDSTICK / "peer-env", peer, WORK / peer)[2].splitlines()[-1]


def in_peer(script, *arguments, peer="cellrank", attempt=0):
    """Run a script that ends by printing one JSON object; add `process_seconds` to that.

    Areas that ask the same share the answer.
    """
    command = [str(part) for part in (script, *arguments)]
    record = WORK / f"peer-{hashlib.sha1(repr([command, attempt]).encode()).hexdigest()}.json"
    if not record.exists():
        env = os.environ | {"PYTHONPATH": str(YARDSTICK), "PYTHONDONTWRITEBYTECODE": "1"}
        elapsed, _, output = process(peer_python(peer), *command, env=env)
        report = json.loads(output.splitlines()[-1]) | {"process_seconds": elapsed}
        record.write_text(json.dumps(report))
    return json.loads(record.read_text())


def simulated(cells, *, prepare=False, **flags):
    """The path of a file from the yardstick simulator; `flags` are its other options."""
    arguments = ["--cells", cells, *(x for k, v in flags.items() for x in (f"--{k}", v))]
    arguments += ["--prepare"] * prepare
    path = WORK / ("sim" + "".join(map(str, arguments)).replace("--", "-") + ".h5ad")
    if not path.exists():
        process(peer_python(), YARDSTICK / "simulate.py", path, *arguments)
    return path
