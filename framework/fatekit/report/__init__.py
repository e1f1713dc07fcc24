"""The report of a run: one page that opens offline."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fatekit.results import MultiResult, Result


def write_report(result: Result | MultiResult, path: Path) -> None:
    """Write the report as one HTML file."""
    path.write_text(f"<!doctype html><meta charset=utf-8>{result._repr_html_()}", encoding="utf-8")
