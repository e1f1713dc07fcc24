import subprocess
import sys

import pytest

import fatekit as fk
from packages import Onward
from toys import y_shape


@pytest.fixture
def y():
    return y_shape()


@pytest.fixture
def y_pipeline():
    """Three states on the Y: P is initial, A and B are terminal."""
    return fk.Pipeline(
        kernel=0.8 * fk.kernel(Onward) + 0.2 * fk.kernel("connectivity"),
        estimator=fk.estimator("gpcca", n_states=3, terminal=["A", "B"], initial="P"),
        cluster_key="clusters",
    )


@pytest.fixture(scope="session")
def demo_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "demo.h5ad"
    fk.demo_data().write_h5ad(path)
    return path


@pytest.fixture
def python():
    """Runs Python in a new process, and returns what it printed."""

    def run(*arguments, **options):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
