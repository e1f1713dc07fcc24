"""Where the chain moves: arrows, walks, and the flow between clusters."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Wedge
from matplotlib.transforms import Affine2D, ScaledTranslation

from fatekit.analyses import flow as walking
from fatekit.numerics.groups import per_unit
from fatekit.results import Result
from fatekit_spec import Array, Chain

from .access import chosen, colors_of, found, groups_of
from .canvas import FAINT, INK, MUTED, legend, legend_width
from .layout import Layout, layout_of
from .marks import arrow, faded, mark, name_points, paint, plane, scatter


def draw_backdrop(ax: Axes, result: Result, layout: Layout) -> None:
    """Draw the cells in pale versions of their clusters' colours."""
    points = layout.points[layout.shown]
    if result.cluster_key is None:
        scatter(ax, points, color=FAINT)
    else:
        scatter(ax, points, c=faded(paint(*groups_of(result, None), layout.shown), 0.45))


def flow(
    result: Result, *, density: int = 24, basis: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the chain's mean direction, on a grid of `density` squares a side."""
    chain, layout = found(result, "chain"), layout_of(result, basis)
    points, arrows = layout.points[layout.shown], _arrows_at(chain, layout.points, layout.shown)
    square = np.maximum(np.ptp(points, axis=0), 1e-12) / density
    cells = pd.DataFrame(np.hstack([points, arrows / square]), columns=["x", "y", "u", "v"])
    squares = cells.groupby(list(((points - points.min(axis=0)) // square).T))
    means = squares.mean()[squares.size() >= squares.size().median() / 4]
    lengths = np.hypot(means.u, means.v)
    scale = 1.1 / np.maximum(lengths, max(np.quantile(lengths, 0.7), 1e-12))

    draw_backdrop(ax := plane(ax), result, layout)
    ax.quiver(
        *(means.x, means.y, means.u * scale * square[0], means.v * scale * square[1]),
        angles="xy",
        scale_units="xy",
        scale=1,
        pivot="middle",
        color=INK,
        width=0.003,
        headwidth=4.5,
    )
    return ax


def _arrows_at(chain: Chain, points: Array, cells: Array) -> Array:
    """Project the moves of some cells only, which takes little memory however many there are."""
    keep = scipy.sparse.diags(np.bincount(cells, minlength=len(points)).astype(float))
    outgoing, incoming = keep @ chain.matrix, (chain.matrix @ keep).T
    return walking.project(Chain.from_weights(outgoing, chain.cells), points, outgoing + incoming)[
        cells
    ]


def random_walks(
    result: Result,
    start: str | Sequence[str] | None = None,
    *,
    n_walks: int = 50,
    n_steps: int = 300,
    rng: np.random.Generator | int | None = 0,
    basis: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Follow walks from some states or clusters: by default from the initial states, or anywhere.

    A walk stops at the cells of a terminal state.
    """
    chain, layout, states = found(result, "chain"), layout_of(result, basis), result.states
    stops = chain.cells[states.positions(*states.terminal)] if states else ()
    start = start or (states.initial if states else ())
    starts = chain.cells[_cells_in(result, start)] if start else None
    walks = walking.random_walks(
        chain, starts, stops=stops, n_walks=n_walks, n_steps=n_steps, rng=rng
    )
    paths = layout.points[walks]
    moved = walks[:, 1:] != walks[:, :-1]
    steps = np.stack([paths[:, :-1], paths[:, 1:]], axis=2)[moved]
    progress = (moved.cumsum(axis=1) / moved.sum(axis=1, keepdims=True).clip(1))[moved]

    ax = plane(ax, margin=0.7)
    scatter(ax, layout.points[layout.shown], color=FAINT)
    lines = LineCollection(list(steps), array=progress, cmap="plasma", lw=0.4, alpha=0.4)
    ax.add_collection(lines).set_rasterized(True)
    marks = {"start": INK, "end": "#f5d020"}
    for step, color in zip((0, -1), marks.values(), strict=True):
        mark(ax, paths[:, step], 22, color)
    legend(ax, marks)
    return ax


def _cells_in(result: Result, names: str | Sequence[str]) -> Array:
    """Return the positions of the cells in these states or, where there is none, clusters."""
    groupings = [groups_of(result, None)[0]] if result.cluster_key else []
    groupings += [result.states.labels] if result.states else []
    owners = {name: groups for groups in groupings for name in groups.cat.categories}
    names = chosen("state or cluster", names, owners)
    return np.concatenate([np.flatnonzero(owners[name] == name) for name in names])


def paga(
    result: Result,
    *,
    cluster_key: str | None = None,
    threshold: float = 0.05,
    basis: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw clusters as pies of their mean fates, joined by arrows that follow the net flow.

    Each cluster keeps its strongest link, and the next two if the chain takes them at least
    `threshold` times as often as it would if it ignored clusters.
    """
    chain, layout = found(result, "chain"), layout_of(result, basis)
    groups, table = groups_of(result, cluster_key)[0], found(result, "fates")
    centres, fate_colors = layout.centres(groups), colors_of(result, table.columns)
    groups = groups.cat.set_categories(centres.index)
    moves, strength = cluster_flow(chain, groups)
    rank = (-strength).argsort(axis=1).argsort(axis=1)
    is_link = (rank == 0) | ((rank < 3) & (strength >= threshold))
    is_link = (is_link | is_link.T) & (strength > 0) & (moves >= moves.T)

    ax = plane(ax, centres.index, margin=legend_width(table.columns))
    scatter(ax, layout.points[layout.shown], color="#ececec")
    radius = float(np.clip(40 / np.sqrt(len(centres)), 6, 15))
    places = centres.to_numpy()
    widths = 0.7 + 3 * per_unit(strength, strength.max())
    arrows = [
        arrow(ax, places[source], places[target], widths[source, target], radius, MUTED)
        for source, target in np.argwhere(is_link)
    ]
    means = table.groupby(groups, observed=False).mean().fillna(0)
    for place, shares in zip(places, means.to_numpy(), strict=True):
        _pie(ax, place, radius, shares, list(fate_colors.values()))
    listed = {f"to {name}": color for name, color in fate_colors.items()}
    uncolored = dict.fromkeys(centres.index, "none")
    name_points(ax, centres, uncolored, radius + 1, avoid=arrows, also_listed=listed)
    return ax


def cluster_flow(chain: Chain, groups: pd.Series) -> tuple[Array, Array]:
    """Return the mass that one step moves between groups, and that as a share of chance."""
    codes = groups.cat.codes.to_numpy()
    cells = np.flatnonzero(codes >= 0)
    shape = len(codes), len(groups.cat.categories)
    members = scipy.sparse.csr_matrix((np.ones(len(cells)), (cells, codes[cells])), shape)
    moves = (members.T @ (chain.matrix @ members)).toarray()
    np.fill_diagonal(moves, 0)
    sizes = np.bincount(codes[cells], minlength=shape[1])
    return moves, ((moves + moves.T) * len(codes) / (2 * np.outer(sizes, sizes))).clip(max=1)


def _pie(ax: Axes, place: Array, radius: float, shares: Array, colors: list[str]) -> None:
    """Draw a pie whose radius is in points, so that it is round on any axes."""
    at_place = Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans
    at_place += ScaledTranslation(place[0], place[1], ax.transData)  # type: ignore[arg-type]
    ends = 90 + 360 * np.cumsum([0, *shares])
    wedges = [Wedge((0, 0), radius, 0, 360, fc=FAINT, ec="white", lw=1.5)]
    wedges += [
        Wedge((0, 0), radius, start, end, fc=color, lw=0)
        for start, end, color in zip(ends, ends[1:], colors, strict=False)
        if end - start > 1
    ]
    for wedge in wedges:
        wedge.set(transform=at_place, zorder=3, clip_on=False, in_layout=False)
        ax.add_artist(wedge)
