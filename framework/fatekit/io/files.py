"""What every reader shares: opening a file, and saying why it cannot be read."""

import csv
import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO, TypeAlias

import fatekit_spec as spec

PathLike: TypeAlias = str | os.PathLike[str]

DAMAGE = (OSError, EOFError, zlib.error, csv.Error, LookupError, ValueError, TypeError)
"""What libraries raise on a file that is cut short, or is something else."""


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
            f"Cannot read {path}: its text is not encoded as UTF-8. In Excel, save it as "
            "'CSV UTF-8'; in R, pass fileEncoding = 'UTF-8'."
        ) from error
    except DAMAGE as error:
        raise spec.DataError(
            f"Cannot read {path}: it is cut short, damaged or not {kind}. "
            f"Copy or export it again. ({error})"
        ) from error


def open_text(path: Path) -> TextIO:
    """Open UTF-8 text, which is gzipped if its name says so."""
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def extension(path: Path) -> str:
    """Return the suffix that names the format: `.csv` for `COUNTS.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
