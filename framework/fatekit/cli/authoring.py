"""`fatekit new-plugin` and `fatekit check`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fatekit_spec import KINDS

from .running import load_pipeline, set_option

if TYPE_CHECKING:
    from fatekit.registry import Entry


@click.command("new-plugin")
@click.argument("kind", type=click.Choice(list(KINDS)))
@click.argument("name")
def new_plugin(kind: str, name: str) -> None:
    """Create the folder NAME: an installable package with a small working method."""
    from fatekit.registry import installed
    from fatekit.scaffold import create_plugin

    folder = create_plugin(kind, name, Path(), installed())
    click.echo(f"Created {folder}. Next: pip install -e ./{folder} && fatekit check {kind}.{name}")


@click.command()
@click.argument("target", metavar="PIPELINE|PLUGIN")
@set_option
def check(target: str, assignments: tuple[str, ...]) -> None:
    """List a pipeline's faults, or test whether a plugin keeps its contract.

    For a plugin, named NAME or KIND.NAME, --set gives its options.
    """
    from fatekit.declare.files import preset_names
    from fatekit.registry import installed

    if target in preset_names() or Path(target).is_file() or target.endswith((".toml", ".json")):
        load_pipeline(target, assignments)
        click.echo(f"{target}: no faults")
        return
    passed = [_check_plugin(entry, assignments) for entry in installed().called(target)]
    if not all(passed):
        raise click.ClickException(f"{target} does not keep the contract.")


def _check_plugin(entry: Entry, assignments: tuple[str, ...]) -> bool:
    from fatekit.declare.overrides import parse_assignment
    from fatekit.declare.plan import single_task
    from fatekit.registry import installed
    from fatekit_spec.conformance import run_checks

    table = dict(map(parse_assignment, assignments)) | {"use": entry.qualified_name}
    plugin = single_task(entry.cls.kind, table, installed()).method
    click.secho(f"{plugin.kind}.{plugin.name}", bold=True)
    problems = []
    for name, problem in run_checks(plugin):
        click.echo(f"  FAILED  {name}: {problem}" if problem else f"  ok      {name}")
        problems.append(problem)
    return not any(problems)


COMMANDS = (check, new_plugin)
