"""Gather the sections, and write them as one HTML file."""

import base64
import io
import json
import logging
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import jinja2
import matplotlib.style
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from fatekit import pl
from fatekit.pl.access import input_names
from fatekit.results import MultiResult, Result
from fatekit.running.record import Record
from fatekit_spec import FatekitError

from . import alignment, fates, genes, inference, methods, overview
from .blocks import Block, Caution, Finding, Plot, Table

SECTIONS: dict[str, Callable[[Result], Iterable[Block]]] = {
    "Cells": overview.cells,
    "Dynamics": overview.dynamics,
    "States": fates.states,
    "Fates": fates.fates,
    "Driver genes": genes.drivers,
    "Gene trends": genes.trends,
    "Uncertainty": inference.uncertainty,
    "Conditions": inference.conditions,
    "Trajectory": overview.trajectory,
}
"""The sections on each input, in order. One that yields no block is left out."""

IMAGE_BYTES, TABLE_BYTES = 9_000_000, 6_000_000
"""What all plots, and all tables, may take. Base64 adds a third to the first."""

DPI = 150
SHORT_TABLE = 25
_WIDE_INCHES = 7.0
_LEAST_ROW_BYTES = 40


@attrs.frozen
class Section:
    title: str
    blocks: list[Block]
    group: str = ""
    """The input that the section is about, if there are several."""

    def texts(self, kind: type[Finding | Caution]) -> list[str]:
        return [block.text for block in self.blocks if isinstance(block, kind)]


def write_report(result: Result | MultiResult, path: Path) -> None:
    """Write the report as one HTML file, which loads nothing from elsewhere."""
    names = input_names(result)
    title = "fatekit report" if names[0] == "Input 1" else " · ".join(names)
    sections = [section for section in _sections(result) if section.blocks]
    write_page(path, title, sections, record=result.record)


def write_page(
    path: Path, title: str, sections: Sequence[Section], *, record: Record | None = None
) -> None:
    """Write any sections as a page. The `record` of a run adds its notes and its methods."""
    kinds = [type(block) for section in sections for block in section.blocks]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fatekit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("page.html").render(
        title=title,
        record=record,
        sections=sections,
        findings=[section.texts(Finding) for section in sections],
        cautions=[section.texts(Caution) for section in sections],
        methods=methods,
        kind_of=lambda block: type(block).__name__,
        picture=lambda plot: _picture(plot, IMAGE_BYTES // kinds.count(Plot)),
        content=lambda table: _content(table, TABLE_BYTES // kinds.count(Table)),
    )
    path.write_text(page, encoding="utf-8", errors="replace")


def _sections(whole: Result | MultiResult) -> Iterator[Section]:
    if isinstance(whole, MultiResult):
        for title, blocks in alignment.sections(whole):
            yield Section(title, _gathered(title, blocks))
    for result, name in zip(whole.results, input_names(whole), strict=True):
        for title, blocks_of in SECTIONS.items():
            group = name if len(whole.results) > 1 else ""
            yield Section(title, _gathered(title, blocks_of(result)), group)


def _gathered(title: str, blocks: Iterable[Block]) -> list[Block]:
    try:
        return list(blocks)
    except Exception as error:
        return [Caution(f"The section “{title}” could not be written. {_excuse(title, error)}")]


def _excuse(title: str, error: Exception) -> str:
    """The report is written before the results are safe on disk, so no part may stop it."""
    if not isinstance(error, FatekitError):
        logging.getLogger("fatekit").warning("The report lacks %r, because of %r.", title, error)
    return str(error)


def _picture(plot: Plot, allowance: int) -> dict[str, Any]:
    """Draw a plot as a PNG of at most `allowance` bytes, or say why it cannot be drawn."""
    try:
        with pl.offscreen(), matplotlib.style.context("default"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            figure = plot.draw().figure
            assert isinstance(figure, Figure)
            dpi = float(DPI)
            while len(png := _png(figure, dpi)) > allowance:
                dpi *= 0.9 * math.sqrt(allowance / len(png))
    except Exception as error:
        return {"problem": _excuse(plot.title, error)}
    width, height = figure.get_size_inches()
    return {
        "problem": None,
        "base64": base64.b64encode(png).decode(),
        "width": round(width * 110),
        "height": round(height * 110),
        "is_wide": width > _WIDE_INCHES,
    }


def _png(figure: Figure, dpi: float) -> bytes:
    figure.set_dpi(dpi)
    # `savefig` would draw everything twice.
    buffer, canvas = io.BytesIO(), FigureCanvasAgg(figure)
    canvas.print_png(buffer, pil_kwargs={"compress_level": 2})  # type: ignore[no-untyped-call]
    return buffer.getvalue()


def _content(table: Table, allowance: int) -> dict[str, Any]:
    """Return the first rows of a table as text: as many as fit in `allowance` bytes."""
    frame = table.rows.head(allowance // _LEAST_ROW_BYTES)
    rows = list(zip(*(_as_text(column) for _, column in frame.items()), strict=True))
    while (size := len(jinja2.utils.htmlsafe_json_dumps(rows, json.dumps))) > allowance:
        rows = rows[: int(0.95 * len(rows) * allowance / size)]
    return {
        "rows": rows,
        "is_long": len(rows) > SHORT_TABLE or bool(table.filters),
        "is_number": [dtype.kind in "iuf" for dtype in frame.dtypes],
        "menus": {name: list(dict.fromkeys(_as_text(frame[name]))) for name in table.filters},
    }


def _as_text(column: pd.Series) -> list[str]:
    spelling: Callable[[Any], str] = "{:.3g}".format if column.dtype.kind == "f" else str
    is_known = column.notna().tolist()
    return [
        spelling(v) if known else "" for v, known in zip(column.tolist(), is_known, strict=True)
    ]
