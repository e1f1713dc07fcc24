"""The exact alignment of two unordered trees (Jiang, Wang and Zhang 1995).

The table holds the cost of aligning any set of sibling subtrees of one tree with any such set of
the other. A set is a bit mask over the children of one node, so the work is exponential in the
number of children, and in nothing else.
"""

from typing import NamedTuple, Self

import numpy as np

from fatekit.numerics.compiled import jit
from fatekit_spec import Array

MAX_TABLE_ENTRIES = 2**25
MAX_STEPS = 1e10

TIE = 1e-13
"""Costs this close are equal. Small subsets are tried first, so no gap adopts more than it must."""

GAP = -1
MATCH, GAP_FIRST, GAP_SECOND, DROP_FIRST = range(4)


class Tree(NamedTuple):
    """Nodes come after their parents. One more node, the last, stands above the root."""

    children: Array
    """Nodes x the largest degree."""

    degrees: Array
    sizes: Array
    """The number of nodes in the subtree of each node."""

    @classmethod
    def from_parents(cls, parents: Array) -> Self:
        above = np.where(parents < 0, len(parents), parents)
        degrees = np.bincount(above)
        children = np.zeros((len(degrees), degrees.max()), np.intp)
        sizes = np.ones(len(degrees), np.intp)
        for node in range(len(degrees)):
            children[node, : degrees[node]] = np.flatnonzero(above == node)
        for node in reversed(range(len(parents))):
            sizes[above[node]] += sizes[node]
        return cls(children, degrees, sizes)

    def members(self, node: int, mask: int) -> list[int]:
        return [int(self.children[node, k]) for k in range(self.degrees[node]) if mask >> k & 1]

    def everyone(self, node: int) -> int:
        """The mask of all the children of `node`."""
        return (1 << int(self.degrees[node])) - 1


class Step(NamedTuple):
    """A node of the aligned tree: two nodes, or one and GAP, and the position of its parent."""

    first: int
    second: int
    parent: int


def is_tractable(first: Tree, second: Tree) -> bool:
    """Whether the table fits in half a gigabyte, and fills within a minute."""
    sets, splits = ([np.sum(base**tree.degrees) for tree in (first, second)] for base in (2.0, 3.0))
    steps = sets[0] * splits[1] + sets[1] * splits[0]
    return bool(sets[0] * sets[1] <= MAX_TABLE_ENTRIES and steps <= MAX_STEPS)


def align_globally(first: Tree, second: Tree, costs: Array, gap: float) -> list[Step]:
    """Return the alignment of all nodes with the least total cost."""
    table = _Table(first, second, costs, gap, drop=gap)
    steps = table.trace(len(costs), costs.shape[1], [], keep_dropped=True)
    # Trees with nothing in common come out side by side; hanging one below the other is free.
    return [steps[0], *(step._replace(parent=max(step.parent, 0)) for step in steps[1:])]


def align_locally(first: Tree, second: Tree, costs: Array, gap: float) -> list[Step]:
    """Return the best alignment of a connected part of one tree with one of the other.

    As in the Smith-Waterman method, a match earns what it saves over two gaps, a gap between
    matches is paid for, and whatever lies outside the two parts is free.
    """
    table = _Table(first, second, costs - 2 * gap, gap, drop=0.0)
    below = table.values[np.ix_(*(ends[1:-1] - 1 for ends in table.starts))]
    i, j = map(int, np.unravel_index((costs + below).argmin(), costs.shape))
    return table.trace(i, j, [Step(i, j, -1)], keep_dropped=False)


