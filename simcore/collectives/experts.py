"""The tables of expert dispatchers, for tokens that each choose their experts independently.

A *routing* holds what each member would send to each, itself included, if every expert got a copy
of its own. None is an even one. Rows carry bytes of a routing, or else shares of the buffer.
"""

import numpy as np
from numpy.typing import NDArray

from simcore.collectives.table import StepTable, table
from simcore.model.arrays import Ints, members

_PARTS = 1 << 40


def every_copy(ranks: int, routing: Ints | None, *, back: bool) -> StepTable:
    """A copy of a token for each of its experts, straight to the expert's GPU or `back`."""
    if routing is None:
        return table(ranks, step=0, src=0, dst=np.arange(1, ranks), first=0, alike=True)
    src, dst = np.nonzero(~np.eye(ranks, dtype=bool))
    plan = table(ranks, step=0, src=src, dst=dst, first=0, blocks=routing[src, dst], parts=1)
    return plan.backwards(adds=True) if back else plan


def one_copy(domains: Ints, choices: int, routing: Ints | None, *, back: bool) -> StepTable:
    """A token goes once to each GPU with any of its `choices`, and once to each other domain.

    There the sender's counterpart forwards it. Both hops stream at once, as a pipeline of small
    chunks does; the empty second step is the last chunk's second hop.
    """
    ranks, lists = len(domains), members(domains)
    even = routing is None
    if even and len(lists) == 1:
        share = round(float(_reached(np.array(1 / ranks), choices)) / choices * _PARTS)
        ahead = np.arange(1, ranks)
        return table(
            ranks, step=0, src=0, dst=ahead, first=0, blocks=share, parts=_PARTS, alike=True
        )

    # An even routing needs only one row, which stands for every member's.
    copies = np.ones((1, ranks), np.int64) if routing is None else routing
    total = np.maximum(copies.sum(axis=1, keepdims=True), 1)
    tokens = (_PARTS if even else total) / choices

    def sent(to: Ints) -> Ints:
        blocks = np.rint(tokens * _reached(to / total, choices)).astype(np.int64)
        return np.broadcast_to(blocks, (ranks, to.shape[1]))

    place = np.empty(ranks, np.int64)
    for gpus in lists:
        place[gpus] = np.arange(len(gpus))
    crossing, inside = [], []
    for domain, gpus in enumerate(lists):
        counterpart, others = place % len(gpus), np.flatnonzero(domains != domain)
        once = sent(copies[:, gpus].sum(axis=1, keepdims=True))[others, 0]
        crossing.append([others, gpus[counterpart[others]], once])
        forwarded = np.zeros((len(gpus), len(gpus)), np.int64)
        np.add.at(forwarded, counterpart, sent(copies[:, gpus]))
        src, dst = np.nonzero(~np.eye(len(gpus), dtype=bool))
        inside.append([gpus[src], gpus[dst], forwarded[src, dst]])

    first, second = (np.concatenate(hop, axis=1) for hop in (crossing, inside))
    if back:
        first, second = second[[1, 0, 2]], first[[1, 0, 2]]
    last = second * [[1], [1], [0]] if first.size else second[:, :0]
    src, dst, blocks = np.concatenate([first, second, last], axis=1)
    step = np.arange(len(src)) >= len(src) - last.shape[1]
    parts = _PARTS if even else 1
    return table(ranks, step=step, src=src, dst=dst, first=0, blocks=blocks, adds=back, parts=parts)


def _reached(share: NDArray[np.float64], choices: int) -> NDArray[np.float64]:
    """1 − (1 − share)^choices, by products alone, which every machine rounds alike."""
    missed, power = np.ones_like(share), 1 - share
    while choices:
        missed, power, choices = (
            missed * power if choices & 1 else missed,
            power * power,
            choices >> 1,
        )
    return 1 - missed
