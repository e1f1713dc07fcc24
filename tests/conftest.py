import importlib.util
import os
from pathlib import Path

import anndata
import hypothesis
import pytest

hypothesis.settings.register_profile(
    "quick", max_examples=25, deadline=None, derandomize=True, database=None
)
hypothesis.settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--all-extras", action="store_true", help="run tests marked 'needs' whatever is installed"
    )


def pytest_collection_modifyitems(config, items):
    def lacks_a_module(item):
        modules = [module for mark in item.iter_markers("needs") for module in mark.args]
        return not all(importlib.util.find_spec(module) for module in modules)

    if not config.getoption("--all-extras"):
        config.hook.pytest_deselected(items=[item for item in items if lacks_a_module(item)])
        items[:] = [item for item in items if not lacks_a_module(item)]


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FATEKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder with real data, the peers' values and the yardstick simulator."""
    default = Path(__file__).parents[2] / "shared"
    folder = Path(os.environ.get("FATEKIT_SHARED", default)).resolve()
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no test data in {folder}; FATEKIT_SHARED names the folder")
    return folder


@pytest.fixture(scope="session")
def reference(shared):
    """The pancreas with CellRank's results. Shared between tests: do not modify."""
    return anndata.read_h5ad(shared / "reference/pancreas_cellrank.h5ad")


@pytest.fixture(scope="session")
def read_data(shared):
    """Reads a real data set by name, such as 'paul15_mouse'."""
    return lambda name: anndata.read_h5ad(shared / "data" / f"{name}.h5ad")


@pytest.fixture(scope="session")
def simulate(shared):
    """The independent simulator: simulate(n_cells, n_genes, n_fates, seed, biology, drop_fate)."""
    spec = importlib.util.spec_from_file_location("simulate", shared / "yardstick/simulate.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.simulate
