"""The commands that compute nothing: `plugins`, `show`, `schema` and `cache`."""

import json

import click

from fatekit_spec import KINDS

from .running import load_pipeline, set_option


@click.command()
@click.argument("name", required=False)
@click.option("--markdown", is_flag=True, help="Print the reference of every option.")
def plugins(name: str | None, markdown: bool) -> None:
    """List the installed plugins, or describe the one called NAME or KIND.NAME."""
    from fatekit.registry import installed

    registry = installed()
    if markdown:
        from fatekit.declare.reference import reference_page

        click.echo(reference_page(registry), nl=False)
        return
    if name:
        from fatekit.declare.reference import describe_as_text

        click.echo("\n\n".join(describe_as_text(entry) for entry in registry.called(name)))
        return
    for kind in KINDS:
        click.secho(kind, bold=True)
        for entry in registry.of_kind(kind):
            origin = "" if entry.package == "fatekit" else f" [{entry.package} {entry.version}]"
            click.echo(f"  {registry.spelling(entry):22}  {entry.summary}{origin}")
            if entry.unavailable:
                click.secho(f"  {'':24}unavailable: {entry.unavailable}", fg="yellow")
    for failure in registry.failures:
        click.secho(str(failure), fg="red")


@click.command()
@click.argument("pipeline", required=False)
@set_option
@click.option("--resolved", is_flag=True, help="Write out every implied step and default.")
def show(pipeline: str | None, assignments: tuple[str, ...], resolved: bool) -> None:
    """Print a preset as TOML, to save and edit. Without one, list the presets."""
    from fatekit.declare.files import find_file, preset_names, read_text

    if pipeline is None:
        for name in preset_names():
            click.echo(f"{name:20}{read_text(find_file(name)).splitlines()[0].lstrip('# ')}")
    elif pipeline in preset_names() and not (assignments or resolved):
        click.echo(read_text(find_file(pipeline)), nl=False)
    else:
        loaded = load_pipeline(pipeline, assignments)
        click.echo(
            (loaded.from_dict(loaded.resolved()) if resolved else loaded).to_toml(), nl=False
        )


@click.command()
def schema() -> None:
    """Print a JSON Schema of pipeline files, for completion in an editor."""
    from fatekit.declare.schema import json_schema
    from fatekit.registry import installed

    click.echo(json.dumps(json_schema(installed()), indent=2))


@click.command()
@click.option("--clear", is_flag=True, help="Delete the cached steps.")
def cache(clear: bool) -> None:
    """Show where finished steps are kept, and how much room they take."""
    from fatekit.memory import GIB
    from fatekit.running.cache import Cache

    store = Cache()
    if clear:
        store.clear()
    sizes = [status.st_size for status in store.entries().values()]
    usage = f"{sum(sizes) / GIB:.2f} of {store.limit / GIB:g} GiB"
    click.echo(f"{store.folder}: {len(sizes)} steps, {usage}")


COMMANDS = (plugins, show, schema, cache)
