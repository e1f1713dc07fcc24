"""Repeated products of a square sparse matrix with blocks of vectors.

One sweep over the matrix serves eight vectors in little more time than it serves one.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils
from numba.extending import intrinsic

from fatekit_spec import Array, Sparse

from .compiled import in_parallel, jit

LANES = 8

# With fewer entries, SciPy's products are done before the loop below would be compiled.
_WORTH_COMPILING = 400_000

_in_machine_code: Callable[[Any], Any] = intrinsic(prefer_literal=True)


def whole_lanes(width: int) -> int:
    """Round a number of vectors up to a width that `recur` is fast for."""
    return -(-width // LANES) * LANES


def recur(
    matrix: Sparse, block: Array, out: Array, scale: float = 1, own: float = 0, kept: float = 0
) -> Array:
    """Overwrite `out` with `scale * (matrix @ block) + own * block + kept * out`, and return it.

    This is one step of any three-term recurrence. `out` is finite and is not `block`. It is
    fastest on `whole_lanes` of vectors, with the cells in `locality_order`.
    """
    if matrix.nnz < _WORTH_COMPILING or block.shape[1] % LANES:
        out[:] = scale * (matrix @ block) + own * block + kept * out
    else:
        # The loop reads these through bare pointers.
        data, block = np.ascontiguousarray(matrix.data, float), np.ascontiguousarray(block, float)
        indices = np.ascontiguousarray(matrix.indices)
        factors = float(scale), float(own), float(kept)
        in_parallel(_recur_rows, len(out), matrix.indptr, indices, data, block, out, factors)
    return out


@jit
def _recur_rows(
    start: int,
    stop: int,
    indptr: Array,
    indices: Array,
    data: Array,
    block: Array,
    out: Array,
    factors: tuple[float, float, float],
) -> None:
    scale, own, kept = factors
    width = block.shape[1]
    total = np.empty(width)
    for row in range(start, stop):
        begin, end = np.intp(indptr[row]), np.intp(indptr[row + 1])
        first = 0
        while first < width:
            terms = total, data, indices, block, begin, end, width, first
            if width - first >= 32:
                first += _sum_rows(32, terms)
            elif width - first >= 16:
                first += _sum_rows(16, terms)
            else:
                first += _sum_rows(LANES, terms)
        for x in range(width):
            out[row, x] = scale * total[x] + own * block[row, x] + kept * out[row, x]


@_in_machine_code
def _sum_rows(_: Any, lanes: Any, terms: Any) -> Any:
    """Do this in vector registers, where it is two to three times faster than numba's own code:

    part = slice(first, first + lanes)
    total[part] = sum(data[at] * block[indices[at], part] for at in range(begin, end))
    return lanes
    """
    vector = ir.VectorType(ir.DoubleType(), lanes.literal_value)

    def generate(context: Any, code: Any, _signature: Any, arguments: Any) -> Any:
        *arrays, begin, end, width, first = cgutils.unpack_tuple(code, arguments[1])
        total, data, indices, block = (
            context.make_array(kind)(context, code, array).data
            for kind, array in zip(terms, arrays, strict=False)
        )

        def part(array: Any, offset: Any) -> Any:
            return code.bitcast(code.gep(array, [offset]), vector.as_pointer())

        running = cgutils.alloca_once_value(code, vector(None))
        with cgutils.for_range(code, end, begin) as loop:
            cell = code.zext(code.load(code.gep(indices, [loop.index])), width.type)
            values = code.load(part(block, code.add(code.mul(cell, width), first)), align=8)
            weight, weights = code.load(code.gep(data, [loop.index])), vector(None)
            for lane in range(vector.count):
                weights = code.insert_element(weights, weight, ir.IntType(32)(lane))
            term = code.fmul(weights, values, flags=["contract"])
            code.store(code.fadd(code.load(running), term, flags=["contract"]), running)
        code.store(code.load(running), part(total, first), align=8)
        return width.type(vector.count)

    return numba.intp(lanes, terms), generate
