"""The `fatekit` command. A subcommand imports what it needs only when it runs."""

import gc
from typing import Any

import click

from fatekit_spec import FatekitError

from . import authoring, bench, inspecting, running


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Turn whatever a user can put right into one message."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a pager closes
        except (FatekitError, OSError, MemoryError) as error:
            if ctx.params["debug"]:
                raise
            message = str(error)
            if isinstance(error, MemoryError):
                message = f"Out of memory. {error} Use fewer cells or genes, or a larger machine."
            raise click.ClickException(message) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fatekit")
@click.option("--debug", is_flag=True, help="Show the traceback of an error.")
def commands(debug: bool) -> None:
    """Map single-cell fates and align trajectories. Start with: fatekit demo"""


for command in (*running.COMMANDS, bench.bench, *inspecting.COMMANDS, *authoring.COMMANDS):
    commands.add_command(command)


def main() -> None:
    # Importing the scientific stack makes millions of objects that live until the end.
    gc.set_threshold(200_000)
    try:
        commands()
    finally:
        gc.freeze()
