"""Each algorithm is a function of the group size alone, and one entry in `ALGORITHMS`."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial

import numpy as np

from simcore.collectives.table import StepTable, table
from simcore.model.arrays import Ints
from simcore.model.operations import Algorithm, OpType

Builder = Callable[[int], StepTable]

_MOST_CHUNKS = 256


def point_to_point(n: int) -> StepTable:
    return table(n, step=0, src=0, dst=1, first=0, parts=1)


def ring_all_gather(n: int) -> StepTable:
    """Each rank passes on the block it got last."""
    step = np.arange(n - 1)
    return table(n, step=step, src=0, dst=1, first=-step, alike=True)


def ring_reduce_scatter(n: int) -> StepTable:
    """A block starts just past its owner, and collects each rank's part on its way round."""
    step = np.arange(n - 1)
    return table(n, step=step, src=0, dst=1, first=-step - 1, adds=True, alike=True)


def ring_all_to_all(n: int) -> StepTable:
    """In step k each rank sends straight to the rank k + 1 ahead."""
    ahead = np.arange(1, n)
    return table(n, step=ahead - 1, src=0, dst=ahead, first=ahead, alike=True)


def ring_scatter(n: int) -> StepTable:
    """The root serves one rank a step."""
    other = np.arange(1, n)
    return table(n, step=other - 1, src=0, dst=other, first=other)


def chain(n: int, *, adds: bool) -> StepTable:
    """Chunks follow each other round the ring: from the root or, adding up, to it.

    With four chunks a rank, filling the pipeline costs under a quarter of the streaming time.
    """
    chunks = min(4 * (n - 2), _MOST_CHUNKS) if n > 2 else 1
    hop, chunk = np.ogrid[: n - 1, :chunks]
    src = hop + 1 if adds else hop
    return table(n, step=hop + chunk, src=src, dst=src + 1, first=chunk, adds=adds, parts=chunks)


def streamed_chain(n: int, *, adds: bool) -> StepTable:
    """A chain of chunks too small to count: all hops stream at once, then word of the end."""
    hop = np.concatenate([np.arange(n - 1), np.arange(1, n - 1)])
    streams = np.arange(len(hop)) < n - 1
    src = hop + 1 if adds else hop
    step = np.where(streams, 0, hop)
    return table(n, step=step, src=src, dst=src + 1, first=0, blocks=streams, adds=adds, parts=1)


def direct_all_gather(n: int) -> StepTable:
    return table(n, step=0, src=0, dst=np.arange(1, n), first=0, alike=True)


def one_shot_all_reduce(n: int) -> StepTable:
    """Each rank gets every other's whole buffer."""
    return table(n, step=0, src=0, dst=np.arange(1, n), first=0, blocks=n, adds=True, alike=True)


def direct_all_to_all(n: int) -> StepTable:
    ahead = np.arange(1, n)
    return table(n, step=0, src=0, dst=ahead, first=ahead, alike=True)


def direct_broadcast(n: int) -> StepTable:
    return table(n, step=0, src=0, dst=np.arange(1, n), first=0, blocks=n)


def direct_scatter(n: int) -> StepTable:
    other = np.arange(1, n)
    return table(n, step=0, src=0, dst=other, first=other)


def doubling_all_gather(n: int) -> StepTable:
    """Each rank sends all it has 1, 2, 4, … ranks back (Bruck et al., 1997).

    Unlike exchanges in pairs, that takes ceil(log2 n) steps and no extra bytes for any n.
    """
    step = np.arange((n - 1).bit_length())
    held = 1 << step
    blocks = np.minimum(held, n - held)
    return table(n, step=step, src=0, dst=-held, first=0, blocks=blocks, alike=True)


def doubling_all_to_all(n: int) -> StepTable:
    """In step k, every block whose distance has bit k set moves 2^k ahead (Bruck et al., 1997)."""
    first, run, step = _by_lowest_bit(n)
    blocks = np.minimum(run, n - first)
    return table(n, step=step, src=0, dst=run, first=first, blocks=blocks, alike=True)


def tree_scatter(n: int) -> StepTable:
    """A binomial tree: whoever holds the blocks of several ranks hands the upper half on."""
    dst, run, level = _by_lowest_bit(n)
    step = level.max(initial=0) - level
    return table(n, step=step, src=dst - run, dst=dst, first=dst, blocks=np.minimum(run, n - dst))


def tree_broadcast(n: int) -> StepTable:
    """The same tree, carrying the whole buffer."""
    edges = tree_scatter(n).rows
    return table(n, step=edges["step"], src=edges["src"], dst=edges["dst"], first=0, blocks=n)


def switch_all_gather(n: int) -> StepTable:
    """Each rank sends its block once. The switch copies it to all n, the sender too."""
    return _loaded(direct_all_gather(n), sends=1, receives=n)


def switch_broadcast(n: int) -> StepTable:
    return _loaded(direct_broadcast(n), sends=1, receives=n - 1)


