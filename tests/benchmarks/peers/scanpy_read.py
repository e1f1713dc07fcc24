"""Time scanpy's reader for each file that is named."""

import json
import sys
import time
import warnings
from pathlib import Path

import scanpy as sc

warnings.simplefilter("ignore", FutureWarning)

READERS = {
    ".h5ad": sc.read_h5ad,
    ".loom": sc.read_loom,
    ".h5": sc.read_10x_h5,
    ".csv": sc.read_csv,
    "": sc.read_10x_mtx,
}


def seconds(path):
    start = time.perf_counter()
    READERS[path.suffix](path)
    return time.perf_counter() - start


paths = map(Path, sys.argv[1:])
print(json.dumps({path.name: min(seconds(path), seconds(path)) for path in paths}))