class _Table:
    """`drop` is the cost of each node in a subtree that matches nothing."""

    def __init__(self, first: Tree, second: Tree, costs: Array, gap: float, drop: float) -> None:
        self.trees = first, second
        self.starts = [np.append(0, np.cumsum(1 << tree.degrees)) for tree in self.trees]
        self.values = np.empty((self.starts[0][-1], self.starts[1][-1]))
        self.moves = np.empty(self.values.shape, np.int32)
        costs = np.ascontiguousarray(costs, np.float64)
        _fill(
            self.values,
            self.moves,
            *first,
            *second,
            self.starts[0],
            self.starts[1],
            costs,
            gap,
            drop,
        )

    def trace(self, i: int, j: int, steps: list[Step], *, keep_dropped: bool) -> list[Step]:
        """Append the alignment of the forests below nodes i and j to `steps`, depth first."""
        first, second = self.trees
        waiting = [(i, first.everyone(i), j, second.everyone(j), len(steps) - 1)]
        while waiting:
            i, a, j, b, parent = waiting.pop()
            if not (a and b) and not (keep_dropped and (a or b)):
                continue
            move = int(self.moves[self.starts[0][i] + a, self.starts[1][j] + b])
            kind, taken_a, taken_b, k = self._decode(move, a, b)
            p = first.members(i, a)[0] if kind != GAP_SECOND else GAP
            q = int(second.children[j, k]) if kind in (MATCH, GAP_SECOND) else GAP
            waiting.append((i, a ^ taken_a, j, b ^ taken_b, parent))
            if kind != DROP_FIRST or keep_dropped:
                below_first = (i, taken_a) if p == GAP else (p, first.everyone(p))
                below_second = (j, taken_b) if q == GAP else (q, second.everyone(q))
                waiting.append((*below_first, *below_second, len(steps)))
                steps.append(Step(p, q, parent))
        return steps

    @staticmethod
    def _decode(move: int, a: int, b: int) -> tuple[int, int, int, int]:
        """Return the kind of a move, the subsets that it uses up, and the second's child."""
        kind, k, subset = move & 3, move >> 2 & 31, move >> 7
        taken_a = subset if kind == GAP_SECOND else a & -a
        taken_b = 1 << k if kind in (MATCH, GAP_SECOND) else subset
        return kind, taken_a, taken_b, k


@jit
def _fill(  # noqa: C901 (one compiled loop: calls that pass arrays would triple its time)
    values: Array,
    moves: Array,
    children1: Array,
    degrees1: Array,
    sizes1: Array,
    children2: Array,
    degrees2: Array,
    sizes2: Array,
    starts1: Array,
    starts2: Array,
    costs: Array,
    gap: float,
    drop: float,
) -> None:
    """Settle the first subtree p of each set a; the rest of a is then a smaller set.

    A move is packed as kind | child of the second << 2 | adopted subset << 7.
    """
    n1, n2 = len(degrees1), len(degrees2)
    for turn1 in range(n1):
        i = (n1 - 2 - turn1) % n1  # Children first; the node above the root last.
        for turn2 in range(n2):
            j = (n2 - 2 - turn2) % n2
            row, column = starts1[i], starts2[j]
            values[row, column] = 0.0
            for k in range(degrees2[j]):
                for b in range(1 << k, 2 << k):
                    dropped = drop * sizes2[children2[j, k]]
                    values[row, column + b] = values[row, column + b - (1 << k)] + dropped
                    moves[row, column + b] = GAP_SECOND | k << 2
            for a in range(1, 1 << degrees1[i]):
                position = 0
                while not a >> position & 1:
                    position += 1
                p, own = children1[i, position], 1 << position
                others, below_p = a ^ own, starts1[p + 1] - 1
                for b in range(1 << degrees2[j]):
                    best, move = drop * sizes1[p] + values[row + others, column + b], DROP_FIRST
                    subset = b & -b if degrees1[p] else 0
                    while subset:  # p faces a gap, and adopts a subset of b.
                        rest = values[row + others, column + (b ^ subset)]
                        cost = gap + values[below_p, column + subset] + rest
                        if cost < best - TIE:
                            best, move = cost, GAP_FIRST | subset << 7
                        subset = (subset - b) & b
                    for k in range(degrees2[j]):
                        if not b >> k & 1:
                            continue
                        q = children2[j, k]
                        without_q, below_q = column + (b ^ 1 << k), starts2[q + 1] - 1
                        rest = values[row + others, without_q]
                        cost = costs[p, q] + values[below_p, below_q] + rest
                        if cost < best - TIE:
                            best, move = cost, MATCH | k << 2
                        subset = own if degrees2[q] else 0
                        while subset:  # q faces a gap, and adopts p and a subset of the others.
                            rest = values[row + (a ^ subset), without_q]
                            cost = gap + values[row + subset, below_q] + rest
                            if cost < best - TIE:
                                best, move = cost, GAP_SECOND | k << 2 | subset << 7
                            subset = 0 if subset == a else (subset - a) & others | own
                    values[row + a, column + b], moves[row + a, column + b] = best, move
