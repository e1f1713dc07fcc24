"""The headline figures: from the kernel to the drivers, and the whole process on the pancreas."""

import json
import os
import sys
import tempfile
import time

from timing import FATEKIT, SHARED, YARDSTICK, Row, in_peer, process, simulated

CELLRANK = YARDSTICK / "time_cellrank.py"
STAGE_TARGETS = {"kernel": 40, "schur": 2, "macrostates": 20, "fates": 2, "drivers": 10}


def time_stages(path):
    """Run in a process of its own, so that the peak memory is this work's."""
    import attrs

    import fatekit as fk
    from fatekit_plugins.solvers import Scipy

    schur_seconds = []

    @attrs.frozen
    class Timed(Scipy):
        def schur(self, *arguments):
            start = time.perf_counter()
            result = super().schur(*arguments)
            schur_seconds.append(time.perf_counter() - start)
            return result

    pipeline = fk.Pipeline(
        kernel=0.8 * fk.kernel("velocity", model="deterministic") + 0.2 * fk.kernel("connectivity"),
        estimator=fk.estimator("gpcca", n_states=7),
        solver=Timed,
        cluster_key="clusters",
    )
    adata = fk.read_data(path)
    pipeline.run(fk.demo_data())  # CellRank's kernel is warmed up too
    schur_seconds.clear()
    start = time.perf_counter()
    steps = pipeline.run(adata).record.steps
    total = time.perf_counter() - start

    def spent(*kinds):
        return sum(step.seconds for step in steps if step.kind in kinds)

    return {
        "kernel": spent("kernel"),
        "schur": sum(schur_seconds),
        "macrostates": spent("estimator") - sum(schur_seconds),
        "fates": spent("fates"),
        "drivers": spent("drivers"),
        "total": total,
        "framework": total - sum(step.seconds for step in steps),
    }


def kernel_to_drivers():
    path = simulated(100_000, prepare=True)
    peer = in_peer(CELLRANK, path, "--states", 7, "--time-key", "none")
    runs = [process(sys.executable, __file__, path) for _ in range(3)]
    ours = min((json.loads(output) for *_, output in runs), key=lambda run: run["total"])
    yield Row("100k cells, kernel to drivers", ours["total"], sum(map(peer.get, STAGE_TARGETS)), 25)
    yield Row("- peak memory", runs[-1][1], peer["peak_gib"], 2, "GiB")
    for stage, target in STAGE_TARGETS.items():
        yield Row(f"- {stage}", ours[stage], peer[stage], target)
    yield Row("- the framework's share", 100 * ours["framework"] / ours["total"], unit="%")


def whole_process(scratch):
    pancreas = SHARED / "data/pancreas_2531.h5ad"

    def run(*options, attempt):
        env = os.environ | {
            "NUMBA_CACHE_DIR": f"{scratch}/compiled",
            "FATEKIT_CACHE": f"{scratch}/steps-{attempt}",
        }
        command = [
            "run",
            "fates",
            pancreas,
            "-o",
            f"{scratch}/out",
            "--set",
            "cluster_key=clusters",
        ]
        return process(FATEKIT, *command, "--quiet", *options, env=env)[0]

    peer = min(
        in_peer(CELLRANK, pancreas, "--states", 12, attempt=n)["process_seconds"] for n in (0, 1)
    )
    yield Row(
        "Pancreas from raw counts, the very first run", run("--no-report", attempt=0), peer, 1
    )
    yield Row("- later runs", min(run("--no-report", attempt=n) for n in (1, 2, 3)), peer, 5)
    yield Row("- with the report", min(run(attempt=n) for n in (4, 5)))
    for command in ("--help", "plugins"):
        yield Row(f"`fatekit {command}`", min(process(FATEKIT, command)[0] for _ in range(3)))


def compare():
    yield from kernel_to_drivers()
    with tempfile.TemporaryDirectory() as scratch:
        yield from whole_process(scratch)


if __name__ == "__main__":
    print(json.dumps(time_stages(sys.argv[1])))
