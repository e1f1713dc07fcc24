"""What every reader shares: opening a file, and saying why it cannot be read."""

import gzip
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeAlias

import fatekit_spec as spec

logger = logging.getLogger("fatekit")

PathLike: TypeAlias = str | os.PathLike[str]

_FROM_R = "It is an R object. Export it as h5ad, for example with anndataR or zellkonverter."
REMEDIES = {
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "It is a workbook. Save the sheet as 'CSV UTF-8'."),
    **dict.fromkeys((".rds", ".rda", ".rdata", ".h5seurat"), _FROM_R),
    **dict.fromkeys((".zip", ".tar", ".tgz"), "It is an archive. Unpack it first."),
    ".h5mu": "It holds several modalities. Write the RNA to an h5ad file.",
}
"""What to do with the formats that users bring and that cannot be read."""


def existing(name: PathLike) -> Path:
    """Return the path of a file or folder that is there and holds something."""
    path = Path(name).expanduser()
    if not path.exists():
        if not path.parent.is_dir():
            raise spec.DataError(f"Cannot read {path}: there is no folder {path.parent}.")
        siblings = sorted(sibling.name for sibling in path.parent.iterdir())
        raise spec.DataError(f"Cannot read {path}. {spec.unknown('file', path.name, siblings)}")
    if path.is_file() and not path.stat().st_size:
        raise spec.DataError(f"Cannot read {path}: the file is empty.")
    return path


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into one message that names it."""
    try:
        yield
    except spec.DataError as error:
        raise spec.DataError(f"Cannot read {path}. {error}") from None
    except PermissionError as error:
        raise spec.DataError(f"Cannot read {path}: permission denied.") from error
    except UnicodeDecodeError as error:
        raise spec.DataError(
            f"Cannot read {path}: it is not text in UTF-8. In Excel, save it as "
            "'CSV UTF-8'; in R, pass fileEncoding = 'UTF-8'."
        ) from error
    except MemoryError as error:
        raise spec.DataError(f"Cannot read {path}: it does not fit in memory.") from error
    except Exception as error:  # HDF5, zarr and their codecs share no narrower type.
        raise spec.DataError(
            f"Cannot read {path}: it is cut short, damaged or not {kind}. "
            f"Copy or export it again. ({error})"
        ) from error


def open_text(path: Path) -> TextIO:
    """Open UTF-8 text, which is gzipped if its name says so."""
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def require_format(path: Path) -> None:
    if remedy := REMEDIES.get(extension(path)):
        raise spec.DataError(remedy)


def extension(path: Path) -> str:
    """Return the suffix that names the format: `.csv` for `COUNTS.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
