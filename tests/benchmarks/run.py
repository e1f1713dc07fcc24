"""Time fatekit beside its peers: python tests/benchmarks/run.py [AREA ...]

An area is a module `bench_<area>.py` here, whose `compare()` yields rows. With FATEKIT_REUSE_PEERS
set, the peers' answers from an earlier run are reused: for tuning, not for the docs.
"""

import importlib
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from timing import WORK

HEADER = "| Work | fatekit | Peer | Ratio | Target |\n|---|---|---|---|---|"


def describe(row):
    cells = [row.work, f"{row.ours:.3g} {row.unit}", "", "", ""]
    if row.peer is not None:
        cells[2:4] = f"{row.peer:.3g} {row.unit}", f"{row.peer / row.ours:.3g}x"
    if row.target is not None:
        cells[4] = f"{row.target:g}x" + ("" if row.peer / row.ours >= row.target else ", missed")
    return f"| {' | '.join(cells)} |"


def measure(area):
    rows = []
    for row in importlib.import_module(f"bench_{area}").compare():
        print(describe(row), flush=True)
        rows.append(row)
    return rows


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    if not os.environ.get("FATEKIT_REUSE_PEERS"):
        for answer in WORK.glob("peer-*.json"):
            answer.unlink()
    everything = sorted(path.stem[6:] for path in Path(__file__).parent.glob("bench_*.py"))
    print(HEADER, flush=True)
    # A process for each area, since a command's peak memory is at least its parent's.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = [row for rows in pool.map(measure, sys.argv[1:] or everything) for row in rows]
    beside_peer = [row for row in rows if row.peer is not None]
    beside_peer.sort(key=lambda row: row.peer / row.ours / (row.target or 1))
    print("\nNearest to the target, or to the peer:\n", HEADER, sep="\n")
    print(*map(describe, beside_peer[:10]), sep="\n")
