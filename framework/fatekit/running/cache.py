"""Finished steps, kept so that a later run can reuse them."""

import logging
import os
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import attrs
import platformdirs

from fatekit.memory import GIB, gib_setting
from fatekit.storage.atomic import replacing

DEFAULT_GIB = 10
ABANDONED_AFTER_SECONDS = 24 * 3600

logger = logging.getLogger("fatekit")


class Store(Protocol):
    """`known` names what a value may share with the step's input, so it is not stored again."""

    def get(self, key: str, known: Mapping[str, Any]) -> Any | None: ...
    def put(self, key: str, value: Any, known: Mapping[str, Any]) -> None: ...


@attrs.frozen
class Memory:
    """The steps of one run, for revising it."""

    inputs: list[str]
    """What stands for each input in the keys."""

    values: dict[str, Any] = attrs.Factory(dict)

    def keep_only(self, keys: Collection[str]) -> None:
        for key in self.values.keys() - keys:
            del self.values[key]

    def get(self, key: str, known: Mapping[str, Any]) -> Any | None:
        return self.values.get(key)

    def put(self, key: str, value: Any, known: Mapping[str, Any]) -> None:
        self.values[key] = value


def _default_folder() -> Path:
    return Path(os.environ.get("FATEKIT_CACHE") or platformdirs.user_cache_dir("fatekit"))


def _default_limit() -> int:
    chosen = gib_setting("FATEKIT_CACHE_GIB")
    return DEFAULT_GIB * GIB if chosen is None else chosen


@attrs.frozen
class Cache:
    """One file a step. Files appear whole or not at all, so runs can share it without locks."""

    folder: Path = attrs.field(factory=_default_folder, converter=Path)
    limit: int = attrs.Factory(_default_limit)
    """In bytes. Past it, the steps that were used longest ago go."""

    def get(self, key: str, known: Mapping[str, Any]) -> Any | None:
        from fatekit_spec.codec import Packed

        path = self.folder / f"{key}.step"
        try:
            os.utime(path)
            return Packed.load(path).unpack(known)
        except FileNotFoundError:
            return None
        except Exception as error:  # whatever is wrong with an entry, the step can run again
            logger.info("Ignoring the cached step %s: %s", path, error)
            return None

    def put(self, key: str, value: Any, known: Mapping[str, Any]) -> None:
        from fatekit_spec.codec import Packed

        try:
            packed = Packed.of(value, known)
            if packed.size <= self.limit:
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._trim(self.limit - packed.size)
                with replacing(self.folder / f"{key}.step") as partial:
                    packed.save(partial)
        except (OSError, TypeError) as error:
            logger.info("A step was not cached: %s", error)

    def entries(self) -> dict[Path, os.stat_result]:
        found = {}
        for path in self.folder.glob("*.step"):
            with suppress(FileNotFoundError):  # another run may be trimming too
                found[path] = path.stat()
        return found

    def clear(self) -> None:
        """Delete the cached steps, and nothing else that the folder holds."""
        self._trim(0)

    def _trim(self, room: int) -> None:
        for path, status in sorted(self.entries().items(), key=lambda item: -item[1].st_mtime):
            room -= status.st_size
            if room < 0:
                path.unlink(missing_ok=True)
        for path in self.folder.glob(".*.step.*.partial"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                    path.unlink()
