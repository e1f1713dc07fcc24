"""Pipeline files: presets, TOML, and the record of a run."""

import json
import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fatekit_spec import OptionError, unknown

from .faults import Place

PRESETS = Path(__file__).parents[1] / "presets"
MAX_BYTES = 4 * 2**20


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("[!_]*.toml"))


def find_file(source: str | os.PathLike[str]) -> Path:
    """Return the file of a preset, or the path itself."""
    if source in preset_names():
        return PRESETS / f"{source}.toml"
    if not Path(source).is_file():
        raise OptionError(unknown("file or preset", source, preset_names()))
    return Path(source)


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise OptionError(f"{path} is over {MAX_BYTES // 2**20} MiB. Is it the right file?")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise OptionError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None


def parse(path: Path) -> dict[str, Any]:
    """Read a TOML or JSON file. Nothing in it is ever run."""
    loads: Callable[[str], Any] = json.loads if path.suffix == ".json" else tomllib.loads
    text = read_text(path)
    try:
        content = loads(text)
    except (ValueError, RecursionError) as error:
        raise OptionError(
            f"{path} cannot be parsed: {error}.{_quoted_line(error, text)} Text needs straight "
            "quotes, true and false are lower case, decimals take a point, and a path with "
            "backslashes takes single quotes."
        ) from None
    if not isinstance(content, dict):
        raise OptionError(f"{path} holds no table of keys and values.")
    return content


def _quoted_line(error: Exception, text: str) -> str:
    """Show the line that a parser names, with invisible characters spelt out."""
    named = re.search(r"line (\d+)", str(error))
    line = text.split("\n")[int(named[1]) - 1] if named else ""
    return f" The line reads {line!r:.120}." if line else ""


def line_of(place: Place, text: str) -> int | None:
    """Return the line of a TOML text that defines `place`; parsers do not keep it.

    It is the last line that mentions the key while the text above it does not define it yet.
    """
    if not place or not _defines(text, place):
        return line_of(place[:-1], text) if place else None
    key = next(part for part in reversed(place) if isinstance(part, str))
    lines = text.splitlines(keepends=True)
    mentions = [number for number, line in enumerate(lines) if key in line][:200]
    above = (n for n in reversed(mentions) if _defines("".join(lines[:n]), place) is False)
    return next((number + 1 for number in above), None)


def _defines(text: str, place: Place) -> bool | None:
    try:
        node: Any = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None
    try:
        for part in place:
            node = node if part == 0 and isinstance(node, dict) else node[part]
    except (LookupError, TypeError):
        return False
    return True
