"""Progress bars and cautions on standard error."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


class Display(logging.Handler):
    """A bar for each step on a terminal; elsewhere a line for each, as it starts."""

    def __init__(self, *, quiet: bool = False) -> None:
        super().__init__(logging.WARNING)
        self.console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self.prints_lines = not quiet and not self.console.is_terminal
        self.bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            console=self.console,
            disable=quiet or self.prints_lines,
        )

    def __enter__(self) -> "Display":
        logging.getLogger("fatekit").addHandler(self)
        self.bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.bars.disable:
            self.bars.stop()
        logging.getLogger("fatekit").removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        self.console.print(f"Note: {record.getMessage()}", style="yellow")

    @contextmanager
    def step(self, label: str) -> Iterator[Callable[[float], None]]:
        if self.prints_lines:
            self.console.print(f"{label} ...")
        bar = self.bars.add_task(label, total=None)
        yield lambda share: self.bars.update(bar, total=1, completed=min(share, 0.99))
        self.bars.update(bar, total=1, completed=1)
