"""The sections on macrostates and fate probabilities."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from fatekit import pl
from fatekit.pl.probabilities import mean_fates
from fatekit.results import Result
from fatekit.running.inputs import clusters_of
from fatekit_spec import States

from .blocks import Block, Caution, Finding, Plot, Table, Text, counted, listing

LEAST_STABILITY = 0.8
LEAST_MEMBERSHIP = 0.5
LEAST_PURITY = 0.6
DOMINANT = 0.9
"""A fate that takes this share of all probability leaves the others resting on few cells."""

_ROLES = ("initial", "intermediate", "terminal")
_MEANINGS = {
    "stability": "the chance of staying in the state for one step",
    "stationary": "the share of time that a very long walk spends there",
    "weight": "the state's share of all cells",
    "potential": "how far downstream the state lies",
    "depth": "how deep it lies in a dead end, from 0 to 1",
    "membership": "how fully the cells that represent the state belong to it",
    "purity": "the share of those cells that are in their commonest cluster",
    "ends": "how many of the chain's starts and ends get a state",
    "eigengap": "the drop to the next eigenvalue",
    "min_chi": "near 0 if the states separate well",
    "crispness": "how little the states overlap, from 0 to 1",
}


def states(result: Result) -> Iterator[Block]:
    if (found := result.states) is None:
        return
    yield Finding(
        f"The chain has {counted(len(found.names), 'macrostate')}. "
        f"Initial: {listing(found.initial) or 'none'}. "
        f"Terminal: {listing(found.terminal, 25) or 'none'}."
    )
    evidence = _evidence(found, clusters_of(result.data))
    yield from _weak_states(evidence)
    yield Text(_explanation(result, found))
    yield Table("Evidence for each state", "", evidence.reset_index(), meanings=_MEANINGS)
    yield Plot(
        "Macrostates",
        "The cells that represent each state. Fates are the chances of reaching these cells.",
        partial(pl.states, result),
    )
    if found.coarse is not None:
        yield Plot(
            "Transitions between states",
            "The diagonal is each state's stability. Terminal states are bold. Values are "
            "projections, so overlapping states can give slightly negative ones.",
            partial(pl.coarse_matrix, result),
        )
    if found.eigenvalues is not None:
        yield Plot(
            "Spectrum",
            "Each eigenvalue near 1 is a slow process. A gap suggests a number of states.",
            partial(pl.spectrum, result),
        )
    if found.candidates is not None:
        candidates = found.candidates.reset_index()
        yield Table("Numbers of states that were considered", "", candidates, meanings=_MEANINGS)


def _evidence(found: States, clusters: pd.Series | None) -> pd.DataFrame:
    table = found.table()
    cores = {name: found.positions(name) for name in found.names}
    table["membership"] = [found.memberships[n].iloc[cells].mean() for n, cells in cores.items()]
    if clusters is not None:
        shares = (clusters.iloc[cells].value_counts(normalize=True) for cells in cores.values())
        table["purity"] = [share.max() for share in shares]
    return table.sort_values("role", key=lambda roles: roles.map(_ROLES.index), kind="stable")


def _weak_states(evidence: pd.DataFrame) -> Iterator[Caution]:
    terminal = evidence[evidence["role"] == "terminal"]
    for measure, least, doubt in (
        ("stability", LEAST_STABILITY, "Walks soon leave, so this may be a passing stage"),
        ("membership", LEAST_MEMBERSHIP, "Its cells belong as much to other states"),
        ("purity", LEAST_PURITY, "Its cells come from several clusters, so the name may mislead"),
    ):
        if measure in terminal and len(weak := terminal[measure][terminal[measure] < least]):
            values = listing(f"{name} ({value:.2f})" for name, value in weak.items())
            yield Caution(f"Weak terminal state, by {measure}: {values}. {doubt}.")


def _explanation(result: Result, found: States) -> str:
    details, keys = dict(found.details), result.record.pipeline.get("estimator", {})
    sentences = [str(details.pop("roles", ""))]
    if by_hand := [key for key in ("terminal", "add_terminal", "initial") if keys.get(key)]:
        sentences.append(f"The pipeline overrides that with {listing(by_hand)}.")
    facts = (f"{k} = {v:.3g}" if isinstance(v, float) else f"{k} = {v}" for k, v in details.items())
    if details:
        sentences.append(f"The estimator reports {listing(facts)}.")
    return " ".join(sentences).strip()


def fates(result: Result) -> Iterator[Block]:
    if result.fates is None:
        return
    table = result.fates.dropna()
    shares, count = table.mean().sort_values(ascending=False), table.shape[1]
    if count == 1:
        yield Finding(f"{shares.index[0]} is the only fate, so every walk that ends, ends there.")
        return
    means = listing(f"{name} {share:.0%}" for name, share in shares.items())
    yield Finding(f"Mean fate probabilities: {means}.")
    if shares.iloc[0] >= DOMINANT:
        yield Caution(
            f"{shares.index[0]} takes {shares.iloc[0]:.0%} of all fate probability, so the other "
            "fates and their drivers rest on few cells."
        )
    if result.cluster_key:
        yield from _leaks(result)
    yield Plot(
        "Likeliest fate",
        "Each cell has the colour of its likeliest fate; the paler, the less decided it is.",
        partial(pl.fates, result),
    )
    yield Plot(
        "Fate bias",
        "The fate that has gained most since the initial states (or over the average cell).",
        partial(pl.fates, result, relative=True),
    )
    yield Plot(
        "Probability of each fate",
        "The chance that a walk from a cell reaches this state first. It is a property of the "
        "model, and not a measured share of descendants.",
        partial(pl.fate_panels, result),
    )
    if result.cluster_key:
        yield Plot(
            "Flow between clusters",
            "Pies are each cluster's mean fates. Arrows follow the net flow of the chain.",
            partial(pl.paga, result),
        )
        yield Plot("Fates by cluster", "Mean probabilities.", partial(pl.fate_heatmap, result))
    if count > 2:
        yield Plot(
            "Circular projection",
            "Committed cells lie at a corner, and undecided ones between their fates.",
            partial(pl.circular, result),
        )
    if result.pseudotime is not None:
        yield Plot(
            "Fates over pseudotime",
            "Mean probabilities among the cells at each pseudotime.",
            partial(pl.fates_over_time, result),
        )


def _leaks(result: Result) -> Iterator[Caution]:
    """Doubt a fate that is not the likeliest even in the cluster that it is named after."""
    means = mean_fates(result)
    for name in means.columns.intersection(list(means.index)):
        own = means.loc[name]
        if (rival := own.idxmax()) != name:
            yield Caution(
                f"Cells of the cluster {name} are likelier to end in {rival} ({own.max():.0%}) "
                f"than in {name} ({own[name]:.0%}). The chain flows out of that cluster, so this "
                "fate may be underrated. Check the flow there."
            )
