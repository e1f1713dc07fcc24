"""Stand-ins for other people's plugins."""

import textwrap

import attrs
import numpy as np

import fatekit_spec as spec


@attrs.frozen
class Onward(spec.Kernel):
    """Prefer neighbours with a later time."""

    name = "onward"
    requires = (spec.needs.GRAPH, spec.Need("obs/time"))
    citations = ("A paper about moving onward.",)

    bias: float = spec.option(5.0, "The weight of an edge into the future.", above=0)
    backward: bool = spec.option(False, "Run against time.")

    def run(self, adata, context):
        edges = spec.neighbor_graph(adata).tocoo(copy=True)
        time = adata.obs["time"].to_numpy()
        edges.data = np.where((time[edges.col] > time[edges.row]) != self.backward, self.bias, 1)
        return spec.Chain.from_weights(edges, adata.obs_names, backward=self.backward)


def install(folder, package, source):
    """Put a one-module package with a fatekit entry point in `folder`, as pip would."""
    module = package.replace("-", "_")
    (folder / f"{module}.py").write_text(textwrap.dedent(source))
    info = folder / f"{module}-1.0.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[fatekit]\n{module} = {module}\n")


def kernel_source(name, body="", hook="fatekit_kernels", stay="1"):
    return f"""
        import attrs
        import fatekit_spec as spec

        @attrs.frozen
        class Lazy(spec.Kernel):
            "A lazy walk."
            name = "{name}"
            {body}
            def run(self, adata, context):
                import scipy.sparse
                weights = spec.neighbor_graph(adata) + {stay} * scipy.sparse.eye(adata.n_obs)
                return spec.Chain.from_weights(weights, adata.obs_names)

        @spec.hookimpl
        def {hook}():
            return [Lazy]
    """
