"""`fatekit run` and `fatekit demo`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fatekit_spec import DataError

if TYPE_CHECKING:
    from fatekit.pipeline import Pipeline
    from fatekit.running.inputs import Input

READ_ARGUMENTS = ("path", "annotations", "merge", "genes")

set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change the pipeline, as in estimator.n_states=8 or kernel.velocity.model=deterministic.",
)


def load_pipeline(source: str, assignments: Sequence[str]) -> Pipeline:
    from fatekit.declare.overrides import parse_assignment
    from fatekit.pipeline import Pipeline

    return Pipeline.load(source, dict(map(parse_assignment, assignments)))


def _run_options(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        click.option("-q", "--quiet", is_flag=True, help="Show no progress."),
        click.option("--threads", type=click.IntRange(1), help="Default: one for each core."),
        click.option("--no-cache", is_flag=True, help="Neither reuse nor keep finished steps."),
        click.option("--no-report", is_flag=True, help="Do not write report.html."),
        set_option,
    ):
        command = decorate(command)
    return command


@click.command()
@click.argument("pipeline")
@click.argument("inputs", nargs=-1)
@click.option("-o", "--output", required=True, type=Path, metavar="DIR", help="Where to write.")
@click.option(
    "--annotations", multiple=True, metavar="TABLE", help="Cell annotations; once for each input."
)
@click.option(
    "--merge", multiple=True, metavar="FILE", help="A file, such as a loom, to join by barcode."
)
@click.option("--genes", type=click.Choice(["rows", "columns"]), help="Where a CSV has its genes.")
@_run_options
def run(
    pipeline: str,
    inputs: tuple[str, ...],
    output: Path,
    annotations: tuple[str, ...],
    merge: tuple[str, ...],
    genes: str | None,
    assignments: tuple[str, ...],
    **how: Any,
) -> None:
    """Run PIPELINE on one or more INPUTS.

    PIPELINE is a preset (see `fatekit show`), a TOML file, or the run.json of an earlier run,
    which is replayed on the same files unless INPUTS are given.
    """
    from fatekit.running.record import Record
    from fatekit.storage.folder import check_folder

    loaded = load_pipeline(pipeline, assignments)
    origins = [{"path": path} | ({"genes": genes} if genes else {}) for path in inputs]
    for option, paths in {"annotations": annotations, "merge": merge}.items():
        if paths and len(paths) != len(inputs):
            raise click.UsageError(f"Give --{option} once for each input, in their order.")
        for origin, path in zip(origins, paths, strict=False):
            origin[option] = path
    if not inputs and pipeline.endswith(".json"):
        origins = Record.load(Path(pipeline)).inputs
    if not origins or not all("path" in origin for origin in origins):
        raise click.UsageError("Name the input files after the pipeline.")
    check_folder(output, [Path(origin["path"]) for origin in origins])
    _execute(loaded, [_reader(origin) for origin in origins], output, **how)


def _reader(origin: dict[str, str]) -> Callable[[], Input]:
    def read() -> Input:
        from fatekit.running.inputs import Input

        given = Input.open(**{k: v for k, v in origin.items() if k in READ_ARGUMENTS})
        if "digest" in origin and origin["digest"] != given.digest:
            raise DataError(
                f"{origin['path']} differs from what the run read. To use it anyway, name it "
                "after the run.json."
            )
        return given

    return read


@click.command()
@click.option("-o", "--output", default="fatekit-demo", show_default=True, type=Path, metavar="DIR")
@_run_options
def demo(output: Path, assignments: tuple[str, ...], **how: Any) -> None:
    """Simulate a small branching data set and map its fates, offline."""
    from fatekit.demo import demo_data
    from fatekit.running.inputs import Input
    from fatekit.storage.folder import check_folder

    check_folder(output, [])
    _execute(load_pipeline("fates", assignments), [lambda: Input.of(demo_data())], output, **how)


def _execute(
    pipeline: Pipeline,
    readers: Sequence[Callable[[], Input]],
    output: Path,
    *,
    no_report: bool,
    no_cache: bool,
    threads: int | None,
    quiet: bool,
) -> None:
    from fatekit.numerics.compiled import limit_threads
    from fatekit.running.run import run as run_pipeline

    from .display import Display

    solver = pipeline.plans(len(readers))[0]["solver"].method
    with limit_threads(threads) if threads else nullcontext(), solver.session() as leads:
        if not leads:
            return
        with Display(quiet=quiet) as display:
            with display.step("reading"):
                inputs = [read() for read in readers]
            result = run_pipeline(pipeline, inputs, cache=not no_cache, watcher=display.step)
            with display.step("writing"):
                result.save(output, report=not no_report)
        click.echo(f"{result}\nWritten to {output if no_report else output / 'report.html'}")


COMMANDS = (demo, run)
