"""The evidence for the macrostates."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fatekit.results import Result
from fatekit_spec import DataError

from .access import found
from .canvas import FAINT, MUTED, SMALL, axes_for, heatmap

_USED = "#1f77b4"


def spectrum(result: Result, *, complex_plane: bool = False, ax: Axes | None = None) -> Axes:
    """Show the chain's leading eigenvalues: their real parts by rank, or in the complex plane."""
    states = found(result, "states")
    if states.eigenvalues is None:
        raise DataError("The estimator kept no eigenvalues. The estimator 'gpcca' does.")
    values = np.asarray(states.eigenvalues, dtype=complex)
    ranks = np.arange(1, len(values) + 1)
    # States may have been merged or declared since; the estimator's own number counts here.
    count = int(states.details.get("n_states", len(states.names)))
    colors = np.where(ranks <= count, _USED, MUTED)

    ax = axes_for(ax, 5.5, 3.8)
    if complex_plane:
        ax.axhline(0, color=FAINT, zorder=0)
        ax.scatter(values.real, values.imag, c=colors, s=24)
        ax.set(xlabel="real part", ylabel="imaginary part")
        return ax
    is_real = values.imag == 0
    ax.scatter(ranks[is_real], values.real[is_real], c=colors[is_real], s=28)
    if not is_real.all():
        pairs = ranks[~is_real], values.real[~is_real]
        ax.scatter(*pairs, c=colors[~is_real], s=24, marker="D", label="one of a complex pair")
    ax.axvline(count + 0.5, color=MUTED, linestyle="--", lw=1, label=f"{count} states")
    ax.legend(fontsize=SMALL, frameon=False, loc="lower left")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="rank", ylabel="eigenvalue (real part)")
    return ax


def coarse_matrix(result: Result, *, ax: Axes | None = None) -> Axes:
    """Show the chance of moving between macrostates in one step: initial first, terminal last."""
    states = found(result, "states")
    if states.coarse is None:
        raise DataError("The estimator made no coarse matrix. The estimator 'gpcca' does.")
    order = sorted(
        states.names, key=lambda name: (name in states.terminal) - (name in states.initial)
    )
    ax = heatmap(states.coarse.loc[order, order], ax, "probability")
    for labels in (ax.get_xticklabels(), ax.get_yticklabels()):
        for name, label in zip(order, labels, strict=True):
            label.set_fontweight("bold" if name in states.terminal else "normal")
    ax.set(xlabel="to", ylabel="from")
    return ax