def switch_all_reduce(n: int) -> StepTable:
    """The switch's reduce-scatter and all-gather, as a pipeline: n + 1 blocks each way at once.

    The second step is empty. It is the latency of the last chunk's multicast.
    """
    step, ahead = np.ogrid[:2, 1:n]
    plan = table(n, step=step, src=0, dst=ahead, first=ahead, blocks=2 - 2 * step, alike=True)
    return _loaded(plan, sends=Fraction(n + 1, 2), receives=Fraction(n + 1, 2))


def _loaded(plan: StepTable, *, sends: Fraction | int, receives: Fraction | int) -> StepTable:
    """A table in which n - 1 rows together cost an end as much as so many plain ones."""
    others = max(plan.ranks - 1, 1)
    return plan._replace(loads=(Fraction(sends, others), Fraction(receives, others)))


def _by_lowest_bit(n: int) -> tuple[Ints, Ints, Ints]:
    """The numbers 1 to n - 1, the value of the lowest set bit of each, and its position."""
    number = np.arange(1, n)
    lowest = number & -number
    return number, lowest, np.bitwise_count(lowest - 1).astype(np.int64)


def _backwards(forwards: Builder, *, adds: bool) -> Builder:
    return lambda n: forwards(n).backwards(adds=adds)


def _phases(first: Builder, second: Builder) -> Builder:
    return lambda n: first(n).then(second(n))


_direct_reduce_scatter = _backwards(direct_all_gather, adds=True)
_halving_reduce_scatter = _backwards(doubling_all_gather, adds=True)
_tree_gather = _backwards(tree_scatter, adds=False)
_tree_reduce = _backwards(tree_broadcast, adds=True)

_ALL_GATHER: dict[Algorithm, Builder] = {
    Algorithm.DIRECT: direct_all_gather,
    Algorithm.HALVING_DOUBLING: doubling_all_gather,
    Algorithm.RING: ring_all_gather,
    Algorithm.TREE: _phases(_tree_gather, tree_broadcast),
    Algorithm.SWITCH: switch_all_gather,
}
_SCATTER: dict[Algorithm, Builder] = {
    Algorithm.DIRECT: direct_scatter,
    Algorithm.TREE: tree_scatter,
    Algorithm.HALVING_DOUBLING: tree_scatter,
    Algorithm.RING: ring_scatter,
}

# Where `auto` finds two equally fast, it takes the one listed first.
ALGORITHMS: dict[OpType, dict[Algorithm, Builder]] = {
    OpType.SEND: {Algorithm.DIRECT: point_to_point},
    OpType.ALL_REDUCE: {
        Algorithm.DIRECT: _phases(_direct_reduce_scatter, direct_all_gather),
        Algorithm.HALVING_DOUBLING: _phases(_halving_reduce_scatter, doubling_all_gather),
        Algorithm.RING: _phases(ring_reduce_scatter, ring_all_gather),
        Algorithm.TREE: _phases(_tree_reduce, tree_broadcast),
        Algorithm.SWITCH: switch_all_reduce,
    },
    OpType.ALL_GATHER: _ALL_GATHER,
    OpType.REDUCE_SCATTER: {
        Algorithm.DIRECT: _direct_reduce_scatter,
        Algorithm.HALVING_DOUBLING: _halving_reduce_scatter,
        Algorithm.RING: ring_reduce_scatter,
        Algorithm.TREE: _phases(_tree_reduce, tree_scatter),
        Algorithm.SWITCH: _backwards(switch_all_gather, adds=True),
    },
    OpType.ALL_TO_ALL: {
        Algorithm.DIRECT: direct_all_to_all,
        Algorithm.HALVING_DOUBLING: doubling_all_to_all,
        Algorithm.RING: ring_all_to_all,
    },
    OpType.BROADCAST: {
        Algorithm.DIRECT: direct_broadcast,
        Algorithm.TREE: tree_broadcast,
        Algorithm.HALVING_DOUBLING: _phases(tree_scatter, doubling_all_gather),
        Algorithm.RING: partial(chain, adds=False),
        Algorithm.SWITCH: switch_broadcast,
    },
    OpType.REDUCE: {
        Algorithm.DIRECT: _backwards(direct_broadcast, adds=True),
        Algorithm.TREE: _tree_reduce,
        Algorithm.HALVING_DOUBLING: _phases(_halving_reduce_scatter, _tree_gather),
        Algorithm.RING: partial(chain, adds=True),
        Algorithm.SWITCH: _backwards(switch_broadcast, adds=True),
    },
    OpType.GATHER: {name: _backwards(build, adds=False) for name, build in _SCATTER.items()},
    OpType.SCATTER: _SCATTER,
    OpType.BARRIER: _ALL_GATHER,  # of no bytes: each rank hears from every other
}

# A runtime charges for filling a pipeline itself, so these need not be cut into chunks.
STREAMED: dict[tuple[OpType, Algorithm], Builder] = {
    (OpType.BROADCAST, Algorithm.RING): partial(streamed_chain, adds=False),
    (OpType.REDUCE, Algorithm.RING): partial(streamed_chain, adds=True),
}

# These send each block straight to its destination, so they can carry a matrix of sizes.
UNEVEN = (Algorithm.DIRECT, Algorithm.RING)
