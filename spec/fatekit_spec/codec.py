"""Any result as JSON and plain arrays: no pickle, and no user's name ever becomes an HDF5 key."""

import json
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
import pandas as pd
import scipy.sparse
import xxhash
from anndata import AnnData

from .arrays import Array
from .errors import DataError
from .needs import GROUPS

OUR_PACKAGES = ("fatekit.", "fatekit_spec.")


@attrs.frozen
class Packed:
    layout: str
    arrays: list[Array]

    @classmethod
    def of(cls, value: Any, known: Mapping[str, Any] | None = None) -> Self:
        """Pack `value`. Any part of it that is among `known` is stored as a name only."""
        packer = _Packer(known or {})
        return cls(json.dumps(packer.pack(value)), packer.arrays)

    def unpack(self, known: Mapping[str, Any] | None = None) -> Any:
        return _Unpacker(self.arrays, known or {}).unpack(json.loads(self.layout))

    @property
    def size(self) -> int:
        return len(self.layout) + sum(array.nbytes for array in self.arrays)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            file.write(f"{len(self.arrays)} {self.layout}\n".encode())
            for array in self.arrays:
                np.save(file, array, allow_pickle=False)

    @classmethod
    def load(cls, path: Path) -> Self:
        with path.open("rb") as file:
            count, layout = file.readline().decode().split(" ", 1)
            return cls(layout, [np.load(file) for _ in range(int(count))])


def fingerprint(value: Any) -> str:
    """Return a digest of the content of `value`."""
    packer = _Packer({}, describe_unknown=True)
    digest = xxhash.xxh3_128(json.dumps(packer.pack(value)).encode())
    for array in packer.arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.ravel().view(np.uint8).data)
    return digest.hexdigest()


def parts_of(adata: AnnData) -> dict[str, Any]:
    """Name the objects that a shallow copy of `adata` would share with it."""
    shared = {
        f"{group}/{key}": value
        for group in GROUPS[2:]
        for key, value in getattr(adata, group).items()
        if key is not None
    }
    raw = {} if adata.raw is None else {"raw": adata.raw.X}
    return {"X": adata.X, "cells": adata.obs_names, "genes": adata.var_names} | shared | raw


@attrs.define
class _Packer:
    """Scalars stand for themselves; anything else becomes `[tag, *parts]`."""

    known: Mapping[str, Any]
    describe_unknown: bool = False
    arrays: list[Array] = attrs.Factory(list)

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        for name, candidate in self.known.items():
            if candidate is value or (isinstance(value, pd.Index) and value.identical(candidate)):
                return ["known", name]
        if isinstance(value, np.ndarray):
            return self._array(value)
        tag, *parts = self._take_apart(value)
        return [tag, *map(self.pack, parts)]

    def _array(self, value: Array) -> list[Any]:
        if value.dtype.names:
            return ["records", self.pack({name: value[name] for name in value.dtype.names})]
        if value.dtype.kind in "biufc":
            self.arrays.append(value)
            return ["array", len(self.arrays) - 1]
        items = value.ravel().tolist()
        is_text = pd.api.types.infer_dtype(items, skipna=False) == "string"
        return ["objects", value.shape, items if is_text else [self.pack(item) for item in items]]

    def _take_apart(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, tuple | list):
            return ("tuple" if isinstance(value, tuple) else "list", *value)
        if isinstance(value, Mapping):
            return ("dict", *value.items())
        if scipy.sparse.issparse(value):
            matrix = value if value.format == "csc" else value.tocsr()
            return (matrix.format, matrix.data, matrix.indices, matrix.indptr, matrix.shape)
        if isinstance(value, AnnData):
            return ("anndata", _contents(value))
        cls = type(value)
        if attrs.has(cls) and cls.__module__.startswith(OUR_PACKAGES):
            fields = {f.alias: getattr(value, f.name) for f in attrs.fields(cls) if f.init}
            return ("class", f"{cls.__module__}:{cls.__qualname__}", fields)
        return self._take_pandas_apart(value)

    def _take_pandas_apart(self, value: Any) -> tuple[Any, ...]:
        if isinstance(value, pd.DataFrame):
            return ("frame", value.index, value.columns, *(c.array for _, c in value.items()))
        if isinstance(value, pd.Series):
            return ("series", value.array, value.index, value.name)
        if isinstance(value, pd.MultiIndex):
            return ("levels", *map(value.get_level_values, range(value.nlevels)))
        if isinstance(value, pd.Index):
            return ("index", value.array, value.name)
        if isinstance(value, pd.Categorical):
            return ("categorical", value.codes, value.categories, value.ordered)
        if isinstance(value, pd.api.extensions.ExtensionArray):
            return _take_column_apart(value)
        if self.describe_unknown:
            return ("other", repr(value))
        raise TypeError(f"a {type(value).__name__} cannot be stored")


def _take_column_apart(column: Any) -> tuple[Any, ...]:
    if type(column) is pd.arrays.NumpyExtensionArray:
        return ("column", np.asarray(column), None)
    # The name of pandas' default text type differs between its versions.
    dtype = None if str(column.dtype) == "str" else str(column.dtype)
    return ("column", column.to_numpy(dtype=object, na_value=None), dtype)


def _contents(adata: AnnData) -> dict[str, Any]:
    groups = {
        group: {key: value for key, value in getattr(adata, group).items() if key is not None}
        for group in GROUPS[2:]
    }
    raw = None if adata.raw is None else {"X": adata.raw.X, "var": adata.raw.var}
    return {"X": adata.X, "obs": adata.obs, "var": adata.var, "raw": raw} | groups


def _frame(index: pd.Index, columns: pd.Index, *values: Any) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(values)), index).set_axis(columns, axis=1)


def _instance(path: str, fields: dict[str, Any]) -> Any:
    module, _, name = path.partition(":")
    is_ours = module.startswith(OUR_PACKAGES) and name.isidentifier()
    cls = pkgutil.resolve_name(path) if is_ours else None
    if not (isinstance(cls, type) and attrs.has(cls) and cls.__module__ == module):
        raise DataError(f"The stored result names {path!r}, which is not one of fatekit's types.")
    return cls(**fields)


_BUILDERS: dict[str, Any] = {
    "tuple": lambda *items: items,
    "list": lambda *items: list(items),
    "dict": lambda *items: dict(items),
    "records": lambda fields: pd.DataFrame(fields).to_records(index=False),
    "csr": lambda *parts: scipy.sparse.csr_matrix(parts[:3], parts[3]),
    "csc": lambda *parts: scipy.sparse.csc_matrix(parts[:3], parts[3]),
    "anndata": lambda contents: AnnData(**contents),
    "class": _instance,
    "frame": _frame,
    "series": lambda values, index, name: pd.Series(values, index, name=name),
    "levels": lambda *levels: pd.MultiIndex.from_arrays(levels),
    "index": lambda values, name: pd.Index(values, name=name),
    "categorical": pd.Categorical.from_codes,
    "column": lambda values, dtype: values if dtype is None else pd.array(values, dtype),
}


@attrs.frozen
class _Unpacker:
    arrays: list[Array]
    known: Mapping[str, Any]

    def unpack(self, node: Any) -> Any:
        match node:
            case ["known", name]:
                return self.known[name]
            case ["array", position]:
                return self.arrays[position]
            case ["objects", shape, items]:
                values = (self.unpack(item) if isinstance(item, list) else item for item in items)
                return np.fromiter(values, object, len(items)).reshape(shape)
            case [tag, *parts]:
                return _BUILDERS[tag](*map(self.unpack, parts))
        return node
