"""Every plugin, analysis, plot, reader and writer, slowest first, beside reading the input once.

Extras are timed where they are installed. Methods run through Python, warm, and through the
command, where a step also pays for its imports and for loading its compiled code.
"""

import inspect
import io
import json
import logging
import tempfile
from pathlib import Path

import anndata
import attrs
import formats
from cases import CASES, COMPARE, ROOT
from timing import FATEKIT, WORK, Row, process, seconds

import fatekit as fk
import fatekit_spec as spec
from fatekit.bench.jobs import as_outcome
from fatekit.registry import Registry
from fatekit.report import write_report
from fatekit.running.cache import Cache
from fatekit.storage.tables import write_csv
from fatekit_plugins import datasets

SIZES = (3_000, 30_000)
REGISTRY = Registry.discover()
WRITERS = {
    "cells.h5ad": anndata.AnnData.write_h5ad,
    "cells.zarr": anndata.AnnData.write_zarr,
    "cells.loom": formats.write_loom,
    "cells.h5": formats.write_10x_h5,
    "cells_mtx": formats.write_10x_mtx,
    "cells.csv": formats.write_csv,
}


def simulator(cells):
    """Six samples in two conditions."""
    return datasets.Simulated(
        n_cells=cells // 6, n_genes=600, shares=(4, 3, 3), treated_shares=(6, 2, 2), replicates=3
    )


def sample_of(cells, seed):
    sample = simulator(cells).run(None, fk.context(seed=seed))
    adata, truth = sample.inputs[0], sample.truth.inputs[0]
    adata.obs["batch"] = adata.obs["sample"]
    adata.uns["tree"] = {child: parent for parent, child in truth.transitions}
    return sample


def pipeline_of(case):
    return fk.Pipeline.load(case.preset, {"cluster_key": "clusters"} | case.changes)


def spent(case, steps):
    kind, name = case.label.partition(",")[0].split()
    own = [s for s in steps if s["kind"] in case.timed or (s["kind"], s["name"]) == (kind, name)]
    assert own, f"{case.label} did not run"
    return sum(step["computed_seconds"] for step in own)


def available_cases():
    named = {tuple(case.label.partition(",")[0].split()): case for case in CASES}
    missing = set()
    for kind in spec.KINDS.keys() - {"dataset", "metric"}:
        for entry in REGISTRY.of_kind(kind):
            assert (kind, entry.cls.name) in named, f"No case times the {kind} {entry.cls.name}"
            missing |= {f"{kind} {entry.cls.name}"} if entry.unavailable else set()
    return [case for case in CASES if case.label.partition(",")[0] not in missing]


def in_python(adata, folder):
    for case in available_cases():
        inputs = [adata] * (2 if case.preset == "align" else 1)
        steps = pipeline_of(case).run(*inputs, cache=Cache(folder)).record.steps
        yield case.label, spent(case, map(attrs.asdict, steps))


def by_command(path, folder):
    for case in available_cases():
        (folder / "case.toml").write_text(pipeline_of(case).to_toml())
        inputs = [path] * (2 if case.preset == "align" else 1)
        command = ["run", folder / "case.toml", *inputs, "-o", folder / "out", "-q", "--no-report"]
        process("env", f"FATEKIT_CACHE={folder / 'command'}", FATEKIT, *command)
        steps = json.loads((folder / "out/run.json").read_text())["steps"]
        yield f"{case.label} (command)", spent(case, steps)


def once(work, *arguments, **options):
    return seconds(lambda: work(*arguments, **options), repeats=1)


def files(adata, result, folder):
    for name, write in WRITERS.items():
        write(adata, folder / name)
        yield f"read {name}", once(fk.read_data, folder / name)
    yield "write the report", once(write_report, result, folder / "report.html")
    for name, table in result.tables().items():
        yield f"write {name}.csv", once(write_csv, table, folder / "table.csv")
    yield "write the folder, but for the report", once(result.save, folder / "out", report=False)
    yield "read the folder", once(fk.read, folder / "out")


def plots(mapped, aligned):
    def draw(plot, result):
        plot(result).figure.savefig(io.BytesIO(), format="png")

    with fk.pl.offscreen():
        for name in sorted(set(fk.pl.__all__) - {"offscreen"}):
            plot = getattr(fk.pl, name)
            is_of_several = "MultiResult" in str(inspect.signature(plot).parameters["result"])
            result = aligned if is_of_several else aligned[0] if "trajectory" in name else mapped
            yield f"plot {name}", once(draw, plot, result)


def harness(sample, halves, mapped, aligned):
    yield "dataset simulated", once(simulator(mapped.data.n_obs).run, None, fk.context())
    pair = spec.Sample(sample.inputs * 2, spec.Truth(sample.truth.inputs * 2))
    for entry in REGISTRY.of_kind("dataset"):
        if (name := entry.cls.name) != "simulated":
            source = pair if name == "pair" else sample
            yield f"dataset {name}", once(entry.cls().run, source, fk.context())
    for entry in REGISTRY.of_kind("metric"):
        scorings = (
            (attrs.evolve(outcome, baseline=outcome), truth, fk.context())
            for outcome, truth in [
                (as_outcome(mapped), sample.truth),
                (as_outcome(aligned), halves.truth),
            ]
        )
        yield f"metric {entry.cls.name}", max(once(entry.cls().run, *on) for on in scorings)


def survey(cells, seed, *, command=True):
    sample = sample_of(cells, seed)
    adata, halves = sample.inputs[0], datasets.Split().run(sample, fk.context())
    everything = COMPARE | {"trends.cluster": True, "uncertainty.n_draws": 10}
    mapped = fk.Pipeline.load("fates", everything).run(adata)
    aligned = fk.Pipeline.load("align", ROOT).run(*halves.inputs)
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        folder = Path(name)
        yield from files(adata, mapped, folder)
        yield from plots(mapped, aligned)
        yield from harness(sample, halves, mapped, aligned)
        yield from in_python(adata, folder / "python")
        if command:
            yield from by_command(folder / "cells.h5ad", folder)


def compare(sizes=SIZES):
    logging.getLogger("fatekit").setLevel(logging.ERROR)
    list(survey(1200, seed=0, command=False))  # loads every library and compiles every loop
    for cells in sizes:
        timed = dict(survey(cells, seed=cells))
        reading = timed["read cells.h5ad"]
        for label, own in sorted(timed.items(), key=lambda item: -item[1]):
            yield Row(f"{cells:,} cells: {label} ({own / reading:,.1f} readings)", own)
    with tempfile.TemporaryDirectory() as folder:
        yield Row("`fatekit bench quick`", process(FATEKIT, "bench", "quick", "-o", folder)[0])
