"""An h5ad file, whose layers can stay on disk until they are needed."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

import attrs
import h5py
import xxhash
from anndata import AnnData
from anndata.io import read_elem

from fatekit.memory import require_room
from fatekit_spec import DataError, Matrix

from .files import reading


@attrs.frozen(slots=False)
class StoredLayers:
    path: Path
    names: frozenset[str]
    stamp: tuple[int, int]

    @classmethod
    def of(cls, file: h5py.File) -> Self:
        path = Path(file.filename).absolute()
        return cls(path, frozenset(file.get("layers", ())), _stamp(path))

    def read(self, names: Collection[str]) -> dict[str, Matrix]:
        with self._open() as file, reading(self.path, "a .h5ad file"):
            layers = {name: file["layers"][name] for name in sorted(names)}
            require_room(size_in_memory(layers.values()), "Its layers")
            return {name: read_elem(layer) for name, layer in layers.items()}

    def size(self, names: Collection[str]) -> int:
        """Return the most bytes that a copy of these layers takes."""
        with self._open() as file:
            return min(size_in_memory(file["layers"][name] for name in names), self.stamp[0])

    def copy(self, names: Collection[str], target: Path) -> None:
        """Add layers to another h5ad file, a piece at a time and as they are stored."""
        with self._open() as file, h5py.File(target, "r+") as other:
            for name in names:
                other.pop(f"layers/{name}", None)
                file.copy(f"layers/{name}", other["layers"])

    @cached_property
    def file_digest(self) -> str:
        with self._open(), self.path.open("rb") as file:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()

    @contextmanager
    def _open(self) -> Iterator[h5py.File]:
        if not self.path.exists() or _stamp(self.path) != self.stamp:
            raise DataError(f"{self.path} was changed or moved during the run. Run it again.")
        with h5py.File(self.path) as file:
            yield file


def is_current_layout(file: h5py.File) -> bool:
    return bool(file.attrs.get("encoding-type") == "anndata")


def read_without_layers(file: h5py.File) -> AnnData:
    parts = {key: part for key, part in file.items() if key != "layers"}
    require_room(size_in_memory(parts.values()), "Its content")
    return AnnData(**{key: read_elem(part) for key, part in parts.items()})


def size_in_memory(nodes: Iterable[h5py.Group | h5py.Dataset]) -> int:
    """Return the bytes of the arrays in these parts of an HDF5 file, once they are unpacked."""
    return sum(
        size_in_memory(node.values()) if isinstance(node, h5py.Group) else node.nbytes
        for node in nodes
    )


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
