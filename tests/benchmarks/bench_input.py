"""Each reader beside scanpy's: 20,000 cells, and 5,000 of them as text."""

import anndata
import formats
from timing import PEERS, WORK, Row, in_peer, seconds, simulated

from fatekit.io import read_data

WRITERS = {
    "h5ad": ("cells.h5ad", anndata.AnnData.write_h5ad),
    "loom with two layers": ("cells.loom", formats.write_loom),
    "10x h5": ("cells.h5", formats.write_10x_h5),
    "10x mtx": ("cells", formats.write_10x_mtx),
    "CSV": ("cells.csv", lambda adata, path: formats.write_csv(adata[:5000], path)),
}


def compare():
    folder = WORK / "input"
    folder.mkdir(exist_ok=True)
    adata = anndata.read_h5ad(simulated(20_000))
    paths = {work: folder / name for work, (name, _) in WRITERS.items()}
    for work, (_, write) in WRITERS.items():
        if not paths[work].exists():
            write(adata, paths[work])
    peer = in_peer(PEERS / "scanpy_read.py", *paths.values())
    for work, path in paths.items():
        yield Row(f"Read {work}", seconds(lambda path=path: read_data(path), 2), peer[path.name])
