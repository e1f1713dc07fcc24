"""The output folder of a run."""

from __future__ import annotations

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import anndata
import attrs

from fatekit.running.record import Record
from fatekit_spec import DataError, FatekitError, shallow_copy

from .annotate import annotate
from .room import require_disk, size_on_disk
from .tables import write_csv

if TYPE_CHECKING:
    from fatekit.analyses.alignment import Alignments
    from fatekit.results import MultiResult, Result

RECORD = "run.json"
REPORT = "report.html"
STAGE_PREFIX = ".fatekit-partial-"


def suffixes(inputs: int) -> list[str]:
    return [""] if inputs == 1 else [f"_{number + 1}" for number in range(inputs)]


def check_folder(folder: Path, inputs: Iterable[Path]) -> None:
    """Refuse now a folder that cannot be written, or where writing would replace an input."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        raise DataError(f"{existing} is not a folder that you can write to. Choose another output.")
    for path in inputs:
        is_output = path.match("result*.h5ad") or path.name in _earlier_files(folder)
        if is_output and path.resolve().parent == folder.resolve():
            raise DataError(f"The output would replace the input {path}. Choose another folder.")


def save(whole: Result | MultiResult, folder: Path, *, report: bool) -> None:
    """Write every file beside the folder's content, and move them in only once all are whole."""
    results = whole.results
    paths = [r.source.origin["path"] for r in results if "path" in r.source.origin]
    check_folder(folder, map(Path, paths))
    with _staging(folder) as stage:
        tables = whole.alignment.tables() if whole.alignment else {}
        for result, suffix in zip(results, suffixes(len(results)), strict=True):
            alignment = whole.alignment if result is results[0] else None
            _write_h5ad(result, alignment, stage / f"result{suffix}.h5ad")
            tables |= {f"{name}{suffix}": table for name, table in result.tables().items()}
        for name, table in tables.items():
            write_csv(table, stage / f"{name}.csv")
        if whole.alignment:
            summary = json.dumps(whole.alignment.summary(), indent=2, ensure_ascii=False)
            (stage / "alignment.json").write_text(summary + "\n", encoding="utf-8")
        if report:
            from fatekit.report import write_report

            write_report(whole, stage / REPORT)
        record = attrs.evolve(
            whole.record,
            inputs=[r.source.origin | {"digest": r.source.digest} for r in results],
            files=sorted(path.name for path in stage.iterdir()),
        )
        (stage / RECORD).write_text(record.to_json(), encoding="utf-8")


def _write_h5ad(result: Result, alignment: Alignments | None, path: Path) -> None:
    source = result.source
    adata = shallow_copy(source.adata)
    annotate(adata, result, None, alignment=alignment)
    unread = source.stored.size(source.unread_layers) if source.stored else 0
    require_disk(path, size_on_disk(adata) + unread)
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(path)
    if source.stored and source.unread_layers:
        source.stored.copy(source.unread_layers, path)


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for left_by_a_kill in folder.glob(f"{STAGE_PREFIX}*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=STAGE_PREFIX, dir=folder) as name:
        stage = Path(name)
        yield stage
        earlier, new = _earlier_files(folder), {path.name for path in stage.iterdir()}
        for file in sorted(new, key=lambda file: file == RECORD):
            if file not in earlier:
                _set_aside(folder / file)
            (stage / file).replace(folder / file)
        for path in folder.iterdir():
            if path.name in earlier - new:
                path.unlink()


def _earlier_files(folder: Path) -> set[str]:
    with suppress(OSError, FatekitError):
        return {RECORD, *Record.load(folder / RECORD).files}
    return set()


def _set_aside(path: Path) -> None:
    """Keep a file that is in the way and that no run wrote."""
    spare = path
    while spare.exists():
        spare = spare.with_stem(f"{spare.stem}.old")
    if spare != path:
        path.rename(spare)
        logging.getLogger("fatekit").warning("%s was in the way; it is now %s.", path, spare.name)
