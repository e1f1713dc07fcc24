"""`fatekit bench`."""

from pathlib import Path

import click

MOST_PROBLEMS = 10


@click.command()
@click.argument("suite", required=False)
@click.option("-o", "--output", type=Path, metavar="DIR", help="Where to write, or to resume.")
@click.option("--data", metavar="FILE", help="Your data, in place of the suite's [dataset.data].")
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change the suite, as in seeds=5 or dataset.data.clusters=cell_type.",
)
@click.option("--workers", type=click.IntRange(1), help="Runs at a time. Default: one a core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--show", is_flag=True, help="Print the suite's file, and run nothing.")
@click.option("--no-report", is_flag=True, help="Do not write report.html.")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
def bench(
    suite: str | None,
    output: Path | None,
    data: str | None,
    assignments: tuple[str, ...],
    workers: int | None,
    scheduler: str | None,
    show: bool,
    no_report: bool,
    quiet: bool,
) -> None:
    """Score and rank pipelines on data sets.

    SUITE is a TOML file or a built-in suite, such as quick. Without one, list the built-in ones.
    """
    from fatekit.bench.suite import Suite, built_in_names, find_suite
    from fatekit.declare import files
    from fatekit.declare.overrides import parse_assignment

    from .display import Display

    if suite is None:
        for name in built_in_names():
            click.echo(f"{name:22}{files.parse(find_suite(name))['description']}")
        return
    if show:
        click.echo(files.read_text(find_suite(suite)), nl=False)
        return
    loaded = Suite.load(suite, dict(map(parse_assignment, assignments)), data=data)
    if output is None:
        click.echo(f"{loaded} is sound. To run it, name a folder with -o DIR.")
        return
    with Display(quiet=quiet) as display, display.step(f"{len(loaded.jobs())} runs") as progress:
        scores = loaded.run(
            output, workers=workers, scheduler=scheduler, report=not no_report, progress=progress
        )
        for pipeline, status, reason, runs in scores.problems().head(MOST_PROBLEMS).to_numpy():
            display.console.print(f"{pipeline} ({runs} {status}): {reason}", style="yellow")
    click.echo(f"{scores}\nWritten to {output if no_report else output / 'report.html'}")
