"""Time fatekit beside its peers: python tests/benchmarks/run.py [AREA ...]

An area is a module `bench_<area>.py` here, whose `compare()` yields rows.
"""

import importlib
import sys
from pathlib import Path

from timing import WORK


def describe(row):
    cells = [row.work, f"{row.ours:.3g} {row.unit}", "", "", ""]
    if row.peer is not None:
        cells[2:4] = f"{row.peer:.3g} {row.unit}", f"{row.peer / row.ours:.3g}x"
    if row.target is not None:
        cells[4] = f"{row.target:g}x" + ("" if row.peer / row.ours >= row.target else ", missed")
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    everything = sorted(path.stem[6:] for path in Path(__file__).parent.glob("bench_*.py"))
    print("| Work | fatekit | Peer | Ratio | Target |\n|---|---|---|---|---|")
    for area in sys.argv[1:] or everything:
        for row in importlib.import_module(f"bench_{area}").compare():
            print(describe(row), flush=True)
